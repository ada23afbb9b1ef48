"""The bases of what the API reads and writes, and lists that page by key."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar

from django.db.models import QuerySet
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints
from pydantic.alias_generators import to_camel

from reviewhub.formats.times import parse_time

Item = TypeVar("Item")
Id = Annotated[str, StringConstraints(pattern=r"^[a-z]{3}_[0-9a-f]{24}$")]
Ids = Annotated[list[Id], Field(max_length=1_000)]


def _utc(value: object) -> datetime:
    try:
        return parse_time(str(value))
    except ValueError as error:
        raise ValueError(f"it {error}") from None


Time = Annotated[datetime, BeforeValidator(_utc), Field(examples=["2026-01-31T09:30:00Z"])]


class In(BaseModel):
    """Unknown fields, such as `status` or `reviewerId`, are refused. Actions check the text."""

    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", strict=True)


class Out(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        from_attributes=True,
        json_schema_serialization_defaults_required=True,
    )


class Paging(BaseModel):
    after: Id | None = Field(None, description="The `next` of the page before.")
    limit: int = Field(50, ge=1, le=200)


class Page(Out, Generic[Item]):
    items: list[Item]
    next: str | None


def page_of(rows: QuerySet[Any], paging: Paging, shape: Callable[[Any], Item]) -> dict[str, Any]:
    rest = rows.filter(id__gt=paging.after or "").order_by("id")
    found = list(rest[: paging.limit + 1])
    shown = found[: paging.limit]
    more = len(found) > len(shown)
    return {"items": [*map(shape, shown)], "next": shown[-1].id if more else None}


class RefusedRecord(Out):
    record_id: str
    reason: str
    sentence: str
