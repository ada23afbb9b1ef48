"""Fills an empty database from a backup, at the migrations that the backup was made with."""

import json
from collections.abc import Callable
from typing import IO, Any

from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import BinaryField, JSONField, Model

from reviewhub.actions.bulk import insert_rows
from reviewhub.formats.backup import TABLES, Manifest, NewerBackup
from reviewhub.queries.batches import batched
from reviewhub.queries.restores import UNFINISHED_RESTORE
from reviewhub.storage.backup_file import Backup

# Always as many: SQLite keeps each statement of another length, at megabytes for a long one.
_ROWS_AT_ONCE = 200


def migrations_of(manifest: Manifest) -> list[tuple[str, str]]:
    """Raises NewerBackup if this release lacks any."""
    loader = MigrationLoader(None, replace_migrations=False)
    keys = [(app, name) for app, _, name in (each.partition(".") for each in manifest.migrations)]
    if not set(keys) <= loader.graph.nodes.keys():
        raise NewerBackup(manifest.release)
    return keys


def begin_loading() -> None:
    """Marks the database as not to be served, and drops what an interrupted restore left."""
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE TABLE IF NOT EXISTS {UNFINISHED_RESTORE} (id integer)")
        cascade = " CASCADE" if connection.vendor == "postgresql" else ""
        # A full-text index takes its own tables along, and those sort after it.
        with connection.constraint_checks_disabled():
            for table in sorted({*connection.introspection.table_names()} - {UNFINISHED_RESTORE}):
                cursor.execute(f"DROP TABLE IF EXISTS {connection.ops.quote_name(table)}{cascade}")
        if connection.vendor == "postgresql":
            cursor.execute("DROP FUNCTION IF EXISTS journal_refuse")
            # Nobody is waiting for this connection's locks.
            cursor.execute("SET idle_in_transaction_session_timeout = 0")


def end_loading() -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"DROP TABLE {UNFINISHED_RESTORE}")


def load_database(backup: Backup) -> None:
    """Then migrates it to this release."""
    executor = MigrationExecutor(connection)
    executor.loader = MigrationLoader(connection, replace_migrations=False)
    wanted = set(migrations_of(backup.manifest))
    everything = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [step for step in everything if (step[0].app_label, step[0].name) in wanted]
    then = executor.migrate(None, plan).apps
    parts = [name for name in backup.names if name.startswith(TABLES)]
    models = {name: then.get_model(name.removeprefix(TABLES)) for name in parts}
    # Left on, SQLite would search the children already loaded for each parent that follows them.
    with connection.constraint_checks_disabled(), transaction.atomic(durable=True):
        for name, model in models.items():
            _load_table(model, backup.open(name))
        connection.check_constraints()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)
        if connection.vendor == "postgresql":
            cursor.execute("ANALYZE")
    if len(plan) < len(everything):
        call_command("migrate", verbosity=0, skip_checks=True)


def _load_table(model: type[Model], lines: IO[bytes]) -> None:
    # A migration may have put a row there, such as the journal's head.
    if model._base_manager.exists():
        with connection.cursor() as cursor:
            cursor.execute(f"DELETE FROM {model._meta.db_table}")  # noqa: S608
    by_name = {field.attname: field for field in model._meta.local_concrete_fields}
    fields = [by_name[name] for name in json.loads(lines.readline())]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    readers = [(at, read) for at, field in enumerate(fields) if (read := _reader(field))]
    for rows in batched(map(json.loads, lines), _ROWS_AT_ONCE):
        for row in rows:
            for at, read in readers:
                row[at] = read(row[at])
        insert_rows(model, columns, rows)


def _reader(field: Any) -> Callable[[Any], Any] | None:
    """From JSON to what the driver takes. None where those are the same."""
    database = connections[DEFAULT_DB_ALIAS]
    stored = field.target_field if field.is_relation else field
    if stored.get_internal_type().endswith(("CharField", "TextField", "IntegerField", "AutoField")):
        return None

    def read(value: Any) -> Any:
        if isinstance(stored, JSONField):
            return None if value is None and field.null else json.dumps(value)
        if value is None:
            return None
        if isinstance(stored, BinaryField):
            return bytes(stored.to_python(value))
        return stored.get_db_prep_save(stored.to_python(value), database)

    return read
