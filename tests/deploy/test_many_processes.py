"""Several processes on one database, with a shared data folder or with one each."""

import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from tests.cli.test_serve import refusal
from tests.support.server import Server, scratch_database


@pytest.fixture
def database(tmp_path):
    if url := os.environ.get("DATABASE_URL"):
        with scratch_database(url) as scratch:
            yield scratch
    else:
        yield f"sqlite:///{tmp_path / 'shared.sqlite3'}"


def sql(database, statement):
    on_sqlite = database.startswith("sqlite")
    file = database.removeprefix("sqlite:///")
    with closing(sqlite3.connect(file) if on_sqlite else psycopg.connect(database)) as connection:
        rows = connection.execute(statement).fetchall()
        connection.commit()
    return rows


def migrate_at_once(machines):
    with ThreadPoolExecutor(len(machines)) as pool:
        return list(pool.map(lambda machine: machine.command("migrate"), machines))


STARTS = "SELECT count(*) FROM reviewhub_entry WHERE action = 'installation.started'"
# The command would wait for an admin to allow it in a browser.
ROTATE = """
from reviewhub.cli.installation import installation
with installation():
    from reviewhub.actions.change import site_change
    from reviewhub.actions.keys import rotate_key
    from reviewhub.models.people import Link
    from reviewhub.queries.actors import COMMAND
    link = Link(purpose=Link.Purpose.KEY_ROTATION)
    with site_change(COMMAND) as change:
        change.log("link.used", link.id)
    rotate_key(COMMAND, link)
"""


def test_first_starts_at_once_migrate_and_adopt_the_keys_once(tmp_path, database):
    results = migrate_at_once([Server(tmp_path, DATABASE_URL=database)] * 3)
    assert [(each.returncode, each.stderr) for each in results] == [(0, "")] * 3
    assert sql(database, STARTS) == [(1,)]


@pytest.mark.postgres
def test_of_two_machines_that_made_their_own_keys_one_is_refused(tmp_path, database):
    results = migrate_at_once([Server(tmp_path / name, DATABASE_URL=database) for name in "ab"])
    won, lost = sorted(results, key=lambda each: each.returncode)
    assert won.returncode == 0
    assert "started with other keys" in refusal(lost)
    assert sql(database, STARTS) == [(1,)]


def test_a_further_machine_needs_shared_files_the_latest_keys_and_the_same_version(
    tmp_path, database
):
    first = Server(tmp_path / "first", DATABASE_URL=database)
    # It is refused before it would connect to the broker.
    broker = f"unix://{tmp_path / 'absent.sock'}"
    second = Server(tmp_path / "second", DATABASE_URL=database, REDIS_URL=broker)
    assert first.command("migrate").returncode == 0
    shutil.copytree(first.data / "keys", second.data / "keys")

    assert "set REVIEWHUB_URL and REVIEWHUB_FILES" in refusal(second.command("worker"))
    assert second.command("login-link").returncode == 0

    assert first.command("-c", ROTATE, program="python").returncode == 0
    assert "has been rotated" in refusal(second.command("serve", "--port", 0))
    shutil.copytree(first.data / "keys", second.data / "keys", dirs_exist_ok=True)
    assert second.command("login-link").returncode == 0

    sql(
        database,
        "INSERT INTO django_migrations (app, name, applied) "
        "VALUES ('reviewhub', '9999_later', '2030-01-01') RETURNING id",
    )
    assert "A newer ReviewHub" in refusal(second.command("migrate"))
