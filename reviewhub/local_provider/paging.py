"""Keyset paging: a cursor names the last item given, so any page costs the same."""

import base64
from collections.abc import Callable
from sqlite3 import Connection, Row
from typing import Annotated, Any

from pydantic import AfterValidator, AwareDatetime, Field

from .call import Json, Query
from .clock import microseconds
from .errors import invalid

Moment = Annotated[AwareDatetime, AfterValidator(microseconds)]
Conditions = dict[str, Any]
"""SQL conditions with one parameter each. One whose value is None does not apply."""


class Page(Query):
    limit: int = Field(20, ge=1, le=100)
    page: str | None = None

    def conditions(self) -> Conditions:
        return {}


class DatedPage(Page):
    since: Moment | None = Field(None, alias="created_at[gte]")
    until: Moment | None = Field(None, alias="created_at[lte]")

    def conditions(self) -> Conditions:
        return {"created >= ?": self.since, "created <= ?": self.until}


class FinelyDatedPage(DatedPage):
    after: Moment | None = Field(None, alias="created_at[gt]")
    before: Moment | None = Field(None, alias="created_at[lt]")

    def conditions(self) -> Conditions:
        return super().conditions() | {"created > ?": self.after, "created < ?": self.before}


def encode_cursor(key: str) -> str:
    return "page_" + base64.urlsafe_b64encode(key.encode()).decode()


def decode_cursor(cursor: str, is_key: Callable[[str], bool]) -> str:
    try:
        key = base64.urlsafe_b64decode(cursor.removeprefix("page_")).decode()
        if encode_cursor(key) == cursor and is_key(key):
            return key
    except ValueError:
        pass
    raise invalid("page: not a cursor of this list.")


def by_time(
    db: Connection,
    select: str,
    conditions: Conditions,
    query: Page,
    render: Callable[[Row], Json],
    *,
    order: str = "desc",
) -> Json:
    conditions = conditions | query.conditions()
    if query.page:
        last = int(decode_cursor(query.page, lambda key: 0 <= int(key) < 2**62))
        # SQLite seeks by one bound a side, so the cursor must replace a looser filter.
        if order == "desc":
            conditions["created <= ?"] = _tightest(conditions, "<", min, last - 1)
        else:
            conditions["created >= ?"] = _tightest(conditions, ">", max, last + 1)
    applied = {sql: value for sql, value in conditions.items() if value is not None}
    rows = db.execute(
        f"{select} WHERE {' AND '.join(applied)} ORDER BY created {order} LIMIT ?",
        (*applied.values(), query.limit + 1),
    ).fetchall()
    shown = rows[: query.limit]
    cursor = encode_cursor(str(shown[-1]["created"])) if len(rows) > len(shown) else None
    return {"data": [render(row) for row in shown], "next_page": cursor}


def _tightest(conditions: Conditions, side: str, pick: Callable[..., int], bound: int) -> int:
    """Take this side's filters out of `conditions`, and give one inclusive bound for them all."""
    if (inclusive := conditions.pop(f"created {side}= ?", None)) is not None:
        bound = pick(bound, inclusive)
    if (exclusive := conditions.pop(f"created {side} ?", None)) is not None:
        bound = pick(bound, exclusive + (1 if side == ">" else -1))
    return bound
