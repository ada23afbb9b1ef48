"""Locks between processes. Each ends with its process, however that dies."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click
from django.conf import settings
from django.db import connection

# PostgreSQL's advisory locks are named by a number, per database.
_MIGRATING = int.from_bytes(b"migrate")
_LONGEST_MIGRATION_SECONDS = 3600


@contextmanager
def only_server() -> Iterator[None]:
    refusal = (
        f"Another `reviewhub serve` is using {settings.DATA_DIR}. Stop it, or set REVIEWHUB_DATA "
        "to another folder."
    )
    with _file_lock(settings.DATA_DIR / "serve.lock", 0, refusal):
        yield


@contextmanager
def only_migration() -> Iterator[None]:
    """Waits for whoever is migrating, on this machine or another."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATING])
        # Ending the session releases the lock, even after an error has left it unusable.
        with closing(connection):
            yield
    else:
        refusal = "Another process has been migrating the database for an hour."
        with _file_lock(settings.DATA_DIR / "migrate.lock", _LONGEST_MIGRATION_SECONDS, refusal):
            yield


@contextmanager
def _file_lock(path: Path, wait_seconds: int, refusal: str) -> Iterator[None]:
    """SQLite's, because it works on every platform."""
    with closing(sqlite3.connect(path, timeout=wait_seconds)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise click.ClickException(refusal) from None
        yield
