"""An owner's ways out of a write conflict, besides writing the approved bytes."""

from reviewhub.actions.change import Change
from reviewhub.actions.indexing import restore_head
from reviewhub.actions.operations import finish
from reviewhub.actions.proposal_rows import close_proposals
from reviewhub.actions.updates import save_update
from reviewhub.models import Hold, Operation, Proposal, Record, Revision
from reviewhub.queries.candidates import reviewable

REJECTED = "Rejected by an owner after a write conflict."


def merge(change: Change, held: Hold, proposal: Proposal) -> None:
    """The hold stays until the merge is stored, so its other remedies outlive a rejection."""
    save_update(change, proposal)
    operation, held.operation = held.operation, None
    held.found["merge"] = {
        "proposal": proposal.id,
        "memory_id": held.found.get("memory_id"),
        "version_id": held.found.get("version_id"),
    }
    held.save(update_fields=["operation", "found"])
    finish(change, [operation] if operation else [], Operation.State.CANCELLED)


def reject_update(change: Change, held: Hold, update: Revision) -> Revision:
    """Makes the update's base the head again, and returns it."""
    base, record_id = update.replaces, update.record_id
    assert base is not None  # noqa: S101 - only an update can conflict
    finish(change, [held.operation] if held.operation else [], Operation.State.CANCELLED)
    Record.objects.filter(id=record_id).update(head=base)
    restore_head(change, base.proposal)
    # No longer accepted, so the base may have another successor.
    Revision.objects.filter(id=update.id).update(accepted_at=None)
    Proposal.objects.filter(id=update.proposal_id).update(
        state=Proposal.State.REJECTED,
        decided_by=change.actor.id,
        decided_at=change.now,
        reason=REJECTED,
    )
    change.log("proposal.rejected", update.proposal_id, record_id=record_id, reason=REJECTED)
    built_on_it = list(reviewable().filter(replaces=update, decided_at=None))
    close_proposals(change, built_on_it, "The update that it builds on was rejected.")
    change.log("revision.reverted", base.id, record_id=record_id, related=[update.id])
    return base
