"""The log has whatever was acknowledged, and nothing that was rolled back."""

from pathlib import Path

import pytest

from reviewhub.actions import journal
from reviewhub.actions.erasures import erase
from reviewhub.actions.withdrawals import withdraw_records
from reviewhub.formats.removals import Batch
from reviewhub.models import Erasure, Mention
from reviewhub.queries.refusals import NotLogged
from reviewhub.queries.restores import (
    newest_written,
    removal_log,
    removal_log_place,
    removal_log_problems,
)
from tests.support.audit import audit_problems
from tests.support.world import standing_of, work


def logged(action):
    log = removal_log()
    removals = [each for sha256 in log.addresses() for each in log.read(sha256).removals]
    return [each.subject_id for each in removals if each.action == action]


def withdraw(world, revision):
    ids = [revision.record_id]
    withdraw_records(world.owner, scope_id=world.scope.id, record_ids=ids, reason="A pelican")


def test_a_rolled_back_withdrawal_is_never_logged(world, monkeypatch):
    revision, note = world.stored(), journal.note_removals

    def fail_at_the_last_moment(removals):
        note(removals)
        raise ConnectionError

    with monkeypatch.context() as patch:
        patch.setattr(journal, "note_removals", fail_at_the_last_moment)
        with pytest.raises(ConnectionError):
            withdraw(world, revision)
    other = world.stored("Never deploy on a Friday.")
    withdraw(world, other)
    assert logged("record.withdrawn") == [other.record_id]
    files = [each for each in Path(removal_log_place()).rglob("*") if each.is_file()]
    assert not any(b"pelican" in each.read_bytes() for each in files)


def test_nothing_is_acknowledged_until_the_log_has_it(world, settings, tmp_path, caplog):
    revision = world.stored()
    (tmp_path / "file").touch()
    settings.REMOVAL_LOG = str(tmp_path / "file" / "log")
    for _ in range(2):
        with pytest.raises(NotLogged):
            withdraw(world, revision)
    assert standing_of(revision) == "withdrawn"
    with pytest.raises(NotLogged):
        erase(world.owner, revision.record, confirmation="erase this record")
    work(rounds=2)
    erasure = Erasure.objects.get()
    assert (erasure.step, erasure.finished_at) == ("receipt", None)

    settings.REMOVAL_LOG = ""
    work()
    assert Erasure.objects.get().finished_at
    assert revision.record_id in logged("erasure.requested")
    assert (logged("record.withdrawn"), removal_log_problems()) == ([revision.record_id], [])
    caplog.clear()


def test_a_withdrawal_takes_effect_with_unusable_s3_settings(world, settings):
    revision = world.stored()
    settings.REMOVAL_LOG, settings.S3 = "s3://bucket/log", {"endpoint": "not a URL"}
    with pytest.raises(NotLogged):
        withdraw(world, revision)
    assert standing_of(revision) == "withdrawn"


def test_a_lost_damaged_or_foreign_file_shows(world):
    since, log = newest_written(), removal_log()
    withdraw(world, world.stored())
    middle = next(Path(removal_log_place()).rglob(newest_written()))
    withdraw(world, world.stored("Never deploy on a Friday."))
    assert log.survey(since).problems == []

    middle.write_bytes(b"x")
    assert "cannot be used" in log.survey(since).problems[0]
    middle.unlink()
    assert log.survey(since).problems == [f"File {middle.name} is missing."]
    # A later backup has what that file said.
    assert log.survey(newest_written()).problems == []
    log.write(Batch(1, "", ()).encode(b"another secret"))
    assert "did not write it" in log.survey(newest_written()).problems[0]


def test_the_log_goes_where_the_files_go(world, s3, settings):
    withdraw(world, revision := world.approve(world.propose()))
    assert removal_log_place().startswith("s3://")
    assert logged("record.withdrawn") == [revision.record_id]


def test_the_audit_notices_a_lost_mention(world):
    lost = Mention.objects.last()
    lost.delete()
    (problem,) = audit_problems()
    assert problem.startswith(f"Entry {lost.entry_id} has lost rows of the lookup index")
