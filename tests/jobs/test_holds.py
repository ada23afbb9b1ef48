import pytest
from django.utils import timezone

from reviewhub.actions.holds import apply_remedy
from reviewhub.models import Record
from reviewhub.queries.holds import Remedy
from reviewhub.queries.refusals import Stale
from tests.support.faults import before, status
from tests.support.files import snapshot_path
from tests.support.world import (
    from_another_thread,
    open_holds,
    reasons,
    remedy,
    standing_of,
    status_of,
    supplied,
    work,
)

FRIDAY = "Never deploy on a Friday."


def damage(revision):
    snapshot_path(revision).unlink()
    snapshot_path(revision).write_bytes(revision.content[:-1] + b"\0")


@pytest.mark.parametrize("edit", [{"content": "other"}, {"path": "/moved.json"}, {}], ids=str)
def test_rewriting_repairs_the_store(world, edit):
    revision = world.stored()
    world.edit_store(revision, **edit)
    world.run(revision)
    remedy(world, "store_differs", "retry")
    assert standing_of(revision) == "held"
    remedy(world, "store_differs", "rewrite")
    remedy(world, "gate_refused", "retry")
    assert (reasons(), supplied(world)) == ([], [[revision.content]] * 2)


def test_rewriting_overwrites_only_what_was_shown(world):
    revision = world.stored()
    world.edit_store(revision, content="shown")
    world.run(revision)
    remedy(world, "gate_refused", "cancel_run")
    world.edit_store(revision, content="unseen")
    remedy(world, "store_differs", "rewrite")
    assert list(world.memories().values()) == [b"unseen"]
    world.edit_store(revision, content=revision.content.decode())
    remedy(world, "store_differs", "retry")
    assert (reasons(), standing_of(revision)) == ([], "current")


@pytest.mark.parametrize("route", ["/memories/", "/sessions$"])
def test_a_damaged_snapshot_sends_nothing_until_quarantined(world, route):
    revision = world.stored()
    method = "GET" if route == "/memories/" else "POST"
    world.provider.inject(method, route, before(lambda: damage(revision)))
    world.run(revision)
    assert world.messages() == []
    remedy(world, "snapshot_damaged", "quarantine")
    while reasons():
        remedy(world, "gate_refused", "retry")
    assert supplied(world) == [[revision.content]] * 2


def test_clearing_an_old_hold_writes_no_old_bytes(world):
    old = world.stored()
    damage(old)
    world.run(old)
    remedy(world, "gate_refused", "cancel_run")
    new = world.successor(old)
    work()
    remedy(world, "snapshot_damaged", "quarantine")
    assert (reasons(), list(world.memories().values())) == ([], [new.content])


def test_a_run_names_a_revision_that_waits_behind_a_held_write(world):
    world.provider.inject("POST", "/memories$", status(403))
    new = world.successor(world.stored())
    assert status_of(world.run(new)) == "held"
    remedy(world, "provider_refused", "retry")
    remedy(world, "gate_refused", "retry")
    assert supplied(world) == [[new.content]] * 2


def test_a_run_names_a_record_that_has_no_store(world, settings):
    settings.STORE_CAPACITY = 1
    world.stored()
    world.provider.inject("POST", "/memory_stores$", status(403))
    assert status_of(world.run(world.stored(FRIDAY))) == "held"


@pytest.mark.parametrize("sent", [0, 1])
def test_send_without_gives_both_agents_the_same_bytes(world, sent):
    kept, dropped = world.stored(), world.stored(FRIDAY)
    record = Record.objects.filter(id=dropped.record_id)
    dispute = from_another_thread(lambda: record.update(disputed_at=timezone.now()))
    world.provider.inject("GET", "/environments/", before(dispute), skip=sent)
    world.run(kept, dropped)
    if sent:
        with pytest.raises(Stale):
            apply_remedy(world.reviewer, hold_id=open_holds()[0].id, remedy=Remedy.SEND_WITHOUT)
        assert supplied(world) == [[kept.content, dropped.content]]
    else:
        remedy(world, "gate_refused", "send_without")
        assert (reasons(), supplied(world)) == ([], [[kept.content]] * 2)


def test_one_unusable_file_delays_only_its_own_record(world, caplog):
    bad, good = world.approve(world.propose()), world.approve(world.propose(FRIDAY))
    snapshot_path(bad).mkdir(parents=True)
    work()
    assert (reasons(), standing_of(good)) == ([], "current")
    assert standing_of(bad) == "storing"
    assert bad.sha256 not in caplog.text
    snapshot_path(bad).rmdir()
    work()
    assert standing_of(bad) == "current"
