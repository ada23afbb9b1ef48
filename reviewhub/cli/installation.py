"""Starts Django for the commands that need it. They import the rest only afterwards."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import click


@contextmanager
def installation(*, migrate: bool = False) -> Iterator[None]:
    """Sets Django up, and turns a refusal or an unusable installation into exit code 1."""
    import django
    from django.db import OperationalError

    from reviewhub.storage.files import StorageError

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reviewhub.settings")
    os.umask(0o077)
    try:
        django.setup()
    except (StorageError, OSError) as error:
        raise click.ClickException(str(error)) from None

    from reviewhub.queries.refusals import Refusal

    try:
        _prepare_database(migrate=migrate)
        yield
    except (Refusal, StorageError) as refusal:
        raise click.ClickException(str(refusal)) from None
    except OperationalError as error:
        raise click.ClickException(f"The database cannot be used: {error}") from None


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
