"""One size: start on an empty folder, seed, start again, sign in and run the timings."""

import os
import pkgutil
import secrets
import subprocess
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

import click
import django

from benchmarks import timings
from benchmarks.client import Client, expect
from benchmarks.context import Context, Seeded
from benchmarks.server import Server

NAMES = sorted(module.name for module in pkgutil.iter_modules(timings.__path__))
REVIEWER = "reviewer@example.com"
SIGN_IN = "/accounts/login/"


def measure(size: int, names: Sequence[str], samples: int) -> dict[str, object]:
    password = secrets.token_urlsafe()
    with (
        tempfile.TemporaryDirectory(prefix="reviewhub-bench-") as folder,
        Server(Path(folder)) as server,
    ):
        figures: dict[str, object] = {"first_start_s": _seconds_to_first_page(server)}
        server.stop()
        click.echo(f"{size:,} records: seeding", err=True)
        # Django's settings are fixed for the life of a process, and each size has its own.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            seeded = pool.submit(_seed, server.environment, size, password).result()
        server.start()
        figures["later_start_s"] = _seconds_to_first_page(server)

        latencies: dict[str, dict[str, float]] = {}
        with closing(Client(server.url)) as client:
            home = client.submit(client.get(SIGN_IN), login=REVIEWER, password=password)
            expect(home.path != SIGN_IN, "the reviewer is not signed in")
            context = Context(server, client, size, seeded, samples)
            for name in names:
                click.echo(f"{size:,} records: {name}", err=True)
                measured = import_module(f"{timings.__name__}.{name}").measure(context)
                latencies |= measured.percentiles()
        expect("Traceback" not in server.log, server.log)
        return figures | {
            "latency_ms": latencies,
            "memory_mib": _resident_mib(server),
            "load_average": round(os.getloadavg()[0], 1),
        }


def _seed(environment: dict[str, str], size: int, password: str) -> Seeded:
    os.environ.update(environment, DJANGO_SETTINGS_MODULE="reviewhub.settings", REDIS_URL="")
    django.setup()
    from benchmarks.seed import seed

    return seed(size, REVIEWER, password)


def _seconds_to_first_page(server: Server) -> float:
    with closing(Client(server.url)) as client:
        client.get(SIGN_IN).field("csrfmiddlewaretoken")
    return round(time.perf_counter() - server.spawned_at, 2)


def _resident_mib(server: Server) -> int:
    """The serving process and, with Redis, its worker and scheduler."""
    ids = ",".join(str(process.pid) for process in server.processes)
    kibibytes = subprocess.check_output(["ps", "-o", "rss=", "-p", ids]).split()
    return sum(map(int, kibibytes)) // 1024
