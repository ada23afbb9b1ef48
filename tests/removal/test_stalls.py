"""A worker stalls past its lease, a removal finishes without it, and then it wakes."""

import time
from datetime import timedelta
from types import SimpleNamespace

import httpx2
import psycopg
import pytest
from django.db import connection
from django.utils import timezone

from reviewhub.actions.drift import check_now, schedule_drift_checks
from reviewhub.actions.erasures import erase
from reviewhub.actions.withdrawals import withdraw_records, withdraw_scope
from reviewhub.jobs import readback
from reviewhub.models import Operation, Workspace
from reviewhub.models.erasures import Erasure
from reviewhub.provider import deadline
from reviewhub.queries.installation import files, snapshot_folder
from tests.removal.test_erasure import planted, start
from tests.support import faults
from tests.support.audit import assert_audit_passes
from tests.support.clock import Clock
from tests.support.traces import traces
from tests.support.world import actions, at_once, reasons, standing_of, work


def without_the_worker(*steps):
    """Ends the leases, and has another worker do these and whatever follows from them."""

    def elsewhere():
        Operation.objects.exclude(lease="").update(due_at=timezone.now() - timedelta(seconds=1))
        for step in steps:
            step()
            work()

    assert at_once(elsewhere) == [None]


def erasing(world, revision):
    def erase():
        erasure = start(world, revision.record)
        work()
        assert Erasure.objects.get(id=erasure.id).finished_at

    return erase


def withdrawing(world, revision):
    ids = [revision.record_id]
    return lambda: withdraw_records(world.owner, scope_id=world.scope.id, record_ids=ids)


@pytest.fixture
def stall_before(monkeypatch):
    """Stalls once, after the SDK has handed the request over. The worker's clock moves on."""

    def stall(method, route, *steps):
        real, stalled = httpx2.Client.send, []

        def send(client, request, **options):
            if request.method == method and route in request.url.path and not stalled:
                stalled.append(request)
                without_the_worker(*steps)
                later = SimpleNamespace(time=lambda: time.time() + 3600)
                with monkeypatch.context() as patched:
                    patched.setattr(deadline, "time", later)
                    return real(client, request, **options)
            return real(client, request, **options)

        monkeypatch.setattr(httpx2.Client, "send", send)
        return stalled

    return stall


def test_a_late_create_never_leaves(world, stall_before):
    marker, claim, source = planted(world)
    revision = world.approve(world.propose(claim, source=source))
    stalled = stall_before("POST", "/memories", erasing(world, revision))
    work()
    assert stalled
    assert world.provider.count("POST", "/memories$") == 0
    assert traces(world, [marker]) == {}


def test_a_late_message_never_leaves(world, stall_before):
    revision = world.stored()
    world.start_run(revision)
    stalled = stall_before("POST", "/events", erasing(world, revision))
    work()
    assert stalled
    assert world.provider.count("POST", "/events$") == 0


def test_a_message_already_on_its_way_finds_its_session_deleted(world):
    marker, claim, source = planted(world)
    revision = world.stored(claim, source=source)
    world.start_run(revision)
    late = faults.before(lambda: without_the_worker(erasing(world, revision)))
    world.provider.inject("POST", "/events$", late)
    work()
    assert world.provider.count("POST", "/events$") == 1
    assert traces(world, [marker]) == {}


def test_a_late_deletion_spares_a_record_that_was_reinstated(world, monkeypatch):
    revision = world.stored()
    withdrawing(world, revision)()

    def reinstate_meanwhile():
        leases = Operation.objects.exclude(lease="").values_list("due_at", flat=True)
        [[first]] = at_once(lambda: list(leases.all()))
        without_the_worker(work, lambda: world.successor(revision))
        monkeypatch.setattr(deadline, "time", SimpleNamespace(time=first.timestamp))

    world.provider.inject("GET", "/memories$", faults.before(reinstate_meanwhile))
    work(1)
    assert actions(action="record.reinstated")
    assert len(world.memories()) == 1


def test_a_deadline_that_has_passed_cannot_be_extended():
    passed, open_still = deadline.Deadline(time.time() - 1), deadline.Deadline(time.time() + 3600)
    for each in (passed, open_still):
        each.extend(10**12)
    assert passed.passed
    assert open_still.until == 10**12


def test_a_create_that_lands_after_the_erasure_is_erased_too(world):
    marker, claim, source = planted(world)
    revision = world.approve(world.propose(claim, source=source))
    late = faults.before(lambda: without_the_worker(erasing(world, revision)))
    world.provider.inject("POST", "/memories$", late)
    work()
    assert traces(world, [marker, revision.sha256]) == {}
    assert actions(action="erasure.repeated") == ["erasure.repeated"]
    assert_audit_passes()


