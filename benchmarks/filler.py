"""Multiplies real rows inside the database. Needs Django set up.

A copy of a row has the same text and bytes, but IDs and lookup keys of its own. Its columns come
from the model, so a new column needs no change here.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from django.apps import apps
from django.db import connection
from django.db.models import AutoField, CharField, Field, Model, QuerySet

from benchmarks.stage import progress
from reviewhub.models.fields import IdField, ordered_id

# A copy's stamp takes the place of the digits after an ID's prefix. In an ordered ID these count
# time in steps of 268 seconds, so copies sort before what they were made from.
PREFIX, STAMP = 4, 7
_NAMED_APART = {"name", "title", "email", "provider_id"}
_HASHED_APART = {"fingerprint", "sha256", "message_sha256"}
_DEFINITIONS = {
    "sqlite": "SELECT 'DROP INDEX \"' || name || '\"', sql FROM sqlite_master"
    " WHERE type = 'index' AND sql IS NOT NULL AND tbl_name LIKE 'reviewhub%'",
    "postgresql": """
        SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
            format('ALTER TABLE %s ADD CONSTRAINT %I %s',
                conrelid::regclass, conname, pg_get_constraintdef(oid))
        FROM pg_constraint WHERE contype = 'f' AND conrelid::regclass::text LIKE 'reviewhub%'
        UNION ALL
        SELECT format('DROP INDEX %s', indexrelid::regclass), pg_get_indexdef(indexrelid)
        FROM pg_index WHERE indrelid::regclass::text LIKE 'reviewhub%' AND NOT EXISTS
            (SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype <> 'f')""",
}


def stamps(count: int, skip: int = 0) -> list[str]:
    """Oldest first, ending `skip` steps before the present."""
    last = int(ordered_id("any")[PREFIX : PREFIX + STAMP], 16) - skip - 10
    return [f"{each:0{STAMP}x}" for each in range(last - count, last)]


@contextmanager
def without_indexes() -> Iterator[None]:
    """Building them once is far quicker, and it checks every copy's keys."""
    with connection.cursor() as cursor, connection.constraint_checks_disabled():
        cursor.execute(_DEFINITIONS[connection.vendor])
        definitions = cursor.fetchall()
        for drop, _ in definitions:
            cursor.execute(drop)
        yield
        progress("building indexes")
        for _, create in reversed(definitions):
            cursor.execute(create)


def rows_of(scope_id: str, lookups: Mapping[str, str]) -> list[QuerySet[Any]]:
    """`lookups` has the way from each model to its scope."""
    return [
        apps.get_model("reviewhub", name)._default_manager.filter(**{lookup: scope_id})
        for name, lookup in lookups.items()
    ]


def id_prefixes(originals: Sequence[QuerySet[Any]]) -> set[str]:
    own = (rows for rows in originals if isinstance(rows.model._meta.pk, IdField))
    return {key[:PREFIX] for rows in own for key in rows.values_list("pk", flat=True)[:1]}


def multiply(originals: Sequence[QuerySet[Any]], copies: Sequence[str], scope_id: str) -> None:
    """An ID is stamped wherever it appears, if rows of its kind are among the originals."""
    prefixes = id_prefixes(originals)
    with connection.cursor() as cursor:
        cursor.execute("CREATE TEMP TABLE copies (number integer PRIMARY KEY, stamp text)")
        cursor.executemany("INSERT INTO copies VALUES (%s, %s)", list(enumerate(copies, 1)))
        for at, rows in enumerate(originals):
            query, parameters = rows.order_by("pk").query.sql_with_params()
            cursor.execute(f"CREATE TEMP TABLE originals_{at} AS {query}", parameters)
        for at, rows in enumerate(originals):
            model: type[Model] = rows.model
            fields = [f for f in model._meta.concrete_fields if not isinstance(f, AutoField)]
            columns = ", ".join(f'"{each.column}"' for each in fields)
            values = ", ".join(_copied(each, prefixes, scope_id) for each in fields)
            cursor.execute(
                f"INSERT INTO {model._meta.db_table} ({columns}) SELECT {values}"
                f" FROM copies CROSS JOIN originals_{at} AS original ORDER BY copies.number"
            )
            cursor.execute(f"DROP TABLE originals_{at}")
        cursor.execute("DROP TABLE copies")


def _copied(field: "Field[Any, Any]", prefixes: Collection[str], scope_id: str) -> str:
    column = f'original."{field.column}"'

    def stamped(value: str) -> str:
        listed = ", ".join(f"'{each}'" for each in prefixes)
        prefix, rest = f"substr({value}, 1, {PREFIX})", f"substr({value}, {PREFIX + STAMP + 1})"
        return f"CASE WHEN {prefix} IN ({listed}) THEN {prefix} || stamp || {rest} ELSE {value} END"

    target = field
    while target.is_relation:
        target = target.target_field  # type: ignore[attr-defined]
    if isinstance(target, IdField):
        return stamped(column)
    if field.name == "terms":
        scope = f"'{scope_id}'"
        return f"replace({column}, {scope}, {stamped(scope)})"
    if isinstance(field, CharField):
        if field.name in _HASHED_APART:
            return f"stamp || substr({column}, {STAMP + 1})"
        if field.name in _NAMED_APART or field.unique:
            return f"{column} || '-' || stamp"
    return f"{column} + copies.number" if field.name == "digest" else column
