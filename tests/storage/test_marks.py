"""An empty place is never taken for the installation's own store."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from reviewhub.actions.erasures import erase
from reviewhub.actions.withdrawals import withdraw_source
from reviewhub.jobs.backup import make_backup
from reviewhub.models import Operation
from reviewhub.queries.actors import COMMAND
from reviewhub.queries.installation import address_of, files
from reviewhub.queries.refusals import NotLogged
from reviewhub.queries.removal import Target
from reviewhub.queries.restores import removal_log_problems
from reviewhub.storage.files import FileStore
from reviewhub.storage.marked import Marked, Unmarked
from reviewhub.storage.volume import Volume
from tests.support.audit import assert_audit_passes
from tests.support.backup_keys import TO
from tests.support.files import snapshot_path
from tests.support.server import Server
from tests.support.world import reasons, standing_of, work

FOLDER, SHA256 = "snapshots/scp_ab12", "0" * 64


@contextmanager
def unmounted(purpose):
    point = Path(address_of(purpose))
    volume = point.rename(point.with_name("volume"))
    point.mkdir()
    yield
    point.rmdir()  # fails if anything was written there
    volume.rename(point)


def assert_unusable(store):
    for attempt in (
        lambda: store.read(FOLDER, SHA256),
        lambda: store.intact(FOLDER, [SHA256]),
        lambda: store.freeze(FOLDER, b"text"),
        lambda: store.put("imports/imp_1/upload", [b"text"]),
        lambda: store.on_disk("imports/imp_1/upload"),
        lambda: store.quarantine(FOLDER, SHA256),
        lambda: store.remove(FOLDER, SHA256),
        lambda: store.remove_folder(FOLDER),
        lambda: store.exists(FOLDER, SHA256),
        lambda: list(store.names()),
    ):
        with pytest.raises(Unmarked):
            attempt()


def test_another_installations_store_or_the_log_is_not_the_file_store(tmp_path):
    Marked(Volume(tmp_path), "files", "key_theirs").mark()
    Marked(Volume(tmp_path), "removals", "key_ours").mark()
    assert_unusable(FileStore(Marked(Volume(tmp_path), "files", "key_ours")))


def test_a_wrong_folder_of_a_bucket_is_not_used(s3, settings):
    sha256 = files().freeze(FOLDER, b"kept")
    settings.FILES = f"{s3.url}-mistyped"
    assert_unusable(files())
    assert b"mistyped" not in s3.everything()
    settings.FILES = s3.url
    assert files().intact(FOLDER, [sha256, SHA256]) == {sha256: b"kept"}


@pytest.mark.parametrize("step", ["create", "read", "names"])
def test_a_volume_that_goes_just_after_the_check_is_noticed(tmp_path, monkeypatch, step):
    volume = Volume(tmp_path / "files")
    (marked := Marked(volume, "files", "key_ours")).mark()
    real, store = getattr(volume, step), FileStore(marked)

    def too_late(*arguments):
        shutil.rmtree(volume.root)
        return real(*arguments)

    monkeypatch.setattr(volume, step, too_late)
    attempts = {
        "create": lambda: store.freeze(FOLDER, b"text"),
        "read": lambda: store.read(FOLDER, SHA256),
        "names": lambda: store.remove(FOLDER, SHA256),
    }
    with pytest.raises(Unmarked):
        attempts[step]()


def test_erasures_and_writes_wait_for_the_volume_and_a_backup_refuses(world, tmp_path):
    revision = world.stored()
    snapshot, record = snapshot_path(revision), revision.record
    with unmounted("files"):
        other = world.approve(world.propose("Never deploy on a Friday."))
        erasure = erase(world.owner, record, confirmation=Target.of(record).confirmation)
        work(12)
        erasure.refresh_from_db()
        assert (erasure.finished_at, reasons()) == (None, [])
        assert "not mounted" in Operation.objects.get(kind=Operation.Kind.ERASE).note
        with pytest.raises(Unmarked):
            make_backup(COMMAND, tmp_path / "backup", TO)
    assert snapshot.exists()
    work()
    erasure.refresh_from_db()
    assert erasure.finished_at
    assert not snapshot.exists()
    assert standing_of(other) == "current"
    assert_audit_passes()


def test_the_removal_log_never_begins_afresh(world):
    with unmounted("removals"), pytest.raises(NotLogged):
        withdraw_source(world.owner, source_id=world.source.id)
    withdraw_source(world.owner, source_id=world.source.id)
    assert removal_log_problems() == []


def test_only_the_first_start_or_an_operator_marks_a_place(tmp_path):
    machine = Server(tmp_path, DATABASE_URL="", REDIS_URL="")
    assert machine.command("migrate").returncode == 0
    assert "is in its place" in machine.command("replace-store", "removals", "--yes").stderr
    shutil.rmtree(lost := machine.data / "files")
    assert machine.command("migrate").returncode == 0
    assert not lost.exists()
    assert machine.command("replace-store", "files", "--yes").returncode == 0
    assert len(list(lost.iterdir())) == 1
    assert machine.command("audit").returncode == 0
