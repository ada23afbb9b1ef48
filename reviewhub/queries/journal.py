"""Reading the journal: who sees what, and filters whose cost does not grow with it."""

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Self

from django.db import connection
from django.db.models import BooleanField, F, Func, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast

from reviewhub.models import Entry
from reviewhub.models.journal import Mention
from reviewhub.queries.access import Right, has_site_role, scope_ids
from reviewhub.queries.actors import User
from reviewhub.queries.batches import batched
from reviewhub.queries.mentions import key_of

_END = 2**63 - 1
_BATCH = 200
_COLUMNS = (
    "index", "time", "actor_id", "action", "outcome", "scope_id", "record_id", "subject_id",
    "header", "detail",
)  # fmt: skip


@dataclass(frozen=True)
class Line:
    index: int
    time: datetime
    actor_id: str
    action: str
    outcome: str
    scope_id: str
    record_id: str
    subject_id: str
    related: list[str]
    # None if it was erased, or if the reader may not see it.
    detail: dict[str, Any] | None


def _object(data: bytes | None) -> dict[str, Any] | None:
    """A damaged entry must not take the pages or the audit down with it."""
    try:
        parsed = json.loads(data or b"")
    except (ValueError, TypeError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None


def lines_of(entries: QuerySet[Entry]) -> list[Line]:
    rows: Iterable[Any] = entries.values_list(*_COLUMNS)
    return [
        Line(*row[:8], (_object(row[8]) or {}).get("related", []), _object(row[9]))  # type: ignore[call-arg]
        for row in rows
    ]


def read_lines(entries: QuerySet[Entry]) -> Iterator[Line]:
    """All of them, oldest first, in flat memory."""
    indexes = entries.order_by("index").values_list("index", flat=True).iterator()
    for batch in batched(indexes, _BATCH):
        yield from lines_of(Entry.objects.filter(index__in=batch).order_by("index"))


def index_at(moment: datetime) -> int:
    """Of the first entry written at or after the moment."""
    later = Entry.objects.filter(time__gte=moment).order_by("time", "index")
    index = later.values_list("index", flat=True).first()
    return _END if index is None else index


def unindexed(column: str) -> Cast:
    """Keeps the database from leading with this column's index, where another is narrower."""
    return Cast(column, TextField())


def one_of(column: str, values: Collection[str]) -> Q:
    """`__in`, for many IDs. Hundreds of parameters take longer to prepare than to run."""
    if connection.vendor == "sqlite" or len(values) <= 1:
        return Q(**{f"{column}__in": values})
    return Q(_InArray(F(column), Value(" ".join(values))))


class _InArray(Func):
    template, arg_joiner = "%(expressions)s, ' '))", " = ANY(string_to_array("
    output_field = BooleanField()


def newest_of_scope(entries: QuerySet[Entry], scope_id: str) -> QuerySet[Entry]:
    """Along an index of the scope's. With `=`, PostgreSQL would read other scopes' entries too."""
    if connection.vendor == "sqlite":
        return entries.filter(scope_id=scope_id).order_by("-index")
    return entries.filter(_InArray(F("scope_id"), Value(scope_id))).order_by("-scope_id", "-index")


@dataclass(frozen=True)
class Reader:
    """Members see their scopes' entries whole. A site role sees all headers, and site events."""

    site: bool
    scopes: frozenset[str]

    @classmethod
    def of(cls, user: User, right: Right = Right.READ) -> Self:
        scopes = scope_ids(user, right).values_list("scope_id", flat=True)
        return cls(has_site_role(user), frozenset(scopes))

    @property
    def whole(self) -> frozenset[str]:
        """The scopes whose details they may read; "" is the site's own."""
        return self.scopes | {""} if self.site else self.scopes

    def sees(self, scope_id: str) -> bool:
        return self.site or scope_id in self.scopes

    def shown(self, line: Line) -> Line:
        return line if line.scope_id in self.whole else replace(line, detail=None)


@dataclass(frozen=True)
class Filter:
    # Entries that name any of these IDs or hashes.
    terms: tuple[str, ...] = ()
    actor_id: str = ""
    action: str = ""
    outcome: str = ""
    scope_id: str = ""
    record_id: str = ""
    since: datetime | None = None
    until: datetime | None = None


def search(reader: Reader, wanted: Filter, limit: int, before: int = _END) -> list[Line]:
    """Newest first. Each way of matching reads at most `limit` rows, along an index."""
    span = (
        index_at(wanted.since) if wanted.since else 0,
        min(before, index_at(wanted.until) if wanted.until else _END) - 1,
    )
    columns = ("actor_id", "action", "outcome", "scope_id", "record_id")
    allowed = {name: [value] for name in columns if (value := getattr(wanted, name))}
    if not reader.site:
        allowed["scope_id"] = [s for s in reader.scopes if wanted.scope_id in ("", s)]
    entries = Entry.objects.filter(index__range=span).order_by("-index")
    ways: list[QuerySet[Any, int]] = []

    def among(rows: QuerySet[Any], path: str = "") -> QuerySet[Any]:
        aliases = {f"its_{name}": unindexed(path + name) for name in allowed}
        aliased: QuerySet[Any] = rows.alias(**aliases)
        return aliased.filter(*(one_of(f"its_{name}", values) for name, values in allowed.items()))

    if wanted.terms:
        for term in wanted.terms:
            named = Mention.objects.filter(
                Q(in_detail=False) | one_of("entry__scope_id", reader.whole),
                key=key_of(term),
                entry__gte=span[0],
                entry__lte=span[1],
            )
            ways.append(among(named, "entry__").order_by("-entry").values_list("entry", flat=True))
            for column in ("subject_id", "record_id", "actor_id", "scope_id"):
                ways.append(among(entries.filter(**{column: term})).values_list("index", flat=True))
    elif wanted.record_id:
        ways = [among(entries.filter(record_id=wanted.record_id)).values_list("index", flat=True)]
    else:
        if len(allowed.get("scope_id", ())) == 1:
            entries = newest_of_scope(entries, *allowed.pop("scope_id"))
        matching = entries.filter(*(one_of(name, values) for name, values in allowed.items()))
        ways = [matching.values_list("index", flat=True)]
    newest = sorted({index for way in ways for index in way[:limit]}, reverse=True)[:limit]
    found = lines_of(Entry.objects.filter(index__in=newest).order_by("-index"))
    return [reader.shown(line) for line in found]


def search_all(reader: Reader, wanted: Filter, before: int = _END) -> Iterator[Line]:
    """Newest first, in flat memory."""
    while lines := search(reader, wanted, _BATCH, before):
        yield from lines
        before = lines[-1].index


def about(column: str, ids: Iterable[str], *actions: str, before: int = _END) -> list[Line]:
    """The entries of these kinds whose subject or record is one of `ids`, oldest first."""
    entries = Entry.objects.alias(kind=unindexed("action")).filter(
        **{f"{column}__in": set(ids)}, kind__in=actions, index__lt=before
    )
    return sorted(lines_of(entries), key=lambda line: line.index)


def naming(ids: Iterable[str], *actions: str, before: int = _END) -> list[Line]:
    """The entries of these kinds that have one of `ids` among their related IDs, in no order."""
    mentions = Mention.objects.alias(kind=unindexed("entry__action")).filter(
        key__in={key_of(each) for each in ids}, in_detail=False, kind__in=actions, entry__lt=before
    )
    return lines_of(Entry.objects.filter(index__in=mentions.values("entry")))
