"""Reads what a store holds, to decide whether a write is needed and safe."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from reviewhub.actions.operations import Later, Stop
from reviewhub.actions.writes import Write
from reviewhub.formats.record import RECORDS_PREFIX
from reviewhub.jobs.connections import each
from reviewhub.jobs.outcomes import before_repeating
from reviewhub.jobs.readback import retrieve_or_none, store_differs
from reviewhub.models import Hold, Operation
from reviewhub.provider.errors import ProviderError
from reviewhub.provider.shapes import Memory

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
    return bool(write.record.store_id and (operation.unsure_since or operation.plan))


def inspect(
    provider: "Provider", listings: Listings, write: Write
) -> Request | ReadBack | Later | Stop:
    record = write.record
    if record.store_id is None:
        return Request()
    store_id = write.store.provider_id
    live = retrieve_or_none(provider, store_id, record.memory_id) if record.memory_id else None
    if live is None and may_exist(write) and (listed := listings.memory_id(write)):
        live = retrieve_or_none(provider, store_id, listed)
    if live is None:
        return _when_absent(provider, write)
    if live.content == write.revision.content and live.path == write.path:
        return ReadBack(live.id)
    if not _may_replace(write, live):
        return store_differs("The store holds something other than what was approved.", live)
    return before_repeating(write.operation) or Request(live)


def not_visible(operation: Operation) -> Later | Stop:
    if operation.failures < MAX_UNSEEN:
        return Later("The store does not show the write yet.")
    return Stop(Hold.Reason.OUTCOME_UNKNOWN, "The store took the write but never showed it.")


def _may_replace(write: Write, live: Memory) -> bool:
    """The precondition covers content alone, so the path and version are compared here."""
    if shown := write.operation.plan.get("overwrite"):
        return (live.id, live.version_id) == (shown["memory_id"], shown["version_id"])
    base = write.revision.replaces
    found = (live.sha256, live.version_id, live.path)
    return base is not None and found == (base.sha256, base.version_id, write.path)


def _when_absent(provider: "Provider", write: Write) -> Request | Later | Stop:
    operation = write.operation
    if write.record.memory_id and "overwrite" not in operation.plan:
        return store_differs("The memory has been deleted from the store.", None)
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
                    return store_differs("The memory has been moved from its path.", moved)
                return Request(moved)
    return Request()
