"""Full-text search over records, proposals and the heads of sources, newest first."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from django.db import connection
from django.db.models import QuerySet

from reviewhub.models import Proposal
from reviewhub.models.search import SearchEntry
from reviewhub.queries.compiled import compiled
from reviewhub.queries.refusals import Refusal
from reviewhub.queries.sources import Slices
from reviewhub.text.words import SNIPPET_CHARS, Query, snippet

KINDS = ("record", "proposal", "source")
MAX_QUERY_CHARS = 200
MAX_LIMIT = 200
# The index knows words, not their order. A page ends early after this many rounds of checking.
_ROUNDS = 5
_RECENT = 1_000
# On PostgreSQL each entry is also indexed by its age: its ID divided by this, as a label.
_IDS_OF_AN_AGE = 8192
_MOST_AGES = 32
_FEW_SCOPES = 50
_END = 2**62


@dataclass(frozen=True)
class Hit:
    kind: str
    # Of the record, proposal or source.
    id: str
    scope_id: str
    # The claim, or the source's title.
    title: str
    # Pieces of the text that matched, each with whether it is highlighted.
    snippet: list[tuple[str, bool]]
    # Which text that is: "claim", "quote" or "source".
    found_in: str
    # A proposal's state, or "withdrawn" or "superseded". Otherwise empty.
    state: str
    url: str

    @property
    def short_title(self) -> str:
        fits = len(self.title) <= SNIPPET_CHARS
        return self.title if fits else f"{self.title[: SNIPPET_CHARS - 1]}…"

    @property
    def text(self) -> str:
        return "".join(piece for piece, _ in self.snippet)


@dataclass(frozen=True)
class Results:
    hits: list[Hit]
    # The next page's `after`; empty at the end.
    next: str


def label(name: str) -> str:
    """The term for a kind or a scope. No word has an underscore, so no text can pass for one."""
    return f"_{name}"


def search(
    scope_ids: Iterable[str],
    text: str,
    *,
    kinds: Collection[str] = KINDS,
    after: str = "",
    limit: int = 50,
) -> Results:
    """The caller has checked that its actor may read these scopes."""
    if len(text) > MAX_QUERY_CHARS:
        raise Refusal(f"A search can have at most {MAX_QUERY_CHARS} characters.", field="q")
    if "\0" in text:
        raise Refusal("A search cannot hold a NUL character.", field="q")
    if not re.fullmatch("[0-9]{0,18}", after):
        raise Refusal("That is not a page of this search.", field="after")
    if not set(kinds) <= set(KINDS):
        raise Refusal(f"The kind must be one of {', '.join(KINDS)}.", field="kind")
    query, scopes = Query.parse(text), sorted(set(scope_ids))
    if not query.terms or not scopes or not kinds:
        return Results([], "")
    limit, before = min(max(limit, 1), MAX_LIMIT), int(after or _END)
    matching = _sqlite_matches if connection.vendor == "sqlite" else _postgresql_matches
    labels = [] if set(kinds) == set(KINDS) else [label(kind) for kind in kinds]
    found: list[tuple[int, Hit]] = []
    for _ in range(_ROUNDS):
        ids = matching(scopes, query.terms, labels, before, limit + 1)
        found += [each for each in _hits(ids, query) if each[1].kind in kinds]
        if len(found) > limit:
            return Results([hit for _, hit in found[:limit]], str(found[limit - 1][0]))
        if len(ids) <= limit:
            return Results([hit for _, hit in found], "")
        before = ids[-1]
    return Results([hit for _, hit in found], str(before))


def _expression(
    scopes: list[str], terms: Sequence[str], kinds: list[str], syntax: tuple[str, str, str]
) -> str:
    """Terms hold no quote or backslash, so none can become an operator."""
    quote, both, either = syntax
    groups = [*([term] for term in terms), kinds, [label(each) for each in scopes]]
    quoted = ([f"{quote}{term}{quote}" for term in group] for group in groups if group)
    return both.join(f"({either.join(group)})" for group in quoted)


def _sqlite_matches(
    scopes: list[str], terms: Sequence[str], kinds: list[str], before: int, limit: int
) -> list[int]:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT rowid FROM search_index WHERE search_index MATCH %s AND rowid < %s"
            " ORDER BY rowid DESC LIMIT %s",
            [_expression(scopes, terms, kinds, ('"', " AND ", " OR ")), before, limit],
        )
        return [row[0] for row in cursor]


# Written as in `first_ids`, so that each scope's entries are read in order from their index.
_NEWEST_OF_EACH = """SELECT id, terms FROM reviewhub_searchentry WHERE id = ANY(ARRAY(
    SELECT unnest(ARRAY(
        SELECT id FROM reviewhub_searchentry WHERE id < %(before)s AND scope_id = ANY(ARRAY[one])
        ORDER BY scope_id DESC, id DESC LIMIT (SELECT %(depth)s)
    )) FROM unnest(%(scopes)s::text[]) AS one ORDER BY 1 DESC LIMIT %(depth)s))"""
_NEWEST_OF_ANY = """SELECT id, terms FROM reviewhub_searchentry
    WHERE scope_id = ANY(%(scopes)s::text[]) AND id < %(before)s ORDER BY id DESC LIMIT %(depth)s"""
_AMONG_NEWEST = """SELECT count(*), min(id), max(id), (array_agg(id ORDER BY id DESC) FILTER (
    WHERE terms || ' ' LIKE ALL(%(terms)s) AND terms LIKE ANY(%(kinds)s)))[:%(limit)s]
    FROM ({newest}) AS newest"""

# Exactly the expression of the GIN index.
_INDEXED = (
    "array_to_tsvector(array_append(string_to_array(terms, ' '),"
    f" '_' || (id / {_IDS_OF_AN_AGE})::text))"
)
# Materialised, or the planner could walk the IDs and work out that expression for every entry.
_THROUGH_GIN = f"""WITH
    of_ages AS MATERIALIZED (SELECT id, scope_id FROM reviewhub_searchentry
        WHERE {_INDEXED} @@ %(words)s::tsquery AND {_INDEXED} @@ %(ages)s::tsquery),
    of_any_age AS MATERIALIZED (SELECT id, scope_id FROM reviewhub_searchentry
        WHERE {_INDEXED} @@ %(words)s::tsquery),
    near AS (SELECT id FROM of_ages
        WHERE scope_id = ANY(%(scopes)s::text[]) AND id < %(before)s)
    SELECT id FROM near UNION ALL
    SELECT id FROM of_any_age WHERE scope_id = ANY(%(scopes)s::text[]) AND id < %(far)s
        AND %(far)s > 0 AND (SELECT count(*) FROM near) < %(limit)s
    ORDER BY id DESC LIMIT %(limit)s"""  # noqa: S608


def _postgresql_matches(
    scopes: list[str], terms: Sequence[str], kinds: list[str], before: int, limit: int
) -> list[int]:
    """GIN gathers every match before it can sort, so it is asked for no more than is needed.

    The scopes' newest entries hold a page of any common word, and all that a small scope has.
    Next come the matches of the nearest ages, and only if those are too few, all the rest.
    """
    few = len(scopes) <= _FEW_SCOPES
    # The driver takes longer to write out a list of hundreds than the query takes.
    listed = f"{{{','.join(scopes)}}}"
    with connection.cursor() as cursor:
        cursor.execute(
            _AMONG_NEWEST.format(newest=_NEWEST_OF_EACH if few else _NEWEST_OF_ANY),
            {
                "depth": _RECENT,
                "scopes": listed,
                "terms": [f"% {term} %" for term in terms],
                "kinds": [f"{kind} %" for kind in kinds] or ["%"],
                "before": before,
                "limit": limit,
            },
        )
        read, oldest, newest, matches = cursor.fetchone()
        found: list[int] = matches or []
        if read < _RECENT or len(found) == limit:
            return found
        # At the rate seen so far, this many IDs hold the page twice over.
        span = 2 * limit * (newest + 1 - oldest) // max(len(found), 1)
        ages = range(max(oldest - span, 0) // _IDS_OF_AN_AGE, oldest // _IDS_OF_AN_AGE + 1)
        ages = ages[-_MOST_AGES:]
        cursor.execute(
            _THROUGH_GIN,
            {
                # GIN tries each label on each match, so many scopes are compared by their column.
                "words": _expression(scopes if few else [], terms, kinds, ("'", " & ", " | ")),
                "ages": " | ".join(f"'{label(str(age))}'" for age in ages),
                "scopes": listed,
                "before": oldest,
                "far": ages.start * _IDS_OF_AN_AGE,
                "limit": limit - len(found),
            },
        )
        return found + [row[0] for row in cursor]


_RECORD = "proposal__revision__record__"
_SOURCE = "source_revision__source__"
_COLUMNS = (
    *("id", "scope_id", "start", "end", "source_revision", "proposal"),
    *(f"proposal__{name}" for name in ("claim", "quote", "state", "record_key", "purpose")),
    *(f"{_RECORD}{name}" for name in ("withdrawn_at", "superseded_by", "erased_at")),
    *(f"{_SOURCE}{name}" for name in ("id", "title", "withdrawn_at", "erased_at")),
)


@compiled
def _entries(ids: list[int]) -> QuerySet[Any, Any]:
    rows: QuerySet[Any] = SearchEntry.objects.filter(id__in=ids).order_by("-id")
    return rows.values(*_COLUMNS)


def _hits(ids: list[int], query: Query) -> Iterator[tuple[int, Hit]]:
    rows = _entries(ids)
    slices = Slices(_passage(row) for row in rows if row["source_revision"])
    for row in rows:
        if row[f"{_RECORD}erased_at"] or row[f"{_SOURCE}erased_at"]:
            continue
        hit = _claim_hit(row, query) if row["proposal"] else _source_hit(row, query, slices)
        if hit:
            yield row["id"], hit


def _passage(row: dict[str, Any]) -> tuple[str, int, int]:
    return row["source_revision"], row["start"], row["end"]


def _claim_hit(row: dict[str, Any], query: Query) -> Hit | None:
    claim, quote = row["proposal__claim"], row["proposal__quote"]
    found_in, text, spans = "claim", claim, query.spans(claim)
    if len(spans) < len(query.phrases):
        quoted = query.spans(quote)
        if len({*spans, *quoted}) < len(query.phrases):
            return None
        found_in, text, spans = "quote", quote, quoted
    kind, key, state = "proposal", row["proposal"], row["proposal__state"]
    url = f"/review/{key}/"
    if state == Proposal.State.APPROVED:
        kind, key = "record", row["proposal__record_key"]
        retired = row["proposal__purpose"] == Proposal.Purpose.RETIREMENT
        state = "superseded" if retired or row[f"{_RECORD}superseded_by"] else ""
        state, url = "withdrawn" if row[f"{_RECORD}withdrawn_at"] else state, f"/records/{key}/"
    pieces = snippet(text, [*chain(*spans.values())])
    return Hit(kind, key, row["scope_id"], claim, pieces, found_in, state, url)


def _source_hit(row: dict[str, Any], query: Query, slices: Slices) -> Hit | None:
    key, title, text = row[f"{_SOURCE}id"], row[f"{_SOURCE}title"], slices.text(*_passage(row))
    found = query.spans(text)
    if len({*found, *(() if row["start"] else query.spans(title))}) < len(query.phrases):
        return None
    spans, url = sorted(chain(*found.values())), f"/sources/{key}/"
    if spans:
        url += f"?at={row['start'] + spans[0][0]}&to={row['start'] + spans[0][1]}#found"
    state = "withdrawn" if row[f"{_SOURCE}withdrawn_at"] else ""
    return Hit("source", key, row["scope_id"], title, snippet(text, spans), "source", state, url)
