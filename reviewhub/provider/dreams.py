"""Dreams: jobs that read a store and some sessions, and write a reorganised copy of the store."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from anthropic import Anthropic
from anthropic.resources import beta

from reviewhub.provider.replies import BrokenReply, identified, moment, optional, required
from reviewhub.provider.sessions import CLOCK_SKEW
from reviewhub.provider.shapes import DreamInfo, Json
from reviewhub.provider.wire import PAGE_SIZE, given, pages, read, write

STATUSES = ("pending", "running", "completed", "failed", "canceled")
TOKEN_COUNTS = (
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)


class Dreams:
    def __init__(self, sdk: Anthropic) -> None:
        self._api = beta.Dreams(sdk).with_raw_response

    def create(
        self, *, store_id: str, session_ids: Sequence[str], model: str, instructions: str
    ) -> DreamInfo:
        """Always into a new store. It takes no token, so nothing can prove a lost one ours."""
        return write(
            lambda: self._api.create(
                inputs=[
                    {"type": "memory_store", "memory_store_id": store_id},
                    {"type": "sessions", "session_ids": [*session_ids]},
                ],
                model=model,
                instructions=given(instructions or None),
                output_behavior={"type": "create_new"},
            ),
            _dream,
        )

    def list(self, since: datetime) -> Iterator[DreamInfo]:
        """Archived ones included. `since` is by our clock."""
        request = partial(
            self._api.list, created_at_gt=since - CLOCK_SKEW, include_archived=True, limit=PAGE_SIZE
        )
        return pages(request, _dream)

    def retrieve(self, dream_id: str) -> DreamInfo:
        return read(lambda: self._api.retrieve(dream_id), _dream)

    def cancel(self, dream_id: str) -> DreamInfo:
        """Safe to repeat. Refused once the dream has completed or failed."""
        return write(lambda: self._api.cancel(dream_id), _dream)

    def archive(self, dream_id: str) -> DreamInfo:
        """A dream cannot be deleted. Refused until it has ended."""
        return write(lambda: self._api.archive(dream_id), _dream)


def _entry(entries: list[Any], kind: str) -> Json | None:
    return next((each for each in entries if required(each, "type", str) == kind), None)


def _dream(reply: Any) -> DreamInfo:
    dream = identified(reply, "dream")
    if dream.get("status") not in STATUSES:
        raise BrokenReply("has no valid status")
    inputs, usage = required(dream, "inputs", list), required(dream, "usage", dict)
    output = _entry(required(dream, "outputs", list), "memory_store")
    error = optional(dream, "error", dict)
    return DreamInfo(
        id=dream["id"],
        status=dream["status"],
        created_at=moment(dream, "created_at"),
        input_id=required(_entry(inputs, "memory_store"), "memory_store_id", str),
        session_ids=required(_entry(inputs, "sessions"), "session_ids", list),
        creates_new=required(dream, "output_behavior", dict).get("type") == "create_new",
        output_id=required(output, "memory_store_id", str) if output else "",
        session_id=optional(dream, "session_id", str) or "",
        usage={name: required(usage, name, int) for name in TOKEN_COUNTS},
        error=f"{required(error, 'type', str)}: {required(error, 'message', str)}" if error else "",
    )
