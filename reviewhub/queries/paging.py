"""Pages of rows in ID order, whose cost does not depend on how many rows there are."""

from typing import Any, TypeVar

from django.db import connection
from django.db.models import BooleanField, F, Func, OuterRef, QuerySet, Subquery

Row = TypeVar("Row")


def rows_after(rows: QuerySet[Any, Row], after: str, *, descending: bool) -> QuerySet[Any, Row]:
    """In ID order, from the one past `after`, or from the start where that is empty."""
    if after:
        rows = rows.filter(id__lt=after) if descending else rows.filter(id__gt=after)
    return rows.order_by("-id" if descending else "id")


def first_ids(
    rows: QuerySet[Any], scopes: QuerySet[Any, Any], limit: int, order: str = ""
) -> QuerySet[Any, str]:
    """Of the rows in the `scope_id`s that `scopes` selects. `order` is "id", "-id" or any.

    The rows need an index that has their scope and ends in their ID. No scope is read past the
    limit, which SQLite sees to by itself. PostgreSQL takes all scopes to be of average size, and
    would sort the whole of a large one, or pass every other scope's rows to find a small one's.
    Without an order, `scopes` must not repeat a scope.
    """
    if connection.vendor == "sqlite":
        within = rows.filter(scope__in=scopes).order_by(*filter(None, [order]))
        return within.values_list("id", flat=True)[:limit]
    sign = "-" if order == "-id" else ""
    of_one = rows.filter(_IsScope(F("scope"), OuterRef("scope_id")))
    each = _Each(of_one.order_by(f"{sign}scope_id", f"{sign}id").values("id"), limit=limit)
    ids: QuerySet[Any, str] = scopes.annotate(found=each).values_list("found", flat=True)
    return (ids.distinct().order_by(f"{sign}found") if order else ids)[:limit]


class _IsScope(Func):
    """With `=`, the planner would drop the scope from the order, and could use any index."""

    template, arg_joiner = "%(expressions)s])", " = ANY(ARRAY["
    output_field = BooleanField()


class _Each(Subquery):
    """For a limit that it cannot read, the planner prefers an index that needs no sorting."""

    template = "unnest(ARRAY(%(subquery)s LIMIT (SELECT %(limit)d)))"
