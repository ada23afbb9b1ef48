"""What a benchmark needs before it times anything: a server, data, and people signed in."""

import json
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import asdict
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

import click
import django
import psycopg
from django.core.management import call_command
from django.db import connections

from benchmarks.client import Client, expect
from benchmarks.context import OWNER, REVIEWER, Context, Seeded
from benchmarks.server import BIN, Server

SIGN_IN = "/accounts/login/"
# Filler would fail the scheduled checks of stores and of the journal. A benchmark is one token.
_SETTINGS = {
    "REVIEWHUB_DRIFT_MINUTES": "10000000",
    "REVIEWHUB_AUDIT_HOURS": "1000000",
    "REVIEWHUB_API_REQUESTS_PER_MINUTE": "1000000",
}
_BEGAN = time.monotonic()
Result = TypeVar("Result")


def progress(message: str) -> None:
    click.echo(f"{time.monotonic() - _BEGAN:5.0f} s  {message}", err=True)


@contextmanager
def scratch_server() -> Iterator[Server]:
    with (
        tempfile.TemporaryDirectory(prefix="reviewhub-bench-") as folder,
        Server(Path(folder), programs=BIN, **_SETTINGS) as server,
    ):
        yield server


def in_django(server: Server, call: Callable[..., Result] | str, *arguments: Any) -> Result:
    """In a new process: Django's settings last as long as one, and each server has its own.

    A function whose module needs Django set up is given by name, as "module:function".
    """
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_set_up_and_call, server.environment, call, arguments).result()


def _set_up_and_call(
    environment: dict[str, str], call: Callable[..., Result] | str, arguments: tuple[Any, ...]
) -> Result:
    os.environ.update(environment, DJANGO_SETTINGS_MODULE="reviewhub.settings", REDIS_URL="")
    django.setup()
    if isinstance(call, str):
        module, name = call.split(":")
        call = getattr(import_module(module), name)
    assert callable(call)
    result = call(*arguments)
    connections.close_all()
    return result


@contextmanager
def seeded_server(seeder: str, size: int, keep: Path | None) -> Iterator[tuple[Server, Seeded]]:
    """A stopped server, filled by that function of `benchmarks.seed`.

    `keep` holds a copy of the result, which later runs start from.
    """
    with scratch_server() as server:
        server.stop()
        kind = "postgresql" if server.environment.get("DATABASE_URL") else "sqlite"
        kept = keep and keep / f"{seeder}-{size}-{kind}"
        if kept and (kept / "seed.json").exists():
            seeded = _restore(server, kept)
        else:
            progress(f"seeding {size:,}")
            seeded = in_django(server, f"benchmarks.seed:{seeder}", size)
            if kept:
                _keep(server, seeded, kept)
        # Or the first timed commits would wait for the disk to take the seeded data.
        os.sync()
        yield server, seeded


def _keep(server: Server, seeded: Seeded, kept: Path) -> None:
    shutil.copytree(server.data, kept / "data", dirs_exist_ok=True)
    database = ""
    if url := server.environment.get("DATABASE_URL"):
        database = f"reviewhub_seed_{secrets.token_hex(6)}"
        _copy_database(url.rpartition("/")[2], database)
    (kept / "seed.json").write_text(json.dumps({"database": database, "seeded": asdict(seeded)}))


def _restore(server: Server, kept: Path) -> Seeded:
    """The kept seed itself is migrated first, so that a new index is built only once."""
    noted = json.loads((kept / "seed.json").read_text())
    original = Server(kept)
    if url := server.environment.get("DATABASE_URL"):
        original.environment["DATABASE_URL"] = f"{url.rpartition('/')[0]}/{noted['database']}"
    in_django(original, _migrate)
    shutil.rmtree(server.data)
    shutil.copytree(original.data, server.data)
    if url:
        _copy_database(noted["database"], url.rpartition("/")[2])
    return Seeded(**noted["seeded"])


def _migrate() -> None:
    call_command("migrate", verbosity=0)


def _copy_database(original: str, copy: str) -> None:
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as admin:
        admin.execute(f"DROP DATABASE IF EXISTS {copy} WITH (FORCE)")
        admin.execute(f"CREATE DATABASE {copy} TEMPLATE {original} STRATEGY FILE_COPY")


def seconds_to_first_page(server: Server) -> float:
    """Of a server that has just been started."""
    with closing(Client(server.url)) as client:
        client.get(SIGN_IN).field("csrfmiddlewaretoken")
    return round(time.perf_counter() - server.spawned_at, 2)


def sign_in(server: Server, email: str, password: str) -> Client:
    client = Client(server.url)
    home = client.submit(client.get(SIGN_IN), login=email, password=password)
    expect(home.path != SIGN_IN, f"{email} is not signed in")
    return client


@contextmanager
def signed_in(server: Server, size: int, seeded: Seeded, samples: int) -> Iterator[Context]:
    with (
        closing(sign_in(server, REVIEWER, seeded.password)) as reviewer,
        closing(sign_in(server, OWNER, seeded.password)) as owner,
    ):
        yield Context(server, reviewer, owner, size, seeded, samples)
