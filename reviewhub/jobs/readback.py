"""Retrieve, compare and freeze: the same step for a write's read-back and for the gate."""

from typing import TYPE_CHECKING

from reviewhub.actions.operations import Stop
from reviewhub.actions.writes import Frozen
from reviewhub.models import Hold, Revision
from reviewhub.provider.errors import NotFound
from reviewhub.provider.shapes import Memory
from reviewhub.queries.gate import check_retrieved
from reviewhub.queries.installation import files, snapshot_folder
from reviewhub.storage.files import Damaged

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider

SHOWN_BYTES = 102_400


def retrieve_or_none(provider: "Provider", store_id: str, memory_id: str) -> Memory | None:
    try:
        return provider.memories.retrieve(store_id, memory_id)
    except NotFound:
        # Only a store that this key can still reach makes a 404 mean that the memory is gone.
        provider.stores.retrieve(store_id)
        return None


def store_differs(sentence: str, memory: Memory | None) -> Stop:
    found = {}
    if memory:
        found = {
            "memory_id": memory.id,
            "version_id": memory.version_id,
            "path": memory.path,
            "sha256": memory.sha256,
            "text": _shown(memory.content or b""),
        }
    return Stop(Hold.Reason.STORE_DIFFERS, sentence, found)


def snapshot_damaged(damaged: Damaged) -> Stop:
    sentence = "The file at the snapshot's address is not the approved bytes."
    return Stop(Hold.Reason.SNAPSHOT_DAMAGED, sentence, {"text": _shown(damaged.found)})


def _shown(data: bytes) -> str:
    return data[:SHOWN_BYTES].decode(errors="replace")


def difference(
    revision: Revision,
    memory: Memory | None,
    store_id: str,
    memory_id: str,
    *,
    any_version: bool = False,
) -> Stop | None:
    if memory is None:
        return store_differs("The memory has been deleted from the store.", None)
    if problem := check_retrieved(revision, memory, store_id=store_id, memory_id=memory_id):
        return store_differs(problem, memory)
    if not any_version and memory.version_id != revision.version_id:
        return store_differs("The memory was changed, and then changed back.", memory)
    return None


def read_back(
    provider: "Provider",
    revision: Revision,
    store_id: str,
    memory_id: str,
    *,
    any_version: bool = False,
) -> Frozen | Stop:
    """`any_version` is for a write, which has yet to learn its version."""
    memory = retrieve_or_none(provider, store_id, memory_id)
    if stop := difference(revision, memory, store_id, memory_id, any_version=any_version):
        return stop
    assert memory is not None  # noqa: S101 - an absent memory is a difference
    try:
        return Frozen(
            memory, files().freeze(snapshot_folder(revision.scope_id), memory.content or b"")
        )
    except Damaged as damaged:
        return snapshot_damaged(damaged)
