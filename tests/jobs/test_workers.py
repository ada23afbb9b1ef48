"""Real workers: queues that do not wait for one another, heartbeats, and lost services."""

import os
import shutil
import socket
import subprocess
import threading
from contextlib import ExitStack

import pytest
import redis
from click.testing import CliRunner
from django.db import connection

from reviewhub.actions import leases
from reviewhub.actions.withdrawals import withdraw_records
from reviewhub.cli.main import main
from reviewhub.cli.threads import QueuePool
from reviewhub.jobs.runner import run_operation
from reviewhub.models import Operation, Record
from reviewhub.queries.workers import queue_statuses
from reviewhub.queues import EMBEDDED_THREADS, THREADS, Queue
from tests.support.faults import before, rewrite
from tests.support.server import Server, wait_for
from tests.support.world import standing_of, status_of, work

PATIENCE = 120


@pytest.fixture
def server(world, settings, tmp_path):
    """On the world's database and provider. Not yet started."""
    shutil.copytree(settings.KEYS_DIR, settings.DATA_DIR / "keys")
    (settings.DATA_DIR / "started").touch()
    host = os.environ.get("DATABASE_URL", "sqlite:///").rpartition("/")[0]
    server = Server(
        tmp_path / "server",
        DATABASE_URL=f"{host}/{connection.settings_dict['NAME']}",
        REVIEWHUB_DATA=str(settings.DATA_DIR),
        REVIEWHUB_LOCAL_URL=world.provider.url,
    )
    yield server
    server.stop(kill=True)


def served():
    return {status.queue: status.threads for status in queue_statuses() if status.workers}


def keep_agents_at_work(world):
    def unanswered(events):
        events["data"] = [each for each in events["data"] if each["type"] == "user.message"]

    world.provider.inject("GET", "/events$", rewrite(unanswered), times=None)


def test_waiting_for_an_agent_holds_no_worker(world):
    keep_agents_at_work(world)
    delivery = world.start_run(world.stored())
    work(4)
    waiting = Operation.objects.filter(state="pending").values_list("kind", "lease", "note")
    assert list(waiting) == [("send", "", "Waiting for the answer.")] * 2
    world.provider.reset()
    work()
    assert status_of(delivery) == "unchecked"


def test_a_withdrawal_passes_a_queue_whose_threads_are_all_stuck(world, server):
    threads = THREADS if os.environ.get("REDIS_URL") else EMBEDDED_THREADS
    revision, stuck, release = world.stored(), threading.Semaphore(0), threading.Event()
    hang = before(lambda: (stuck.release(), release.wait(PATIENCE)))
    world.provider.inject("POST", "/sessions$", hang, times=None)
    for _ in range(threads[Queue.DELIVERIES]):
        world.start_run(revision)
    server.start()
    try:
        for _ in range(threads[Queue.DELIVERIES]):
            assert stuck.acquire(timeout=PATIENCE), server.log
        withdraw_records(world.owner, scope_id=world.scope.id, record_ids=[revision.record_id])
        wait_for(lambda: Record.objects.get().store_id is None, PATIENCE)
        assert world.memories() == {}
        assert wait_for(served, PATIENCE) == threads
    finally:
        release.set()
    assert set(server.stop()) == {0}
    assert served() == {}
    assert [each.name for each in server.folder.iterdir()] == ["log"]


def test_a_queue_never_takes_the_threads_of_another():
    pool = QueuePool()
    pool.threads = {Queue.BULK: 1, Queue.WITHDRAWALS: 1}
    release, withdrawn = threading.Event(), threading.Event()

    def apply(queue, task):
        request = {"delivery_info": {"routing_key": queue.value}}
        pool.apply_async(
            lambda *_: task(), ("name", "id", request), callback=id, accept_callback=None
        )

    pool.start()
    for _ in range(3):
        apply(Queue.BULK, release.wait)
    apply(Queue.WITHDRAWALS, withdrawn.set)
    passed = withdrawn.wait(PATIENCE)
    release.set()
    pool.stop()
    assert passed


def test_a_scope_runs_only_so_many_batches_at_once(world, monkeypatch):
    monkeypatch.setattr(leases, "CHUNK", 1)
    for number in range(4):
        world.approve(world.propose(f"Rule {number}.", "Deploy only from main."))
    first = Operation.objects.filter(kind="write").earliest("id")
    assert [len(leases.claim(first.id)) for _ in range(4)] == [1, 1, 1, 0]
    other = world.another()
    revision = other.approve(other.propose())
    run_operation(revision.operations.get().id)
    assert standing_of(revision) == "current"


def test_statuses_count_what_waits_in_each_queue(world):
    world.approve(world.propose())
    waiting = {each.queue: each.waiting for each in queue_statuses() if each.longest_wait}
    assert (waiting, served()) == ({Queue.WRITES: 1}, {})


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ([], "needs REDIS_URL"),
        (["--queue", "celery"], "The queues are withdrawals,"),
        (["--queue", "bulk=0"], "1 to 64 threads"),
        (["--queue", "bulk=many"], "1 to 64 threads"),
    ],
)
def test_the_command_refuses(arguments, problem):
    result = CliRunner().invoke(main, ["worker", *arguments], env={"REDIS_URL": None})
    assert result.exit_code == 1
    assert problem in result.output


class OwnRedis(ExitStack):
    def __init__(self, folder):
        super().__init__()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.folder, self.url = folder, f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = ["redis-server", "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, text=True)
        self.enter_context(process)
        self.callback(process.kill)
        assert any("Ready to accept connections" in line for line in process.stdout)


@pytest.mark.postgres
def test_a_worker_outlives_its_connections(world, server, tmp_path):
    def stores(claim):
        revision = world.approve(world.propose(claim, "Deploy only from main."))
        wait_for(lambda: standing_of(revision) == "current", PATIENCE)

    with OwnRedis(tmp_path) as broker:
        broker.start()
        server.environment["REDIS_URL"] = broker.url
        server._spawn("reviewhub", "worker", "--queue", "writes=1", "--queue", "schedule=1")
        stores("At first.")
        assert wait_for(served, PATIENCE) == {Queue.WRITES: 1, Queue.SCHEDULE: 1}

        with redis.Redis.from_url(broker.url) as client:
            client.flushall()
        stores("After a flush.")

        broker.close()
        wait_for(lambda: not served(), PATIENCE)
        broker.start()
        stores("After a restart.")
        wait_for(served, PATIENCE)

        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                "WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )
            assert cursor.rowcount
        stores("After the database dropped it.")
        assert server.stop() == [0]
