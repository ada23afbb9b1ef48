"""Reads what a store holds, to decide whether a write is needed and safe."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import TYPE_CHECKING

from reviewhub.actions.operations import Later, Stop
from reviewhub.actions.writes import Displaced, Write
from reviewhub.formats.record import RECORDS_PREFIX
from reviewhub.jobs.connections import each
from reviewhub.jobs.outcomes import before_repeating
from reviewhub.jobs.readback import retrieve_or_none, store_differs
from reviewhub.models import Hold, Operation
from reviewhub.provider.errors import NotFound, ProviderError
from reviewhub.provider.shapes import Memory
from reviewhub.queries.stores import state_of

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider

# Reads that lack a write which is known to have happened, before a person is asked.
MAX_UNSEEN = 8


@dataclass(frozen=True)
class Request:
    """Make a request: an update of `live`, or with none, a create."""

    live: Memory | None = None


@dataclass(frozen=True)
class ReadBack:
    memory_id: str


class Listings:
    """Each store's `/records/`, listed once for the whole batch."""

    def __init__(self, provider: "Provider", writes: Sequence[Write]) -> None:
        def listing(store_id: str) -> dict[str, str]:
            return {one.path: one.id for one in provider.memories.list(store_id, RECORDS_PREFIX)}

        store_ids = sorted({write.store.provider_id for write in writes})
        self._by_store = dict(zip(store_ids, each(listing, store_ids), strict=True))

    def memory_id(self, write: Write) -> str:
        listing = self._by_store[write.store.provider_id]
        if isinstance(listing, ProviderError):
            raise listing
        return listing.get(write.path, "")


def may_exist(write: Write) -> bool:
    """Whether an earlier create, or someone else's, may already stand at the path."""
    operation = write.operation
    if write.record.store_id is None or state_of(write.store).deleted_at:
        return False
    return bool(operation.unsure_since or operation.plan)


def differs(write: Write, stop: Stop) -> Stop:
    """What is drift for a record at rest is a conflict for an update."""
    return replace(stop, reason=Hold.Reason.WRITE_CONFLICT) if write.is_update else stop


def inspect(
    provider: "Provider", listings: Listings, write: Write
) -> Request | ReadBack | Displaced | Later | Stop:
    record = write.record
    if record.store_id is None:
        return Request()
    store_id, state = write.store.provider_id, state_of(write.store)
    if state.deleted_at:
        return Displaced.LEFT
    live = retrieve_or_none(provider, store_id, record.memory_id) if record.memory_id else None
    if live is None and may_exist(write) and (listed := listings.memory_id(write)):
        live = retrieve_or_none(provider, store_id, listed)
    if state.closed_at:
        return _leave(provider, write, live)
    if live is None:
        return _when_absent(provider, write)
    if live.content == write.revision.content and live.path == write.path:
        return ReadBack(live.id)
    if not _may_replace(write, live):
        return differs(write, store_differs(_what_happened(write, live), live))
    return before_repeating(write.operation) or Request(live)


def not_visible(operation: Operation) -> Later | Stop:
    if operation.failures < MAX_UNSEEN:
        return Later("The store does not show the write yet.")
    return Stop(Hold.Reason.OUTCOME_UNKNOWN, "The store took the write but never showed it.")


def _leave(provider: "Provider", write: Write, live: Memory | None) -> Displaced | Later:
    """No copy stays behind in an archived store, where a withdrawal would not look for it."""
    if live is None:
        return Displaced.LEFT
    with suppress(NotFound):
        provider.memories.delete(write.store.provider_id, live.id)
    if retrieve_or_none(provider, write.store.provider_id, live.id):
        return Later("The archived store still shows the old memory.")
    return Displaced.LEFT


def _may_replace(write: Write, live: Memory) -> bool:
    """The precondition covers content alone, so the path and version are compared here."""
    if write.shown:
        return (live.id, live.version_id) == (write.shown["memory_id"], write.shown["version_id"])
    return live.path == write.path and any(
        sha256 == live.sha256 and version_id in ("", live.version_id)
        for sha256, version_id in write.bases
    )


def _what_happened(write: Write, live: Memory) -> str:
    if live.path != write.path:
        return "The memory has been moved from its path."
    if write.shown:
        return "The memory has changed again since it was shown."
    if any(sha256 == live.sha256 for sha256, _ in write.bases):
        return "The memory was changed, and then changed back."
    return "The store holds something other than what was approved."


def check_history(provider: "Provider", write: Write, stored: Memory) -> Later | Stop | None:
    """An edit that was undone before the update arrived passes the precondition. This finds it."""
    over = write.operation.plan.get("over")
    if not over and write.is_update:
        over = write.shown["version_id"] if write.shown else write.bases[-1][1]
    if not over or over == stored.version_id:
        return None
    versions = provider.versions.list(stored.store_id, memory_id=stored.id)
    since = list(takewhile(lambda version: version.id != over, versions))
    if all(version.id != stored.version_id for version in since):
        return not_visible(write.operation)
    if all((each.sha256, each.path) == (stored.sha256, stored.path) for each in since):
        return None
    sentence = "The approved bytes are stored, but someone else changed the memory meanwhile."
    return differs(write, store_differs(sentence, stored))


def _when_absent(provider: "Provider", write: Write) -> Request | Later | Stop:
    operation = write.operation
    if write.record.memory_id and not write.shown:
        return differs(write, store_differs("The memory has been deleted from the store.", None))
    if wait := before_repeating(operation):
        return wait
    if operation.unsure_since:
        # Absence from a listing proves nothing, so the version history must agree.
        store_id = write.store.provider_id
        for version in provider.versions.list(store_id, operation="created"):
            if version.path != write.path:
                continue
            if moved := retrieve_or_none(provider, store_id, version.memory_id):
                if moved.path == write.path:
                    return not_visible(operation)
                if not _may_replace(write, moved):
                    return differs(write, store_differs(_what_happened(write, moved), moved))
                return Request(moved)
    return Request()
