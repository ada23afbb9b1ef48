from typing import Any, TypeVar

from django.db.models import QuerySet

Row = TypeVar("Row")


def rows_after(rows: QuerySet[Any, Row], after: str, *, descending: bool) -> QuerySet[Any, Row]:
    """In ID order, from the one past `after`, or from the start where that is empty."""
    if after:
        rows = rows.filter(id__lt=after) if descending else rows.filter(id__gt=after)
    return rows.order_by("-id" if descending else "id")
