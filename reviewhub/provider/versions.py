"""The history of a store's memories."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any

from anthropic import Anthropic
from anthropic.resources import beta

from reviewhub.provider.replies import (
    BrokenReply,
    content_of,
    identified,
    moment,
    optional,
    required,
)
from reviewhub.provider.shapes import Json, MemoryVersion
from reviewhub.provider.wire import FULL_PAGE_SIZE, PAGE_SIZE, given, pages, read, write

ACTOR_ID_KEYS = ("api_key_id", "session_id", "user_id", "service_account_id")


class Versions:
    def __init__(self, sdk: Anthropic) -> None:
        self._api = beta.MemoryStores(sdk).memory_versions.with_raw_response

    def list(
        self,
        store_id: str,
        *,
        memory_id: str | None = None,
        operation: str | None = None,
        since: datetime | None = None,
        full: bool = False,
    ) -> Iterator[MemoryVersion]:
        """Newest first. `since` is compared with the provider's clock; `full` adds content."""
        filters: Json = {
            "memory_id": given(memory_id),
            "operation": given(operation),
            "created_at_gte": given(since),
            "view": "full" if full else "basic",
            "limit": FULL_PAGE_SIZE if full else PAGE_SIZE,
        }
        return pages(partial(self._api.list, store_id, **filters), partial(_version, full=full))

    def retrieve(self, store_id: str, version_id: str) -> MemoryVersion:
        return read(
            lambda: self._api.retrieve(version_id, memory_store_id=store_id, view="full"),
            partial(_version, full=True),
        )

    def redact(self, store_id: str, version_id: str) -> MemoryVersion:
        return write(lambda: self._api.redact(version_id, memory_store_id=store_id), _version)


def _version(reply: Any, full: bool = False) -> MemoryVersion:
    raw = identified(reply, "memory_version")
    version = MemoryVersion(
        id=raw["id"],
        memory_id=required(raw, "memory_id", str),
        store_id=required(raw, "memory_store_id", str),
        operation=required(raw, "operation", str),
        path=optional(raw, "path", str),
        sha256=optional(raw, "content_sha256", str),
        content=content_of(raw),
        created_at=moment(raw, "created_at"),
        created_by=_actor(optional(raw, "created_by", dict)),
        redacted=optional(raw, "redacted_at", str) is not None,
    )
    has_text = not version.redacted and version.operation != "deleted"
    if has_text and None in (version.path, version.sha256):
        raise BrokenReply("has no path or no hash")
    if has_text and full and version.content is None:
        raise BrokenReply("has no content")
    return version


def _actor(actor: Json | None) -> str:
    if actor is None:
        return ""
    ids = [optional(actor, key, str) for key in ACTOR_ID_KEYS]
    return ":".join([required(actor, "type", str), *filter(None, ids)])
