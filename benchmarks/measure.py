"""One size: start on an empty folder, seed, start again, sign in and run the timings."""

import os
import pkgutil
import signal
import subprocess
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks import timings
from benchmarks.client import Client, expect
from benchmarks.context import Context
from benchmarks.server import Server
from benchmarks.stage import SIGN_IN, fill, progress, scratch_server, signed_in

# These run after the others, in this order: each adds or removes what those before it count on.
_LAST = ["runs", "work", "stores", "bundles", "api", "inbox", "imports", "changes", "removal"]
_FOUND = {module.name for module in pkgutil.iter_modules(timings.__path__)}
NAMES = [*sorted(_FOUND - {*_LAST}), *_LAST]


def measure(
    size: int, names: Collection[str], samples: int, limit: int, keep: Path | None
) -> dict[str, Any]:
    """Whatever goes wrong is listed under "failed", beside the figures that were taken."""
    figures: dict[str, Any] = {"latency_ms": {}, "failed": {}}
    with _noting_failure(figures, "server"), scratch_server() as server:
        figures["first_start_s"] = _seconds_to_first_page(server)
        server.stop()
        progress(f"{size:,} records: seeding")
        seeded = fill(server, size, keep)
        # Or the first timed commits would wait for the disk to take the seeded data.
        os.sync()
        server.start()
        figures["later_start_s"] = _seconds_to_first_page(server)
        with signed_in(server, size, seeded, samples) as context:
            for name in sorted(names, key=NAMES.index):
                progress(f"{size:,} records: {name}")
                with _noting_failure(figures, name), _time_limit(limit):
                    figures["latency_ms"] |= _run(name, context)
        figures["memory_mib"] = _resident_mib(server)
        figures["load_average"] = round(os.getloadavg()[0], 1)
        expect("Traceback" not in server.log, server.log)
    return figures


def _run(name: str, context: Context) -> dict[str, dict[str, float]]:
    # A connection may have been left idle for too long, or in the middle of an answer.
    with closing(context.client), closing(context.owner):
        measured = import_module(f"{timings.__name__}.{name}").measure(context)
    return dict(measured.percentiles())


@contextmanager
def _noting_failure(figures: dict[str, Any], name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        figures["failed"][name] = f"{type(error).__name__}: {error}"
        progress(f"{name} failed: {error}")


@contextmanager
def _time_limit(seconds: int) -> Iterator[None]:
    def give_up(*_: object) -> None:
        raise TimeoutError(f"It took more than {seconds} s.")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)


def _seconds_to_first_page(server: Server) -> float:
    with closing(Client(server.url)) as client:
        client.get(SIGN_IN).field("csrfmiddlewaretoken")
    return round(time.perf_counter() - server.spawned_at, 2)


def _resident_mib(server: Server) -> int:
    """The serving process and, with Redis, its worker and scheduler."""
    ids = ",".join(str(process.pid) for process in server.processes)
    kibibytes = subprocess.check_output(["ps", "-o", "rss=", "-p", ids]).split()
    return sum(map(int, kibibytes)) // 1024
