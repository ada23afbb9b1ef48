"""The worker: as a command of its own, and inside `serve` when there is no Redis."""

import logging
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module

import click

from reviewhub.cli.installation import installation
from reviewhub.queues import EMBEDDED_THREADS, THREADS, Queue

START_SECONDS = 30
MOST_THREADS = 64


def _threads(
    _context: click.Context, _option: click.Parameter, values: tuple[str, ...]
) -> dict[Queue, int]:
    threads = {}
    for value in values:
        name, given, count = value.partition("=")
        if name not in tuple(Queue):
            raise click.BadParameter(f"The queues are {', '.join(Queue)}.")
        if given and not (count.isdecimal() and 1 <= int(count) <= MOST_THREADS):
            raise click.BadParameter(f"A queue takes 1 to {MOST_THREADS} threads.")
        threads[Queue(name)] = int(count) if given else THREADS[Queue(name)]
    return threads or THREADS


@click.command()
@click.option(
    "--queue",
    "threads",
    multiple=True,
    callback=_threads,
    metavar="NAME[=THREADS]",
    help=f"Serve only this queue; may be repeated. One of {', '.join(Queue)}.",
)
def worker(threads: dict[Queue, int]) -> None:
    """Run the background work and its scheduler. Start as many as you like."""
    from reviewhub.environment import env

    if not env.str("REDIS_URL", ""):
        raise click.ClickException(
            "A separate worker needs REDIS_URL. Without it, `reviewhub serve` does the work."
        )
    with installation(serving=True):
        from django.conf import settings

        from reviewhub.cli.threads import running_worker

        # The SDK takes seconds to import, which the first job should not have to wait for.
        import_module("reviewhub.provider.client")
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: sys.exit(0))
        serving = f"The worker is serving {', '.join(threads)}."
        # In production every line is JSON.
        say = logging.getLogger(__name__).info if settings.BEHIND_PROXY else click.echo
        with running_worker(threads, lambda: say(serving)) as thread:
            while thread.is_alive():
                time.sleep(1)
            raise click.ClickException("The worker has failed. The lines above say why.")


@contextmanager
def embedded_worker(before_write: Callable[[], None]) -> Iterator[None]:
    from reviewhub.cli.threads import running_worker

    ready = threading.Event()
    with running_worker(EMBEDDED_THREADS, ready.set, before_write):
        # A worker that fails to start says nothing.
        if not ready.wait(START_SECONDS):
            raise click.ClickException("The worker did not start.")
        yield
