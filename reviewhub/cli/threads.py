"""A Celery worker and its scheduler, in threads of the calling process."""

import logging
import os
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

from celery import bootsteps
from celery.beat import EmbeddedService
from celery.concurrency.base import BasePool, apply_target
from celery.worker import state
from django.db import Error, connection

import reviewhub.tasks  # noqa: F401 - registers the tasks
from reviewhub.actions.workers import note_worker_alive, note_worker_gone
from reviewhub.broker import app
from reviewhub.queries.workers import HEARTBEAT_EVERY
from reviewhub.queues import Queue

logger = logging.getLogger(__name__)

# Under the 30 seconds that Kubernetes, for one, allows before it kills.
STOP_SECONDS = 25
# A thread that waits for the interpreter gets it after this long. With Python's 5 ms, a job of
# 200 short queries would spend a second behind one that computes.
SWITCH_SECONDS = 0.0005


class QueuePool(BasePool):
    """Runs each task on the threads of the queue that it came from."""

    body_can_be_buffer = True
    signal_safe = False
    threads: Mapping[Queue, int]
    before_write: Callable[[], None]

    def on_start(self) -> None:
        self._executors = {
            queue.value: ThreadPoolExecutor(count, queue) for queue, count in self.threads.items()
        }

    def on_apply(self, target: Any, args: Any, kwargs: Any, **options: Any) -> None:
        _name, _id, request, *_ = args
        queue = request["delivery_info"]["routing_key"]

        def run() -> None:
            if queue == Queue.WRITES:
                self.before_write()
            apply_target(target, args, kwargs, options["callback"], options["accept_callback"])

        self._executors[queue].submit(run)

    def on_stop(self) -> None:
        # What has not begun is still due in the database, where the sweep finds it.
        for wait in (False, True):
            for executor in self._executors.values():
                executor.shutdown(wait, cancel_futures=True)


class Heartbeat(bootsteps.StartStopStep):
    """Celery stops this step when it loses the broker, and starts it when it has reconnected."""

    requires = ("celery.worker.consumer.tasks:Tasks",)

    def start(self, consumer: Any) -> None:
        self._stopped = threading.Event()
        beat = partial(self._beat, consumer.hostname, consumer.pool.threads, self._stopped)
        self._thread = threading.Thread(target=beat, name="heartbeat", daemon=True)
        self._thread.start()

    def stop(self, consumer: Any) -> None:
        with suppress(AttributeError):  # it may never have connected
            self._stopped.set()
            self._thread.join()

    shutdown = stop

    @staticmethod
    def _beat(name: str, threads: Mapping[Queue, int], stopped: threading.Event) -> None:
        def note(action: Callable[[], None]) -> None:
            with suppress(Error), closing(connection):
                action()

        note(partial(note_worker_alive, name, threads))
        while not stopped.wait(HEARTBEAT_EVERY.total_seconds()):
            note(partial(note_worker_alive, name, threads))
        note(partial(note_worker_gone, name))


app.steps["consumer"].add(Heartbeat)


@contextmanager
def running_worker(
    threads: Mapping[Queue, int],
    ready: Callable[[], object],
    before_write: Callable[[], None] = lambda: None,
) -> Iterator[threading.Thread]:
    """Calls `ready` once it has reached the broker. Its thread ends early only if it has failed."""
    sys.setswitchinterval(SWITCH_SECONDS)
    options = {"threads": threads, "before_write": staticmethod(before_write)}
    worker: Any = app.WorkController(
        hostname=f"{os.getpid()}@{socket.gethostname()}",
        queues=[queue.value for queue in threads],
        pool_cls=type("QueuePool", (QueuePool,), options),
        concurrency=sum(threads.values()),
        # With a limit, one queue's messages could use it up and keep another's out.
        prefetch_multiplier=0,
        use_eventloop=False,
        timer_precision=0.1,
        ready_callback=lambda _: ready(),
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    )
    # Unless it is named here, Celery uses a scheduler that keeps files in the current folder.
    scheduler: Any = EmbeddedService(
        app, thread=True, max_interval=1, scheduler_cls=app.conf.beat_scheduler
    )
    thread = threading.Thread(target=worker.start, name="consumer", daemon=True)
    thread.start()
    scheduler.start()
    try:
        yield thread
    finally:
        scheduler.service.stop()
        state.should_stop = 0  # type: ignore[assignment]  # the exit code
        # Or the consumer would take messages for one more round of two seconds.
        worker.consumer.call_soon(state.maybe_shutdown)
        thread.join(STOP_SECONDS)
        if thread.is_alive():
            logger.warning("Stopping in the middle of a job, which the next worker will resume.")
            os._exit(0)
