"""The test's own installation is backed up, and the real command restores it somewhere else."""

import os
from contextlib import ExitStack
from itertools import count

import pytest
from django.db import connection

from reviewhub.jobs.backup import make_backup
from reviewhub.queries.actors import COMMAND
from reviewhub.queries.restores import removal_log_place
from tests.support.backup_keys import SECRET, TO
from tests.support.server import Server, scratch_database


class Elsewhere(Server):
    """An empty installation, on the same kind of database as the tests."""

    def restore(self, *arguments):
        result = self.command("restore", *arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def refusal(self, *arguments):
        result = self.command("restore", *arguments)
        assert result.returncode == 1
        assert "Traceback" not in result.stderr, result.stderr
        return result.stderr


@pytest.fixture
def elsewhere(tmp_path):
    numbers = count()
    with ExitStack() as stack:

        def make():
            url = os.environ.get("DATABASE_URL", "")
            url = url and stack.enter_context(scratch_database(url))
            return Elsewhere(
                tmp_path / f"new{next(numbers)}",
                DATABASE_URL=url,
                REDIS_URL="",
                REVIEWHUB_BACKUP_SECRET_KEY=SECRET,
            )

        yield make


@pytest.fixture
def back_up(tmp_path):
    numbers = count()

    def make():
        path = tmp_path / f"backup{next(numbers)}"
        make_backup(COMMAND, path, TO)
        return path

    return make


@pytest.fixture
def move_to(db, elsewhere, settings):
    """Restores a backup, and from then on this process is the restored installation."""
    original = connection.settings_dict["NAME"]

    def use(name):
        connection.close()
        connection.settings_dict["NAME"] = name

    def move(backup, *, with_log=True):
        new = elsewhere()
        log = ["--removal-log", removal_log_place()] if with_log else ["--without-removal-log"]
        new.said = new.restore(backup, *log)
        url = new.environment["DATABASE_URL"]
        use(url.rpartition("/")[2] if url else str(new.data / "reviewhub.sqlite3"))
        settings.DATA_DIR, settings.KEYS_DIR = new.data, new.data / "keys"
        return new

    yield move
    use(original)
