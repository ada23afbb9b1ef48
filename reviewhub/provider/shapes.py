"""What the adapter returns for stores, memories and versions."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

Json = dict[str, Any]

# The metadata key by which something is found again if the reply to its create is lost.
TOKEN_KEY = "reviewhub_token"  # noqa: S105


@dataclass(frozen=True)
class StoreInfo:
    id: str
    name: str
    description: str
    metadata: dict[str, str]
    archived: bool
    created_at: datetime


@dataclass(frozen=True)
class Memory:
    """`sha256` is the provider's claim. Only `retrieve` fills `content`."""

    id: str
    store_id: str
    version_id: str
    path: str
    sha256: str
    content: bytes | None = field(repr=False)


@dataclass(frozen=True)
class MemoryVersion:
    """`created_by` reads like `api_actor:apikey_1`, and is empty if no author was recorded."""

    id: str
    memory_id: str
    store_id: str
    operation: str
    path: str | None
    sha256: str | None
    content: bytes | None = field(repr=False)
    created_at: datetime
    created_by: str
    redacted: bool


@dataclass(frozen=True)
class DreamInfo:
    """`output_id` and `session_id` are empty until the dream has them. `error` may quote text."""

    id: str
    status: str
    created_at: datetime
    input_id: str
    session_ids: list[str]
    creates_new: bool
    output_id: str
    session_id: str
    usage: dict[str, int]
    error: str = field(repr=False)


def budget(cap_cents: int) -> Json:
    """A session's spending cap as the API spells it."""
    return {"type": "limit", "max_list_cost": {"amount": str(cap_cents), "currency": "USD"}}


def object_at(holder: Json, key: str) -> Json:
    """Empty if it is absent, or is not an object."""
    value = holder.get(key)
    return value if isinstance(value, dict) else {}
