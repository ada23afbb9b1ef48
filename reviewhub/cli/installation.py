"""Starts Django for the commands that need it. They import the rest only afterwards."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import click

OUTSIDE_THE_FOLDER = ("REVIEWHUB_URL", "DATABASE_URL", "REVIEWHUB_FILES")


@contextmanager
def started() -> Iterator[None]:
    """Sets Django up, and turns a refusal or an unusable installation into exit code 1."""
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.db import DatabaseError

    from reviewhub.storage.files import StorageError

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reviewhub.settings")
    os.umask(0o077)
    # At Python's 700, a start or an import spends long looking for cycles.
    gc.set_threshold(20_000)
    try:
        django.setup()
    except (StorageError, OSError, ImproperlyConfigured) as error:
        raise click.ClickException(str(error)) from None

    from reviewhub.queries.refusals import Refusal

    try:
        yield
    except (Refusal, StorageError) as refusal:
        raise click.ClickException(str(refusal)) from None
    except DatabaseError as error:
        # PostgreSQL quotes the row on the lines that follow.
        summary = str(error).partition("\n")[0]
        raise click.ClickException(f"The database cannot be used: {summary}") from None


@contextmanager
def installation(*, migrate: bool = False, serving: bool = False) -> Iterator[None]:
    """Starts, and refuses unless the database, the keys and this version belong together.

    `serving` is for a process that keeps running: a web process or a worker.
    """
    with started():
        from django.conf import settings

        from reviewhub.cli.keys import require_own_keys
        from reviewhub.cli.locks import only_migration, only_server
        from reviewhub.cli.memory import share_one_heap
        from reviewhub.logs import log_what_python_would_print
        from reviewhub.queries.keys import require_latest_keys

        if serving:
            log_what_python_would_print()
            share_one_heap()
        # With Redis, there may be any number of each.
        alone = serving and not settings.REDIS_URL
        with only_server() if alone else nullcontext():
            with only_migration() if migrate else nullcontext():
                _prepare_database(migrate=migrate)
                require_own_keys(adopt=migrate)
            require_latest_keys()
            if serving and settings.REDIS_URL:
                _require_shared_parts()
            yield


def _prepare_database(*, migrate: bool) -> None:
    from django.core.management import call_command
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    from reviewhub.queries.restores import restore_is_unfinished

    if restore_is_unfinished():
        raise click.ClickException("A restore into this database has not finished. Run it again.")
    executor = MigrationExecutor(connection)
    loader = executor.loader
    if any(
        app == "reviewhub" and (app, name) not in loader.disk_migrations
        for app, name in loader.applied_migrations
    ):
        raise click.ClickException(
            "A newer ReviewHub has migrated this database. Install that version here too."
        )
    if not executor.migration_plan(loader.graph.leaf_nodes()):
        return
    if not migrate:
        raise click.ClickException(
            "The database is not up to date. Run `reviewhub serve` or `reviewhub migrate` first."
        )
    call_command("migrate", verbosity=0, skip_checks=True)


def _require_shared_parts() -> None:
    """On a further machine, what defaults to the data folder would be this machine's alone."""
    from django.conf import settings

    from reviewhub.environment import env, is_home

    missing = [name for name in OUTSIDE_THE_FOLDER if not env.str(name, "")]
    if missing and not is_home(settings.DATA_DIR):
        raise click.ClickException(
            f"{settings.DATA_DIR} has the keys, but is not the folder where this installation "
            f"began. Share that folder, or set {' and '.join(missing)} as on the other machines."
        )
