"""`backup` and `restore` as processes, and the file between them."""

import json
import os
import pty
import re
import subprocess
import termios
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from io import BytesIO
from itertools import count
from urllib.parse import urlsplit
from zipfile import ZipFile

import pyrage
from django.apps import apps
from django.db import connection

from benchmarks.client import Client
from reviewhub.queries.dump import TRANSIENT, dump_table, saved_models
from reviewhub.queries.restores import removal_log_place
from reviewhub.storage.encryption import new_key_pair
from tests.support.audit import assert_audit_passes
from tests.support.backup_keys import SECRET, TO
from tests.support.server import Server, wait_for
from tests.support.world import client_of, from_another_thread

# The tables that a restore itself writes to.
TOUCHED = {"Entry", "Mention", "JournalHead", "Scope", "Operation", "Restore", "RemovalBatch"}


def parts_of(backup, secret=SECRET):
    plain = pyrage.decrypt(backup.read_bytes(), [pyrage.x25519.Identity.from_str(secret)])
    with ZipFile(BytesIO(plain)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def edited(backup, name, change):
    parts, copy = parts_of(backup), backup.with_name("edited")
    with ZipFile(plain := BytesIO(), "w") as archive:
        for each, data in parts.items():
            archive.writestr(each, change(data) if each == name else data)
    copy.write_bytes(pyrage.encrypt(plain.getvalue(), TO))
    return copy


def test_every_table_comes_back_from_a_backup_made_during_writes(world, back_up, move_to):
    world.run(world.stored())
    client_of(world.owner)
    done, numbers = threading.Event(), count()

    def write():
        while not done.is_set():
            claim = f"Rule {next(numbers)} 規則 \N{PARROT} holds."
            world.approve(world.propose(claim, source=world.add_source(f"- {claim}\n")))

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(from_another_thread(write))
        try:
            wait_for(lambda: world.scope.records.count() > 2 or writing.done())
            backup = back_up()
        finally:
            done.set()
        writing.result()

    parts = parts_of(backup)
    tables = {name.removeprefix("tables/") for name in parts if name.startswith("tables/")}
    left_out = {apps.get_model(label)._meta.db_table for label in TRANSIENT}
    names = connection.introspection.table_names()
    in_database = {each for each in names if not each.startswith(("search_index", "socialaccount"))}
    saved = {apps.get_model(label)._meta.db_table for label in tables}
    assert in_database - saved == left_out | {"django_migrations"}

    move_to(backup)
    for model in saved_models():
        if model.__name__ not in TOUCHED | {"SessionSearch"}:
            before = parts[f"tables/{model._meta.label}"].splitlines()
            assert sorted(b"".join(dump_table(model)).splitlines()) == sorted(before), model
    assert not apps.get_model("sessions.Session").objects.exists()
    assert_audit_passes()
    owner = client_of(world.owner)
    assert "/records/rec_" in owner.get("/search/", {"q": "deploy main"}).text
    for source in world.scope.sources.all():
        address = f"/sources/{source.id}/revisions/{source.revisions.get().id}/original/"
        assert owner.get(address).status_code == 200


def test_what_cannot_be_restored_changes_nothing(world, back_up, elsewhere):
    backup, new = back_up(), elsewhere()
    log = ["--removal-log", removal_log_place()]
    short = backup.with_name("short")
    short.write_bytes(backup.read_bytes()[:-100])
    assert "cut short" in new.refusal(short, *log)
    changed = edited(backup, "tables/reviewhub.Person", lambda data: data.replace(b"Ad", b"Ba"))
    assert "does not match its SHA-256" in new.refusal(changed, *log)
    for old, newer in ((b"backup/v1", b"backup/v2"), (b"reviewhub.0001_", b"reviewhub.9999_")):
        changed = edited(backup, "manifest", lambda data, o=old, n=newer: data.replace(o, n))
        assert "A newer ReviewHub" in new.refusal(changed, *log)
    assert "--without-removal-log" in new.refusal(backup)
    for secret, why in (
        (new_key_pair()[0], "not a backup for that key"),
        ("", "Give the backup's"),
    ):
        new.environment["REVIEWHUB_BACKUP_SECRET_KEY"] = secret
        assert why in new.refusal(backup, *log)
    assert not new.data.exists()


def test_the_key_can_be_typed_and_a_file_that_was_moved_aside_stays(world, back_up, elsewhere):
    backup, new = back_up(), elsewhere()
    del new.environment["REVIEWHUB_BACKUP_SECRET_KEY"]
    new.data.mkdir()
    (aside := new.data / "local-provider.sqlite3.old").write_text("Kept.")
    keyboard, terminal = pty.openpty()
    command = [new.programs / "reviewhub", "restore", backup, "--removal-log", removal_log_place()]
    # In a session of its own, it cannot ask at the terminal of whoever runs the tests.
    options = {"stdin": terminal, "stderr": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen(command, env=new.environment, **options) as process:
        said = b""
        while b"key:" not in said and (more := process.stderr.read1()):
            said += more
        wait_for(lambda: not termios.tcgetattr(terminal)[3] & termios.ECHO)
        # Turning the echo off discards what was typed before.
        os.write(keyboard, f"{SECRET}\n".encode())
        assert process.wait(300) == 0, said + process.stderr.read()
    os.close(keyboard)
    os.close(terminal)
    assert aside.read_text() == "Kept."


def test_a_killed_restore_of_an_older_backup_serves_nothing_until_rerun(
    world, back_up, elsewhere, tmp_path
):
    # As if an earlier release had made it. `audit` runs only on a database that is up to date.
    backup, new, later = back_up(), elsewhere(), b',"sessions.0001_initial"'
    assert later in parts_of(backup)["manifest"]
    backup = edited(backup, "manifest", lambda data: data.replace(later, b""))
    arguments = [backup, "--removal-log", removal_log_place()]
    command = [new.programs / "reviewhub", "restore", *arguments]
    with subprocess.Popen(command, env=new.environment, stdout=subprocess.DEVNULL) as process:
        # The log is copied once the database is whole, and before anything is frozen.
        wait_for((new.data / "removals").exists, seconds=300, pause=0.001)
        process.kill()
    if process.returncode:
        assert "has not finished" in new.command("serve", "--port", 0).stderr
        (theirs := tmp_path / "theirs" / "sources" / "file").parent.mkdir(parents=True)
        theirs.touch()
        new.environment["REVIEWHUB_FILES"] = str(tmp_path / "theirs")
        assert "the file store has files" in new.refusal(*arguments)
        del new.environment["REVIEWHUB_FILES"]
        new.restore(*arguments)
    assert "the database has tables" in new.refusal(*arguments)
    assert new.command("audit").returncode == 0


def test_a_running_sqlite_server_is_backed_up_and_served_from_elsewhere(tmp_path, elsewhere):
    """Where the tests run on PostgreSQL, this is the move from SQLite to it."""
    backup = tmp_path / "backup"
    with Server(tmp_path / "old", "--sample", DATABASE_URL="", REDIS_URL="") as old:
        with closing(Client(old.url)) as owner:
            account = {"name": "Owner", "email": "owner@example.com", "password": "correct horse"}
            owner.submit(owner.get(urlsplit(old.first_link).path), **account)
        assert "reviewhub backup-key" in old.command("backup", backup).stderr
        (key_file := tmp_path / "key").write_text(old.command("backup-key").stdout)
        secret, public = re.findall(r"_KEY=(\S+)", key_file.read_text())
        old.environment["REVIEWHUB_BACKUP_PUBLIC_KEY"] = secret
        refusal = old.command("backup", backup).stderr
        assert "begins with age1" in refusal
        assert secret not in refusal
        old.environment["REVIEWHUB_BACKUP_PUBLIC_KEY"] = f"{new_key_pair()[1]},{public}"
        assert old.command("backup", backup).returncode == 0
        assert "replaces nothing" in old.command("backup", backup).stderr
    assert backup.stat().st_mode & 0o077 == 0
    assert [each.name for each in tmp_path.glob("backup*")] == ["backup"]
    assert not list(old.data.glob("backup*"))
    assert backup.read_bytes().startswith(b"age-encryption.org/v1\n")
    assert json.loads(parts_of(backup, secret)["manifest"])["format"] == "reviewhub-backup/v1"

    new = elsewhere()
    del new.environment["REVIEWHUB_BACKUP_SECRET_KEY"]
    new.environment["REVIEWHUB_BACKUP_SECRET_KEY_FILE"] = str(key_file)
    new.restore(backup, "--removal-log", old.data / "removals")
    new.start()
    try:
        with closing(Client(new.url)) as owner:
            owner.submit(owner.get(urlsplit(new.command("login-link").stdout.strip()).path))
            address = owner.get("/restored/").find(r'href="(/restored/scp_\w+/)"')
            page = wait_for(lambda: "Reopen</button>" in (seen := owner.get(address)).text and seen)
            owner.submit(page, restore=page.field("restore"))
            assert "None of your scopes" in owner.get("/restored/").text
            assert owner.get("/search/?q=deploy").find(r"/review/prp_\w+")
    finally:
        new.stop()
    assert new.command("audit").stdout.startswith("Intact")
    assert "Traceback" not in new.log
    written = [*old.data.rglob("*"), *new.data.rglob("*"), old.data, new.data]
    assert [each for each in written if each.stat().st_mode & 0o077] == []
