"""Leases, the queue, batches, and workers that die."""

import os
import shutil
import socket
import threading

import pytest
from celery import Celery
from django.db import connection
from django.utils import timezone

from reviewhub.actions import queueing
from reviewhub.actions.change import scope_change
from reviewhub.actions.leases import claim
from reviewhub.actions.operations import add_operation
from reviewhub.actions.queueing import sweep
from reviewhub.broker import app
from reviewhub.jobs.runner import run_operation
from reviewhub.models import Operation, Receipt, Send
from reviewhub.queries.actors import SYSTEM
from reviewhub.queues import Queue
from tests.support.faults import after, before
from tests.support.server import Server, wait_for
from tests.support.world import (
    at_once,
    from_another_thread,
    standing_of,
    status_of,
    supplied,
    work,
)


def pending():
    return Operation.objects.filter(state="pending").order_by("id")


def queued():
    """Takes the operation IDs out of the real broker."""
    ids = []
    with app.connection_for_write() as broker:
        for queue in Queue:
            while message := broker.default_channel.basic_get(queue.value, no_ack=True):
                ids.append(message.decode()[0][0])
    return ids


def take_over():
    leased = pending().exclude(lease="")
    leased.update(due_at=timezone.now())
    assert claim(leased.get().id)


def test_a_stale_lease_commits_nothing(world):
    revision = world.approve(world.propose())
    world.provider.inject("GET", "/memories/", after(from_another_thread(take_over)))
    run_operation(pending().get().id)
    assert (standing_of(revision), Receipt.objects.count()) == ("storing", 0)
    work()
    assert (standing_of(revision), world.provider.count("POST", "/memories$")) == ("current", 1)


def test_a_lease_lost_between_mark_and_send_sends_once(world):
    world.provider.inject("POST", "/events$", before(from_another_thread(take_over)))
    assert status_of(world.run(world.stored())) == "unchecked"
    assert world.provider.count("POST", "/events$") == 2


def test_a_repeated_message_is_harmless_and_leaves_no_thread(world):
    world.approve(world.propose())
    operation_id = pending().get().id
    assert at_once(*[lambda: run_operation(operation_id)] * 4) == [None] * 4
    run_operation(operation_id)
    assert (world.provider.count("POST", "/memories$"), Receipt.objects.count()) == (1, 1)
    assert "lease" not in [thread.name for thread in threading.enumerate()]


def test_nothing_is_queued_before_commit_or_on_rollback(world):
    def fail():
        with scope_change(SYSTEM, world.scope.id, None) as change:
            add_operation(change, Operation.Kind.PROVISION)
            raise ZeroDivisionError

    queued()
    with pytest.raises(ZeroDivisionError):
        fail()
    assert (queued(), pending().count()) == ([], 0)


def test_the_sweep_queues_what_a_dead_broker_missed(world, monkeypatch, caplog):
    queued()
    with socket.socket() as reserved, monkeypatch.context() as patch:
        reserved.bind(("127.0.0.1", 0))
        url = f"redis://127.0.0.1:{reserved.getsockname()[1]}"
        with Celery(broker=url, set_as_current=False, fixups=[]) as dead:
            dead.conf.update(task_publish_retry=False, broker_transport_options={"max_retries": 0})
            patch.setattr(queueing, "app", dead)
            world.approve(world.propose())
    assert "broker is unreachable" in caplog.text
    assert (sweep(), sweep()) == (1, 0)
    assert queued() == [pending().get().id]


def test_an_operation_is_queued_as_soon_as_its_turn_comes(world):
    first = world.approve(world.propose())
    world.successor(first)
    earlier, later = pending()
    assert sweep() == 1
    queued()
    run_operation(earlier.id)
    assert later.id in queued()


def test_calls_per_record_and_a_full_store(world, settings):
    settings.STORE_CAPACITY = 20
    claims = [f"Rule {number}." for number in range(30)]
    revisions = [world.approve(world.propose(each, "Deploy only from main.")) for each in claims]
    work()
    assert len(world.provider.requests) <= 2.2 * len(revisions)
    assert [store.records.count() for store in world.scope.stores.order_by("id")] == [20, 10]
    world.provider.reset()
    world.run(*revisions)
    assert world.provider.count("GET", "/memories") == len(revisions)
    assert supplied(world) == [[each.content for each in revisions]] * 2


def test_a_worker_killed_after_a_create_and_after_a_send(world, settings, tmp_path):
    shutil.copytree(settings.KEYS_DIR, settings.DATA_DIR / "keys")
    (settings.DATA_DIR / "started").touch()
    name = connection.settings_dict["NAME"]
    host = os.environ.get("DATABASE_URL", "sqlite:///").rpartition("/")[0]
    server = Server(
        tmp_path / "server",
        DATABASE_URL=f"{host}/{name}",
        REVIEWHUB_DATA=str(settings.DATA_DIR),
        REVIEWHUB_LOCAL_URL=world.provider.url,
        REVIEWHUB_LEASE_SECONDS="1",
    )
    killed = threading.Semaphore(0)

    def kill():
        server.stop(kill=True)
        killed.release()

    world.provider.inject("POST", "/memories$", after(kill))
    world.provider.inject("POST", "/events$", after(kill), skip=1)
    revision = world.approve(world.propose())
    delivery = world.start_run(revision)
    try:
        for _ in ("create", "send"):
            server.start()
            assert killed.acquire(timeout=120), server.log
        assert Send.objects.filter(marked_at__isnull=False, sent_at=None).exists()
        server.start()
        wait_for(lambda: status_of(delivery) == "unchecked", 120)
    finally:
        server.stop(kill=True)
    assert world.provider.count("POST", "/memories$") == 1
    assert world.provider.count("POST", "/events$") == 2
    assert supplied(world) == [[revision.content]] * 2
