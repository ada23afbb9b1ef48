"""A fully signed revision becomes its record's head, and is queued to be stored."""

from collections.abc import Sequence

from django.db.models import OuterRef

from reviewhub.actions.change import Change
from reviewhub.actions.operations import add_operations
from reviewhub.models import Operation, Proposal, Record, Revision
from reviewhub.queries.actors import User


def accept_signed(change: Change, user: User, revisions: Sequence[Revision]) -> None:
    """Called with the revisions to which `user` has just given the last signature needed."""
    signed = Revision.objects.filter(id__in=[each.id for each in revisions])
    signed.update(accepted_at=change.now)
    Record.objects.filter(id__in=[each.record_id for each in revisions]).update(
        head=signed.filter(record=OuterRef("id")).values("id")
    )
    Proposal.objects.filter(id__in=[each.proposal_id for each in revisions]).update(
        state=Proposal.State.APPROVED, decided_by=user.person, decided_at=change.now
    )
    for revision in revisions:
        revision.accepted_at = change.now
        change.log("revision.accepted", revision.id, record_id=revision.record_id)
        if superseded := revision.proposal.supersedes_id:
            Record.objects.filter(id=superseded).update(superseded_by=revision.record_id)
            change.log(
                "record.superseded", superseded, record_id=superseded, related=[revision.record_id]
            )
    add_operations(
        change,
        [
            Operation(kind=Operation.Kind.WRITE, record_id=each.record_id, revision=each)
            for each in revisions
        ],
    )
