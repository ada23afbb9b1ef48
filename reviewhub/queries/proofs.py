"""Checkpoints and Merkle proofs, from the hashes stored with each entry."""

from collections.abc import Collection, Iterable

from reviewhub.formats.checkpoint import (
    Checkpoint,
    InvalidCheckpoint,
    open_checkpoint,
    sign_checkpoint,
)
from reviewhub.formats.merkle import (
    Frontier,
    InvalidProof,
    consistency_proof,
    inclusion_proofs_of,
    verify_consistency,
)
from reviewhub.models import Entry, JournalHead
from reviewhub.models.journal import SignedCheckpoint
from reviewhub.queries.batches import batched
from reviewhub.queries.installation import keys
from reviewhub.queries.refusals import Refusal


class Inconsistent(Refusal):
    pass


def stored_nodes(indexes: Collection[int]) -> dict[int, bytes]:
    found: dict[int, bytes] = {}
    for batch in batched(sorted(indexes)):
        found.update(Entry.objects.filter(index__in=batch).values_list("index", "nodes"))
    return found


def latest_checkpoint() -> SignedCheckpoint | None:
    return SignedCheckpoint.objects.order_by("size").last()


def current_checkpoint() -> tuple[Checkpoint, str]:
    """The log as it is now, and its signed note. Refused unless it extends the last one kept."""
    # Read before the head, which only grows.
    last, head, ring = latest_checkpoint(), JournalHead.objects.get(), keys()
    try:
        now = Checkpoint(head.origin, head.size, Frontier(head.size, head.peaks).root())
        if last:
            old = open_checkpoint(last.note, ring.public_keys)
            proof = consistency(old.size, now.size)
            verify_consistency(old.size, now.size, proof, old.root, now.root)
    except (InvalidProof, InvalidCheckpoint):
        raise Inconsistent(
            "The journal does not extend its last checkpoint, so no new one is signed. "
            "Run `reviewhub audit`."
        ) from None
    return now, sign_checkpoint(now, ring.signing_key)


def inclusion_proofs(indexes: Iterable[int], size: int) -> dict[int, list[bytes]]:
    return inclusion_proofs_of(indexes, size, stored_nodes)


def consistency(old: int, new: int) -> list[bytes]:
    return consistency_proof(old, new, stored_nodes)
