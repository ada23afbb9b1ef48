"""Starts Django for the commands that need it. They import the rest only afterwards."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import click


@contextmanager
def installation(*, migrate: bool = False, serving: bool = False) -> Iterator[None]:
    """Sets Django up, and turns a refusal or an unusable installation into exit code 1."""
    import django
    from django.conf import settings
    from django.core.exceptions import ImproperlyConfigured
    from django.db import DatabaseError

    from reviewhub.storage.files import StorageError

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reviewhub.settings")
    os.umask(0o077)
    try:
        django.setup()
    except (StorageError, OSError, ImproperlyConfigured) as error:
        raise click.ClickException(str(error)) from None

    from reviewhub.cli.keys import require_own_keys
    from reviewhub.queries.refusals import Refusal

    # With Redis, any number of web processes share one data folder.
    alone = serving and not settings.REDIS_URL
    try:
        with _only_server(settings.DATA_DIR) if alone else nullcontext():
            _prepare_database(migrate=migrate)
            require_own_keys(adopt=migrate)
            yield
    except (Refusal, StorageError) as refusal:
        raise click.ClickException(str(refusal)) from None
    except DatabaseError as error:
        raise click.ClickException(f"The database cannot be used: {error}") from None


@contextmanager
def _only_server(folder: Path) -> Iterator[None]:
    """SQLite's file lock works on every platform, and ends with the process however it dies."""
    with closing(sqlite3.connect(folder / "serve.lock", timeout=0)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise click.ClickException(
                f"Another `reviewhub serve` is using {folder}. Stop it, or set REVIEWHUB_DATA "
                "to another folder."
            ) from None
        yield


def _prepare_database(*, migrate: bool) -> None:
    from django.core.management import call_command
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connection)
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return
    if not migrate:
        raise click.ClickException(
            "The database is not up to date. Run `reviewhub serve` or `reviewhub migrate` first."
        )
    call_command("migrate", verbosity=0, skip_checks=True)
