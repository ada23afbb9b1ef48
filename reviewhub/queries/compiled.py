"""Queries that run on every page. Building one takes Django twenty times as long as running it.

Only the SQL is kept. Each call reads the database afresh.

A function given to `compiled` is called once, with stand-ins for its positional arguments: users,
strings, integers, times, lists or sets of one of those for `__in`, and tuples of any of these. It
may pass them and `timezone.now()` to the ORM, but not compute with them or run a query. Keyword
arguments, booleans, None, and empty strings and lists reach it as they are, and get their own SQL.
"""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from typing import Any, NoReturn, ParamSpec, TypeVar

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import QuerySet
from django.db.models.sql import UpdateQuery
from django.utils import timezone

from reviewhub.models import Person
from reviewhub.queries.actors import User

P = ParamSpec("P")
Row = TypeVar("Row")
# The rows to change, and their new values.
Update = tuple[QuerySet[Any], dict[str, Any]]

_STAND_INS: dict[type, Callable[[int], Any]] = {
    str: lambda place: f"<{place}>",
    int: lambda place: 2**31 - 1 - place,
    datetime: lambda place: datetime(1000, 1, 1, tzinfo=UTC) + timedelta(days=place),
}
# An integer's stand-in, or what was computed from one.
_NEAR_A_STAND_IN = re.compile(r"\b21474\d{5}\b")
_PLACEHOLDER = re.compile(r"(?<!%)%s")


def compiled(build: Callable[P, QuerySet[Any, Row]]) -> Callable[P, list[Row]]:
    """Makes a function that returns `list(build(...))`."""

    def fetch(*arguments: P.args, **constants: P.kwargs) -> list[Row]:
        values: list[Any] = []
        statement = _compile(build, _shape(arguments, values), tuple(constants.items()))
        return statement.fetch(values) if statement else []

    return fetch


def compiled_update(build: Callable[P, Update]) -> Callable[P, None]:
    """Makes a function that does `rows.update(**values)` with what `build` returns."""

    def update(*arguments: P.args, **constants: P.kwargs) -> None:
        values: list[Any] = []
        if statement := _compile(build, _shape(arguments, values), tuple(constants.items())):
            with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
                cursor.execute(*statement.filled(values))

    return update


@dataclass(frozen=True)
class _Statement:
    rows: QuerySet[Any, Any]
    compiler: Any
    # The SQL around its placeholders.
    pieces: list[str]
    # For each placeholder, the place of its value, or None and a constant. Place -1 is the time.
    slots: list[tuple[int | None, Any]]

    @cached_property
    def reads_clock(self) -> bool:
        return any(place == -1 for place, _ in self.slots)

    @cached_property
    def converters(self) -> Any:
        columns = self.compiler.select[: self.compiler.col_count]
        return self.compiler.get_converters([column for column, *_ in columns])

    def filled(self, values: list[Any]) -> tuple[str, list[Any]]:
        if self.reads_clock:
            values.append(_adapted(timezone.now()))
        sql, parameters = [self.pieces[0]], []
        for (place, constant), following in zip(self.slots, self.pieces[1:], strict=True):
            some = [constant] if place is None else values[place]
            some = some if isinstance(some, list) else [some]
            sql += ("%s" + ", %s" * (len(some) - 1), following)
            parameters += some
        return "".join(sql), parameters

    def fetch(self, values: list[Any]) -> list[Any]:
        """Django still makes the rows, so joins, conversions and prefetches work as ever."""
        connection = connections[DEFAULT_DB_ALIAS]
        with connection.cursor() as cursor:
            cursor.execute(*self.filled(values))
            found = cursor.fetchall()
        if not found:
            return []
        rows, query, compiler = map(_twin, (self.rows, self.rows.query, self.compiler))
        compiler.connection = connection
        if compiler.has_extra_select:
            found = [each[: compiler.col_count] for each in found]
        compiler.execute_sql = lambda *_, **__: [found]
        compiler.get_converters = lambda _: self.converters
        query.get_compiler = lambda *_, **__: compiler
        rows._query = query
        return list(rows)


def _twin(original: Any) -> Any:
    """`copy` would run a queryset."""
    twin = object.__new__(type(original))
    twin.__dict__ = original.__dict__.copy()
    return twin


def _shape(argument: Any, values: list[Any]) -> Any:
    """All about an argument that its SQL depends on. The rest is added to `values`."""
    if isinstance(argument, tuple):
        return (tuple, *(_shape(each, values) for each in argument))
    if argument is None or isinstance(argument, bool) or argument == "":
        return argument
    if isinstance(argument, User):
        values.append(argument.id)
        return User
    if isinstance(argument, str | int | datetime):
        values.append(_adapted(argument))
        return _kind(argument)
    if some := list(argument):
        values.append([_adapted(each) for each in some])
    return (list, *map(_kind, some[:1]))


def _kind(value: Any) -> type:
    for kind in _STAND_INS:
        if isinstance(value, kind):
            return kind
    raise TypeError(f"A compiled query cannot take a {type(value).__name__}.")


def _adapted(value: Any) -> Any:
    """As the database driver takes it."""
    if isinstance(value, datetime):
        return connections[DEFAULT_DB_ALIAS].ops.adapt_datetimefield_value(value)
    return value


def _stand_in(shape: Any, made: list[Any]) -> Any:
    if isinstance(shape, tuple):
        return shape[0](_stand_in(each, made) for each in shape[1:])
    if shape is User:
        # With every other field deferred, so that reading one is refused as a query.
        return User(Person.from_db(DEFAULT_DB_ALIAS, ["id"], [_stand_in(str, made)]), "")
    if shape not in _STAND_INS:
        return shape
    value = _STAND_INS[shape](len(made))
    made.append(_adapted(value))
    return value


@lru_cache(maxsize=512)
def _compile(build: Callable[..., Any], shape: Hashable, constants: Any) -> _Statement | None:
    """None where no row can match."""
    made: list[Any] = []
    began = _adapted(timezone.now())
    with connections[DEFAULT_DB_ALIAS].execute_wrapper(_refuse_query):
        built = build(*_stand_in(shape, made), **dict(constants))
    ended = _adapted(timezone.now())
    if isinstance(built, tuple):
        rows, query = built[0], built[0].query.chain(UpdateQuery)
        query.add_update_values(built[1])
    else:
        rows = built.all()
        query = rows.query
    compiler = query.get_compiler(DEFAULT_DB_ALIAS)
    try:
        sql, parameters = compiler.as_sql()
    except EmptyResultSet:
        return None
    if _NEAR_A_STAND_IN.search(sql):
        raise TypeError("A compiled query has a number in its SQL. Pass a limit by keyword.")
    slots = [_slot(each, made, began, ended) for each in parameters]
    return _Statement(rows, compiler, _PLACEHOLDER.split(sql), slots)


def _slot(parameter: Any, made: Sequence[Any], began: Any, ended: Any) -> tuple[int | None, Any]:
    if parameter in made:
        return made.index(parameter), None
    if isinstance(parameter, type(began)) and began <= parameter <= ended:
        return -1, None
    # Kept as a constant, it would be wrong from the second call on.
    if re.search(rf"<\d+>|^\d{{4}}-\d\d-\d\d |{_NEAR_A_STAND_IN.pattern}", str(parameter)):
        raise TypeError(f"A compiled query has computed {parameter!r}. Pass it as an argument.")
    return None, parameter


def _refuse_query(*_: Any) -> NoReturn:
    raise TypeError("Building a compiled query must not run another.")
