"""Queries that run on every page. Building one takes Django twenty times as long as running it.

Only the SQL is kept. Each call reads the database afresh.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from reviewhub.models import Person
from reviewhub.queries.actors import User

Build = Callable[..., QuerySet[Any, Any]]
_NOW = "<now>"


def ids_of(build: Build, user: User, *ids: str, **constants: object) -> list[str]:
    """As `list(build(user, *ids, **constants))`, for a query that selects one column of IDs.

    `build` is called once for each set of constants, with stand-ins for the user and the IDs. It
    may compare columns with those and with `timezone.now()`, but must run no query itself.
    """
    sql, parameters = _compile(build, len(ids), **constants)
    values = {_stand_in(at): value for at, value in enumerate((user.id, *ids))} | {_NOW: _now()}
    with connection.cursor() as cursor:
        cursor.execute(sql, [values.get(each, each) for each in parameters])
        return [row[0] for row in cursor.fetchall()]


@cache
def _compile(build: Build, id_count: int, **constants: object) -> tuple[str, list[Any]]:
    person_id, *ids = map(_stand_in, range(1 + id_count))
    began = _now()
    rows = build(User(Person(id=person_id), ""), *ids, **constants)
    ended = _now()
    sql, parameters = rows.query.sql_with_params()
    return sql, [
        _NOW if isinstance(each, type(began)) and began <= each <= ended else each
        for each in parameters
    ]


def _stand_in(position: int) -> str:
    return f"<{position}>"


def _now() -> Any:
    """As the database driver takes it."""
    return connection.ops.adapt_datetimefield_value(timezone.now())
