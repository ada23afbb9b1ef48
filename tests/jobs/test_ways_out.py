"""Holds on work that belongs to no one record."""

import re

import pytest

from reviewhub.actions.change import scope_change
from reviewhub.actions.drift import check_now, schedule_drift_checks
from reviewhub.actions.holds import apply_remedy
from reviewhub.actions.inbox import pause_inbox, read_now
from reviewhub.actions.provisioning import renew_environment
from reviewhub.actions.retention import place_legal_hold
from reviewhub.actions.stores import register_inbox
from reviewhub.models import Operation
from reviewhub.queries.holds import Remedy, remedies_of
from reviewhub.queries.refusals import Refusal
from tests.support.clock import Clock
from tests.support.faults import status
from tests.support.world import actions, open_holds, reasons, remedy, supplied, work


def foreign_hold(world):
    memories = world.provider.sdk().beta.memory_stores.memories
    memories.create(world.scope.stores.get().provider_id, path="/theirs", content="theirs")
    check_now(world.owner, scope_id=world.scope.id)
    work()
    return open_holds()[0]


def test_a_legal_hold_keeps_a_foreign_memory_even_if_placed_after_the_click(world):
    apply_remedy(world.owner, hold_id=foreign_hold(world).id, remedy=Remedy.DELETE_FOREIGN)
    place_legal_hold(world.owner, world.scope, reason="A dispute.")
    work()
    with pytest.raises(Refusal, match="legal hold"):
        remedy(world, "foreign_memory", "delete_foreign")
    assert (reasons(), world.memories()) == (["foreign_memory"], {"/theirs": b"theirs"})


def test_a_refused_delete_stops_no_check_and_can_be_given_up(world, monkeypatch):
    foreign_hold(world)
    world.provider.inject("DELETE", "/memories/", status(403), times=None)
    remedy(world, "foreign_memory", "delete_foreign")
    Clock(monkeypatch).day = 2
    schedule_drift_checks()
    assert Operation.objects.filter(kind="check_drift", state="pending").count() == 1
    remedy(world, "provider_refused", "give_up")
    assert not Operation.objects.filter(state="held").exists()


def test_a_session_that_cannot_be_deleted_can_be_given_up(world):
    revision = world.stored()
    world.provider.inject("POST", "/events$", status(429))
    world.provider.inject("DELETE", "/sessions/", status(403), times=None)
    world.run(revision)
    assert [remedies_of(each) for each in open_holds()] == [[Remedy.RETRY, Remedy.GIVE_UP]]
    remedy(world, "provider_refused", "give_up")
    assert (reasons(), supplied(world)) == ([], [[revision.content]] * 2)


def test_a_run_behind_a_held_set_up_is_held_too(world):
    revision = world.stored()
    world.provider.inject("POST", "/environments$", status(403))
    renew_environment(world.admin, scope_id=world.scope.id)
    world.run(revision)
    assert [each.operation.kind for each in open_holds()] == ["provision", "retrieve"]
    for _ in range(2):
        remedy(world, "provider_refused", "retry")
    assert (reasons(), supplied(world)) == ([], [[revision.content]] * 2)


def test_a_create_that_was_applied_twice_is_held_until_one_is_left(world):
    def twice(request, forward):
        forward()
        return status(500, True)(request, forward)

    world.provider.inject("POST", "/environments$", twice)
    renew_environment(world.admin, scope_id=world.scope.id)
    work()
    kept, spare = re.findall(r"env_\w+", open_holds()[0].sentence)
    world.provider.sdk().beta.environments.archive(spare)
    remedy(world, "outcome_unknown", "retry")
    world.scope.refresh_from_db()
    assert (reasons(), world.scope.environment_id) == ([], kept)


def test_giving_up_on_a_read_pauses_the_inbox_until_it_is_resumed(world):
    made = world.provider.sdk().beta.memory_stores.create(name="Notes")
    with scope_change(world.owner, world.scope.id, None) as change:
        store = register_inbox(change, world.scope.workspace_id, made.id)
    world.provider.inject("GET", "/memory_versions", status(403))
    read_now(world.owner, store_id=store.id)
    work()
    remedy(world, "provider_refused", "give_up")
    assert (reasons(), actions(subject_id=store.id)[-1]) == ([], "inbox.paused")
    pause_inbox(world.owner, store_id=store.id, paused=False)
    work()
    assert Operation.objects.get(kind="inbox").state == "confirmed"
