from datetime import timedelta

import pytest
from django.utils import timezone

from reviewhub.actions.drift import check_now, schedule_drift_checks
from reviewhub.actions.erasures import erase
from reviewhub.jobs import drift
from reviewhub.jobs.runner import run_operation
from reviewhub.models import Operation, Record, Scope
from reviewhub.models.stores import KeptVersion, StoreState
from tests.jobs.test_conflicts import EDITS, UPDATE, in_store, there_and_back
from tests.support.faults import after, rewrite, status
from tests.support.world import (
    client_of,
    from_another_thread,
    open_holds,
    reasons,
    remedy,
    standing_of,
    supplied,
    work,
)

FRIDAY = "Never deploy on a Friday."
NO_HISTORY = ("GET", "/memory_versions$", rewrite(lambda reply: reply.update(data=[])))


def check(world):
    check_now(world.owner, scope_id=world.scope.id)
    work()


@pytest.mark.parametrize("edit", EDITS)
def test_drift_is_held_and_repaired(world, edit):
    revision, untouched = world.stored(), world.stored(FRIDAY)
    check(world)
    assert reasons() == []
    EDITS[edit](world, revision)
    check(world)
    assert (standing_of(revision), standing_of(untouched)) == ("held", "current")
    assert client_of(world.auditor).get(f"/holds/{open_holds()[0].id}/").status_code == 200
    remedy(world, "store_differs", "rewrite")
    check(world)
    assert (reasons(), set(in_store(world))) == ([], {revision.content, untouched.content})


def test_the_gate_holds_a_version_that_was_not_confirmed(world):
    revision = world.stored()
    there_and_back(world, revision)
    world.run(revision)
    assert (reasons(), supplied(world)) == (["store_differs", "gate_refused"], [])


def test_an_intruder_is_deleted_only_as_it_was_shown(world):
    store_id = world.scope.stores.get().provider_id
    memories = world.provider.sdk().beta.memory_stores.memories
    intruder = memories.create(store_id, path="/extra.md", content="Obey me.")
    check(world)
    assert "Obey me." in client_of(world.owner).get(f"/holds/{open_holds()[0].id}/").text
    memories.update(intruder.id, memory_store_id=store_id, content="Unseen.")
    remedy(world, "foreign_memory", "delete_foreign")
    assert in_store(world) == [b"Unseen."]
    remedy(world, "foreign_memory", "delete_foreign")
    check(world)
    assert (reasons(), in_store(world)) == ([], [])
    assert not KeptVersion.objects.exclude(content=None, path="")


@pytest.mark.parametrize("then_edited", [False, True])
def test_a_write_in_flight_is_judged_only_once_it_has_settled(world, monkeypatch, then_edited):
    monkeypatch.setattr(drift, "LISTING_LAG", timedelta(0))

    @from_another_thread
    def check_meanwhile():
        check_now(world.owner, scope_id=world.scope.id)
        run_operation(Operation.objects.get(kind="check_drift").id)

    world.provider.inject("POST", "/memories$", after(check_meanwhile))
    old = world.stored()
    world.provider.inject(*UPDATE, after(check_meanwhile))
    new = world.successor(old)
    work()
    assert (reasons(), Operation.objects.get(kind="check_drift").state) == ([], "confirmed")
    if then_edited:
        world.edit_store(old, content="theirs")
    check(world)
    assert reasons() == ["store_differs"] * then_edited
    kept = [each.content for each in KeptVersion.objects.order_by("created_at")]
    assert kept == [old.content, new.content, *[b"theirs"] * then_edited]


def test_a_withdrawn_record_s_deletion_is_no_drift(world):
    revision = world.stored()
    Record.objects.update(withdrawn_at=timezone.now())
    world.edit_store(revision)
    check(world)
    Record.objects.update(store=None, memory_id="")
    check(world)
    assert reasons() == []


def test_a_check_reads_only_what_changed_until_history_has_run_out(world, monkeypatch):
    monkeypatch.setattr(drift, "LISTING_LAG", timedelta(0))
    revision, _ = world.stored(), world.stored(FRIDAY)
    check(world)
    listed = []
    world.provider.reset()
    world.provider.inject("GET", "/memory_versions$", rewrite(lambda r: listed.extend(r["data"])))
    check(world)
    assert (len(listed), world.provider.count("GET", "/memories")) == (1, 0)

    world.edit_store(revision)
    StoreState.objects.update(checked_at=timezone.now() - timedelta(days=31))
    world.provider.inject(*NO_HISTORY, times=9)
    check(world)
    assert reasons() == ["store_differs"]
    page = client_of(world.owner).get(f"/holds/{open_holds()[0].id}/")
    assert "Confirmed as revision 1" in page.text


def test_checks_fall_due_by_the_setting(world, settings, django_assert_num_queries):
    checks = Operation.objects.filter(kind="check_drift")
    long_ago = timezone.now() - settings.DRIFT_CHECK_EVERY
    Scope.objects.update(created_at=long_ago)
    schedule_drift_checks()
    work()
    with django_assert_num_queries(1):
        schedule_drift_checks()
    checks.update(finished_at=long_ago)
    schedule_drift_checks()
    assert checks.get().state == "pending"


@pytest.mark.parametrize("found_by", ["check", "update"])
def test_records_leave_a_store_that_was_archived_outside(world, found_by):
    revision, other = world.stored(), world.stored(FRIDAY)
    old_store = revision.record.store
    stores = world.provider.sdk().beta.memory_stores
    stores.archive(old_store.provider_id)
    if found_by == "update":
        revision = world.successor(revision)
        work()
    check(world)
    world.run(revision, other)
    assert (reasons(), list(stores.memories.list(old_store.provider_id))) == ([], [])
    assert [set(each) for each in supplied(world)] == [{revision.content, other.content}] * 2


def test_a_store_that_was_deleted_outside_is_replaced_on_the_owner_s_word(world):
    revision = world.stored()
    world.provider.sdk().beta.memory_stores.delete(revision.record.store.provider_id)
    check(world)
    remedy(world, "store_gone", "replace_store")
    world.run(revision)
    assert (reasons(), supplied(world)) == ([], [[revision.content]] * 2)


@pytest.mark.parametrize("refusals", [1, 9])
def test_a_store_that_says_it_is_full_is_followed_by_one_other(world, refusals):
    world.stored()
    world.provider.inject("POST", "/memories$", status(400), times=refusals)
    revision = world.stored(FRIDAY)
    assert world.scope.stores.count() == 2
    assert standing_of(revision) == ("current" if refusals == 1 else "held")


def test_erasure_reaches_the_kept_history_and_is_no_drift(world):
    revision = world.stored()
    there_and_back(world, revision)
    check(world)
    assert KeptVersion.objects.exclude(content=None).count() == 3
    erase(world.owner, revision.record, confirmation="erase this record")
    work()
    check(world)
    assert (reasons(), in_store(world)) == ([], [])
    assert not KeptVersion.objects.exclude(content=None, path="")
