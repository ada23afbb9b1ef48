"""Open holds, and what can clear each."""

from typing import assert_never

from django.db import models
from django.db.models import QuerySet

from reviewhub.models import Entry, Hold, Operation, Revision, Send
from reviewhub.queries.access import Right, scope_ids
from reviewhub.queries.actors import User


class Remedy(models.TextChoices):
    RETRY = "retry", "Try again"
    REWRITE = "rewrite", "Write the approved bytes"
    MERGE = "merge", "Propose the merged claim"
    REJECT_UPDATE = "reject_update", "Reject the update and restore the base"
    DELETE_FOREIGN = "delete_foreign", "Delete that memory"
    REPLACE_STORE = "replace_store", "Write its records to another store"
    QUARANTINE = "quarantine", "Quarantine the file and freeze a new snapshot"
    SEND_WITHOUT = "send_without", "Send without these records"
    CANCEL_RUN = "cancel_run", "Cancel the delivery"
    GIVE_UP = "give_up", "Stop trying"
    ACKNOWLEDGE = "acknowledge", "Acknowledge and discard this answer"

    @property
    def right(self) -> Right:
        match self:
            case (
                Remedy.REWRITE
                | Remedy.MERGE
                | Remedy.REJECT_UPDATE
                | Remedy.DELETE_FOREIGN
                | Remedy.REPLACE_STORE
                | Remedy.QUARANTINE
                | Remedy.GIVE_UP
            ):
                return Right.OWN
            case Remedy.SEND_WITHOUT:
                return Right.REVIEW
            case Remedy.RETRY | Remedy.CANCEL_RUN | Remedy.ACKNOWLEDGE:
                return Right.OPERATE
            case _:
                assert_never(self)


def open_holds(user: User) -> QuerySet[Hold]:
    return Hold.objects.filter(cleared_at=None, scope__in=scope_ids(user))


def set_up_hold(scope_id: str) -> Hold | None:
    """While there is one, nothing that the scope lacks will be made."""
    holds = Hold.objects.filter(scope=scope_id, cleared_at=None)
    return holds.filter(operation__kind=Operation.Kind.PROVISION).first()


def _is_errand(operation: Operation) -> bool:
    """Nothing waits for it, and an erasure does not rely on it."""
    if operation.kind == Operation.Kind.CHECK_DRIFT:
        return "foreign" in operation.plan
    if operation.kind == Operation.Kind.INBOX:
        return "read" in operation.plan
    return operation.kind in (Operation.Kind.DISCARD_SESSION, Operation.Kind.INTERRUPT)


def _ways_around(update: Revision | None) -> list[Remedy]:
    if update is None or update.record.head_id != update.id:
        return []
    # Superseding is final, so going back would leave neither its claim nor the other record's.
    if update.proposal.supersedes_id:
        return [Remedy.MERGE]
    # Going back to a base that was disputed or withdrawn would deliver it again.
    revived = Entry.objects.filter(
        record_id=update.record_id,
        action__in=("record.dispute_resolved", "record.reinstated"),
        time__gte=update.accepted_at,
    )
    return [Remedy.MERGE] if revived.exists() else [Remedy.MERGE, Remedy.REJECT_UPDATE]


def remedies_of(hold: Hold) -> list[Remedy]:
    if hold.cleared_at:
        return []
    delivery_id = hold.operation.delivery_id if hold.operation else None
    cancel = [Remedy.CANCEL_RUN] if delivery_id else []
    reason = Hold.Reason(hold.reason)
    match reason:
        case Hold.Reason.STORE_DIFFERS:
            return [Remedy.REWRITE, Remedy.RETRY]
        case Hold.Reason.WRITE_CONFLICT:
            return [Remedy.REWRITE, *_ways_around(hold.revision)]
        case Hold.Reason.FOREIGN_MEMORY:
            return [Remedy.DELETE_FOREIGN, Remedy.RETRY]
        case Hold.Reason.STORE_GONE:
            return [Remedy.RETRY, Remedy.REPLACE_STORE]
        case Hold.Reason.SNAPSHOT_DAMAGED:
            return [Remedy.QUARANTINE]
        case Hold.Reason.GATE_REFUSED:
            # A and B must get the same bytes, so the set is fixed once either send is marked.
            sends = Send.objects.filter(delivery_id=delivery_id, abandoned_at=None)
            others = hold.found["others"] or sends.filter(delivery__joint__isnull=False).exists()
            may_shrink = others and not sends.exclude(marked_at=None).exists()
            return [*([Remedy.SEND_WITHOUT] if may_shrink else []), Remedy.RETRY, *cancel]
        case Hold.Reason.ALARM:
            return [Remedy.ACKNOWLEDGE]
        case (
            Hold.Reason.PROVIDER_REFUSED
            | Hold.Reason.OUTCOME_UNKNOWN
            | Hold.Reason.NOT_ISOLATED
            | Hold.Reason.LIMIT_REACHED
            | Hold.Reason.WORKER_FAILED
        ):
            errand = hold.operation and _is_errand(hold.operation)
            return [Remedy.RETRY, *([Remedy.GIVE_UP] if errand else cancel)]
        case _:
            assert_never(reason)
