"""What a benchmark needs before it times anything: a server, data, and people signed in."""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import asdict
from multiprocessing import get_context
from pathlib import Path

import click
import django
from django.db import connections

from benchmarks.client import Client, expect
from benchmarks.context import OWNER, REVIEWER, Context, Seeded
from benchmarks.server import Server

SIGN_IN = "/accounts/login/"
_BEGAN = time.monotonic()


def progress(message: str) -> None:
    click.echo(f"{time.monotonic() - _BEGAN:5.0f} s  {message}", err=True)


@contextmanager
def scratch_server() -> Iterator[Server]:
    with (
        tempfile.TemporaryDirectory(prefix="reviewhub-bench-") as folder,
        Server(Path(folder)) as server,
    ):
        yield server


def in_django(server: Server, fill: Callable[[int], Seeded], size: int) -> Seeded:
    """In a new process: Django's settings last as long as one, and each server has its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_set_up_and_fill, server.environment, fill, size).result()


def _set_up_and_fill(
    environment: dict[str, str], fill: Callable[[int], Seeded], size: int
) -> Seeded:
    os.environ.update(environment, DJANGO_SETTINGS_MODULE="reviewhub.settings", REDIS_URL="")
    django.setup()
    seeded = fill(size)
    connections.close_all()
    return seeded


def _seed(size: int) -> Seeded:
    from benchmarks.seed import seed

    return seed(size)


def fill(server: Server, size: int, keep: Path | None) -> Seeded:
    """Seeds a stopped server. `keep` holds a copy of the result, which later runs start from."""
    if keep is None:
        return in_django(server, _seed, size)
    data, ids = keep / str(size), keep / f"{size}.json"
    if ids.exists():
        shutil.rmtree(server.data)
        shutil.copytree(data, server.data)
    else:
        seeded = in_django(server, _seed, size)
        shutil.copytree(server.data, data)
        ids.write_text(json.dumps(asdict(seeded)))
    return Seeded(**json.loads(ids.read_text()))


@contextmanager
def signed_in(server: Server, size: int, seeded: Seeded, samples: int) -> Iterator[Context]:
    with closing(Client(server.url)) as reviewer, closing(Client(server.url)) as owner:
        for client, email in ((reviewer, REVIEWER), (owner, OWNER)):
            home = client.submit(client.get(SIGN_IN), login=email, password=seeded.password)
            expect(home.path != SIGN_IN, f"{email} is not signed in")
        yield Context(server, reviewer, owner, size, seeded, samples)
