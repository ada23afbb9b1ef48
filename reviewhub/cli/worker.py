"""The Celery worker and scheduler that `serve` runs in threads when there is no Redis."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click
from celery.beat import EmbeddedService

import reviewhub.tasks  # noqa: F401 - registers the tasks
from reviewhub.broker import app

START_SECONDS = 30


@contextmanager
def embedded_worker() -> Iterator[None]:
    ready = threading.Event()
    worker: Any = app.WorkController(
        pool_cls="threads",
        concurrency=4,
        hostname="embedded@localhost",
        ready_callback=lambda _: ready.set(),
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    )
    beat: Any = EmbeddedService(app, thread=True, max_interval=1)
    threading.Thread(target=worker.start, daemon=True).start()
    # A worker that fails to start says nothing.
    if not ready.wait(START_SECONDS):
        raise click.ClickException("The worker did not start.")
    beat.start()
    try:
        yield
    finally:
        beat.stop()
        worker.stop()
