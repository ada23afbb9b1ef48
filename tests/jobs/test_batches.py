"""When a batch of writes begins, and whose provider call goes next."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from itertools import count
from types import SimpleNamespace

import pytest

from reviewhub.actions.withdrawals import withdraw_records
from reviewhub.jobs import gathering
from reviewhub.jobs.gathering import GATHER_SECONDS, run_or_gather
from reviewhub.jobs.slots import Slots
from reviewhub.models import Operation
from tests.support.faults import before
from tests.support.server import wait_for
from tests.support.world import from_another_thread, standing_of


@pytest.fixture
def worker(world, monkeypatch):
    """Takes each approval's message at once, by a clock that stands still."""
    numbers, worker = count(), SimpleNamespace(now=0.0, put_off=[])

    def approve(*, taken=True, by=world):
        revision = by.approve(by.propose(f"Rule {next(numbers)}.", "Deploy only from main."))
        if taken:
            run_or_gather(revision.operations.get().id)
        return revision

    def put_off(operations, delay):
        worker.put_off.append((operations[0].id, delay))

    def get_busy():
        approve(taken=False)
        return approve()

    monkeypatch.setattr(gathering, "pauses", {})
    monkeypatch.setattr(gathering, "monotonic", lambda: worker.now)
    monkeypatch.setattr(gathering, "enqueue", put_off)
    worker.approve, worker.get_busy = approve, get_busy
    return worker


def test_lone_approvals_never_wait(worker):
    assert [standing_of(worker.approve()) for _ in range(3)] == ["current"] * 3
    assert worker.put_off == []


def test_approvals_that_overlap_share_one_message_and_one_listing(world, worker):
    gathered = []
    meanwhile = from_another_thread(lambda: gathered.append(worker.approve(taken=False)))
    world.provider.inject("POST", "/memories$", before(meanwhile))
    assert standing_of(worker.approve()) == "current"
    gathered += [worker.approve() for _ in range(3)]
    assert [standing_of(each) for each in gathered] == ["storing"] * 4

    [(operation_id, delay)] = worker.put_off
    assert delay < timedelta(seconds=1.1 * GATHER_SECONDS)
    worker.now += delay.total_seconds()
    world.provider.reset()
    run_or_gather(operation_id)
    assert [standing_of(each) for each in gathered] == ["current"] * 4
    assert world.provider.count("GET", "/memories$") == 1

    worker.now += GATHER_SECONDS
    assert [standing_of(worker.approve()) for _ in range(2)] == ["current"] * 2


def test_a_full_batch_does_not_wait(worker, monkeypatch):
    monkeypatch.setattr(gathering, "CHUNK", 3)
    worker.get_busy()
    assert [standing_of(worker.approve()) for _ in range(3)] == ["storing", "storing", "current"]


def test_neither_a_deletion_nor_another_scope_waits_for_a_busy_scope(world, worker):
    other = world.another()
    stored = worker.get_busy()
    assert standing_of(worker.approve()) == "storing"
    withdraw_records(world.owner, scope_id=world.scope.id, record_ids=[stored.record_id])
    deletion = Operation.objects.filter(kind="delete_memory")
    run_or_gather(deletion.get().id)
    assert deletion.get().state == "confirmed"
    assert standing_of(worker.approve(by=other)) == "current"


def test_a_free_slot_goes_to_a_batch_with_none_then_to_creates_then_to_the_oldest():
    slots, order = Slots(3), []
    calls = [(2, "read"), (1, "read"), (2, "create"), (1, "create"), (3, "read")]

    def call(batch, kind):
        with slots.one(batch, is_read=kind == "read"):
            order.append((batch, kind))

    with ThreadPoolExecutor(len(calls)) as pool, ExitStack() as held:
        for batch in (1, 2):
            held.enter_context(slots.one(batch, is_read=True))
        with slots.one(1, is_read=True):
            for each in calls:
                pool.submit(call, *each)
            wait_for(lambda: len(slots.waiting) == len(calls))
        wait_for(lambda: len(order) == len(calls))
    assert order == [(3, "read"), (1, "create"), (2, "create"), (1, "read"), (2, "read")]


def test_a_call_that_fails_gives_its_slot_back():
    slots = Slots(1)
    for _ in range(2):
        with pytest.raises(ZeroDivisionError), slots.one(1, is_read=False):
            raise ZeroDivisionError
