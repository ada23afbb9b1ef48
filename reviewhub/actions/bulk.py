"""Inserting many rows. `bulk_create` compiles each value, which is slower than storing it."""

from collections.abc import Sequence
from itertools import chain, groupby
from operator import attrgetter
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model

# SQLite takes 32,766 values in one statement.
_VALUES_PER_INSERT = 30_000
_TAKEN_AS_THEY_ARE = ("CharField", "TextField", "BinaryField", "BigIntegerField")


def insert_rows(model: type[Model], columns: str, rows: Sequence[Sequence[Any]]) -> None:
    """The values are as the database driver takes them."""
    if not rows:
        return
    connection, table = connections[DEFAULT_DB_ALIAS], f"{model._meta.db_table} ({columns})"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with connection.wrap_database_errors, cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            return
        # One statement for many rows: FTS5 writes a segment after each statement.
        one, most = f"({', '.join(['%s'] * len(rows[0]))})", _VALUES_PER_INSERT // len(rows[0])
        for first in range(0, len(rows), most):
            some = rows[first : first + most]
            places = ", ".join([one] * len(some))
            cursor.execute(f"INSERT INTO {table} VALUES {places}", [*chain(*some)])  # noqa: S608


def insert_objects(model: type[Model], objects: Sequence[Model]) -> None:
    """For objects that already have their primary keys, and a value in every field."""
    if not objects:
        return
    connection, fields = connections[DEFAULT_DB_ALIAS], model._meta.concrete_fields
    columns = []
    for field in fields:
        values = list(map(attrgetter(field.attname), objects))
        if not field.is_relation and field.get_internal_type() not in _TAKEN_AS_THEY_ARE:
            # Rows made together mostly share their times and defaults, so a run is converted once.
            runs = [(value, len(list(same))) for value, same in groupby(values)]
            values = []
            for value, length in runs:
                values += [field.get_db_prep_save(value, connection)] * length
        columns.append(values)
    names = ", ".join(f'"{field.column}"' for field in fields)
    insert_rows(model, names, list(zip(*columns, strict=True)))
    for each in objects:
        each._state.adding, each._state.db = False, DEFAULT_DB_ALIAS


def refresh_statistics(*models: type[Model]) -> None:
    """After many inserts. Until autovacuum comes by, PostgreSQL would plan for the old sizes."""
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {', '.join(m._meta.db_table for m in models)}")