def test_a_create_that_lands_after_the_withdrawal_is_deleted(world):
    revision = world.approve(world.propose())
    late = faults.before(lambda: without_the_worker(withdrawing(world, revision)))
    world.provider.inject("POST", "/memories$", late)
    work()
    assert world.provider.count("DELETE", "/memories/") == 1
    assert world.memories() == {}
    assert_audit_passes()


@pytest.mark.parametrize("job", ["write", "run"])
def test_a_snapshot_frozen_after_the_erasure_is_deleted(world, monkeypatch, job):
    other = world.stored()
    marker, claim, source = planted(world)
    revision = world.approve(world.propose(claim, source=source))
    if job == "run":
        work()
        world.start_run(revision)

    def files_after_a_stall():
        monkeypatch.undo()
        without_the_worker(erasing(world, revision))
        return files()

    monkeypatch.setattr(readback, "files", files_after_a_stall)
    work()
    assert actions(action="erasure.repeated")
    assert traces(world, [marker, revision.sha256]) == {}
    assert files().read(snapshot_folder(world.scope.id), other.sha256) == other.content


def land_late(world, revision):
    world.provider.sdk().beta.memory_stores.memories.create(
        revision.record.store.provider_id,
        path=f"/records/{revision.record_id}.json",
        content=revision.content.decode(),
    )


def test_the_store_check_clears_up_after_a_late_worker_that_then_died(world):
    other = world.stored()
    marker, claim, source = planted(world)
    revision = world.stored(claim, source=source)
    erasing(world, revision)()
    land_late(world, revision)
    check_now(world.owner, scope_id=world.scope.id)
    work()
    assert traces(world, [marker]) == {}

    files().freeze(snapshot_folder(world.scope.id), revision.content)
    check_now(world.owner, scope_id=world.scope.id)
    work()
    assert traces(world, [marker]) == {}
    assert not reasons()
    assert standing_of(other) == "current"


def checked_on(clock, day):
    clock.day = day
    schedule_drift_checks()
    due = Operation.objects.filter(kind="check_drift", state="pending").exists()
    work()
    return due


def test_a_late_copy_in_an_erased_scope_is_erased(world, monkeypatch):
    marker, claim, source = planted(world)
    revision, clock = world.stored(claim, source=source), Clock(monkeypatch)
    erase(world.owner, world.scope, confirmation="erase this scope")
    work()
    assert checked_on(clock, 1)
    assert not actions(action="erasure.repeated")

    land_late(world, revision)
    files().freeze(snapshot_folder(world.scope.id), revision.content)
    assert checked_on(clock, 3)
    assert traces(world, [marker, revision.sha256]) == {}
    assert not reasons()
    assert_audit_passes()


def test_a_late_copy_in_a_withdrawn_scope_is_deleted(world, monkeypatch):
    revision = world.stored()
    withdraw_scope(world.owner, scope_id=world.scope.id)
    work()
    land_late(world, revision)
    assert len(world.memories()) == 1
    assert checked_on(Clock(monkeypatch), 1)
    assert world.memories() == {}
    assert_audit_passes()


def test_a_withdrawn_scope_is_checked_ever_less_often_and_never_held(world, monkeypatch, caplog):
    revision, clock = world.stored(), Clock(monkeypatch)
    withdraw_scope(world.owner, scope_id=world.scope.id)
    work()
    world.provider.sdk().beta.memory_stores.delete(revision.record.store.provider_id)
    days = [day for day in (2, 3, 5, 9, 11, 21, 23, 1_000) if checked_on(clock, day)]
    assert days == [2, 5, 11, 23, 1_000]
    assert not reasons()
    assert caplog.text.count("waits for the next check") == len(days)
    caplog.clear()


def test_a_withdrawn_scope_is_not_held_once_its_workspaces_key_is_gone(world, monkeypatch, caplog):
    world.stored()
    withdraw_scope(world.owner, scope_id=world.scope.id)
    work()
    Workspace.objects.update(is_local=False, key_variable="A_KEY_THAT_IS_NOT_SET")
    assert checked_on(Clock(monkeypatch), 1)
    assert not reasons()
    assert "waits for the next check" in caplog.text
    caplog.clear()


@pytest.mark.postgres
def test_postgresql_ends_the_transaction_of_a_silent_process(db):
    with psycopg.connect(**connection.get_connection_params()) as session:
        [setting] = session.execute("SHOW idle_in_transaction_session_timeout").fetchone()
    assert setting == "30s"
