"""Checkpoints and Merkle proofs, from the hashes stored with each entry."""

from base64 import b64encode
from collections.abc import Collection, Iterable
from typing import Any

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
from reviewhub.queries.keys import signing_key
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
    key = signing_key()
    # Read before the head, which only grows.
    last, head = latest_checkpoint(), JournalHead.objects.get()
    try:
        now = Checkpoint(head.origin, head.size, Frontier(head.size, head.peaks).root())
        if last:
            old = open_checkpoint(last.note, keys().public_keys)
            proof = consistency(old.size, now.size)
            verify_consistency(old.size, now.size, proof, old.root, now.root)
    except (InvalidProof, InvalidCheckpoint):
        raise Inconsistent(
            "The journal does not extend its last checkpoint, so no new one is signed. "
            "Run `reviewhub audit`."
        ) from None
    return now, sign_checkpoint(now, key)


def checkpoint_document(since: int | None) -> dict[str, Any]:
    """As JSON. With `since`, it proves that the log extends the one of that size."""
    checkpoint, note = current_checkpoint()
    if since is not None and not 0 < since <= checkpoint.size:
        raise Refusal(
            f"`since` must be a size from 1 to {checkpoint.size}, the journal's own.", field="since"
        )
    proof = consistency(since, checkpoint.size) if since else []
    return {
        "origin": checkpoint.origin,
        "size": checkpoint.size,
        "root": b64encode(checkpoint.root).decode(),
        "note": note,
        "consistency": [b64encode(node).decode() for node in proof],
    }


def inclusion_proofs(indexes: Iterable[int], size: int) -> dict[int, list[bytes]]:
    return inclusion_proofs_of(indexes, size, stored_nodes)


def consistency(old: int, new: int) -> list[bytes]:
    return consistency_proof(old, new, stored_nodes)
