"""Checkpoints and Merkle proofs, from the hashes stored with each entry."""

from collections.abc import Collection, Iterable

from reviewhub.formats.checkpoint import Checkpoint, sign_checkpoint
from reviewhub.formats.merkle import Frontier, consistency_proof, inclusion_proofs_of
from reviewhub.models import Entry, JournalHead
from reviewhub.queries.batches import batched
from reviewhub.queries.installation import keys


def stored_nodes(indexes: Collection[int]) -> dict[int, bytes]:
    found: dict[int, bytes] = {}
    for batch in batched(sorted(indexes)):
        found.update(Entry.objects.filter(index__in=batch).values_list("index", "nodes"))
    return found


def current_checkpoint() -> tuple[Checkpoint, str]:
    """The log as it is now, and its signed note."""
    head = JournalHead.objects.get()
    checkpoint = Checkpoint(head.origin, head.size, Frontier(head.size, head.peaks).root())
    return checkpoint, sign_checkpoint(checkpoint, keys().signing_key)


def inclusion_proofs(indexes: Iterable[int], size: int) -> dict[int, list[bytes]]:
    return inclusion_proofs_of(indexes, size, stored_nodes)


def consistency(old: int, new: int) -> list[bytes]:
    return consistency_proof(old, new, stored_nodes)
