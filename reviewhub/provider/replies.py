"""Strict reading of raw replies. The SDK's own models turn a missing key into None."""

from datetime import datetime
from typing import Any, TypeVar

from reviewhub.provider.shapes import Json

T = TypeVar("T")


class BrokenReply(Exception):
    """Its text names what is wrong and quotes nothing from the reply."""


def required(reply: object, key: str, kind: type[T]) -> T:
    value = reply.get(key) if isinstance(reply, dict) else None
    if not isinstance(value, kind):
        raise BrokenReply(f"has no valid {key}")
    return value


def optional(reply: Json, key: str, kind: type[T]) -> T | None:
    return None if reply.get(key) is None else required(reply, key, kind)


def identified(reply: Any, kind: str | None = None) -> Json:
    """The reply itself, once it is known to be an object with an ID and the expected type."""
    if not required(reply, "id", str):
        raise BrokenReply("has an empty id")
    if kind not in (required(reply, "type", str), None):
        raise BrokenReply(f"is not of type {kind}")
    return dict(reply)


def moment(reply: Json, key: str) -> datetime:
    try:
        value = datetime.fromisoformat(required(reply, key, str))
    except ValueError:
        raise BrokenReply(f"has no valid {key}") from None
    if value.tzinfo is None:
        raise BrokenReply(f"has no time zone in {key}")
    return value


def content_of(reply: Json) -> bytes | None:
    text = optional(reply, "content", str)
    try:
        return None if text is None else text.encode()
    except UnicodeEncodeError:
        raise BrokenReply("has no valid content") from None
