"""Memories in a reviewed store that are no record's."""

from contextlib import suppress
from typing import TYPE_CHECKING

from reviewhub.actions.drift import begin_foreign_delete, note_foreign_gone
from reviewhub.actions.operations import Stop
from reviewhub.jobs.readback import retrieve_or_none
from reviewhub.models import Hold, Operation, Store
from reviewhub.provider.errors import NotFound, PreconditionFailed
from reviewhub.provider.shapes import Memory

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider

ADDED = "A memory was added to the store from outside ReviewHub."


def foreign_memory(sentence: str, store: Store, memory: Memory) -> Stop:
    """Its text stays at the provider: it belongs to no record whose erasure would remove a copy."""
    found = {
        "store": store.id,
        "memory_id": memory.id,
        "version_id": memory.version_id,
        "path": memory.path,
    }
    return Stop(Hold.Reason.FOREIGN_MEMORY, sentence, found, not_applied=True)


def delete_foreign(provider: "Provider", operation: Operation) -> Stop | None:
    """Deletes only the version that an owner was shown. A stop means that it is still there."""
    shown = operation.plan["foreign"]
    store = Store.objects.get(id=shown["store"])
    live = retrieve_or_none(provider, store.provider_id, shown["memory_id"])
    if live and live.version_id == shown["version_id"] and begin_foreign_delete(operation):
        with suppress(NotFound, PreconditionFailed):
            provider.memories.delete(store.provider_id, live.id, live.sha256)
        live = retrieve_or_none(provider, store.provider_id, live.id)
    if live:
        return foreign_memory(ADDED, store, live)
    note_foreign_gone(operation)
    return None
