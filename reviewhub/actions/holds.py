"""Clearing a hold."""

from typing import assert_never

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.operations import add_operation, clear_holds, finish, resume
from reviewhub.actions.retrievals import delivery_of
from reviewhub.actions.runs import cancel_unsent
from reviewhub.models import Delivery, Hold, Operation, Revision
from reviewhub.provider.shapes import Json
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.holds import Remedy, remedies_of
from reviewhub.queries.installation import files, snapshot_folder
from reviewhub.queries.refusals import Stale
from reviewhub.queries.standing import Standing, head_revisions_of, with_standing


def apply_remedy(user: User, *, hold_id: str, remedy: Remedy) -> None:
    held, _ = find(user, Hold.objects.all(), hold_id, Right.READ)
    with scope_change(user, held.scope_id, remedy.right) as change:
        held.refresh_from_db()
        if remedy not in remedies_of(held):
            raise Stale("This hold has been cleared, or that no longer applies to it.")
        clear_holds(change, Hold.objects.filter(id=held.id), remedy)
        operation, revision = held.operation, held.revision
        match remedy:
            case Remedy.RETRY:
                _try_again(change, held, {})
            case Remedy.REWRITE:
                # Only what the owner was shown may be overwritten.
                shown = {key: held.found.get(key) for key in ("memory_id", "version_id")}
                _try_again(change, held, {"overwrite": shown})
            case Remedy.QUARANTINE:
                if revision:
                    files().quarantine(snapshot_folder(held.scope_id), revision.sha256)
                _try_again(change, held, {})
            case Remedy.SEND_WITHOUT:
                if operation:
                    _send_without(change, held, operation)
            case Remedy.CANCEL_RUN:
                if operation:
                    cancel_unsent(change, delivery_of(operation))
            case Remedy.ACKNOWLEDGE:
                finish(change, [operation] if operation else [])
            case _:
                assert_never(remedy)


def _try_again(change: Change, held: Hold, plan: Json) -> None:
    if held.operation:
        held.operation.plan |= plan
        resume(change, held.operation)
    elif held.revision and _belongs_in_store(change, held.revision):
        # Found after the write was confirmed: it is unconfirmed until it reads back right again.
        Revision.objects.filter(id=held.revision.id).update(confirmed_at=None)
        add_operation(
            change,
            Operation.Kind.WRITE,
            record_id=held.revision.record_id,
            revision=held.revision,
            plan={"recheck": True, **plan},
        )


def _belongs_in_store(change: Change, revision: Revision) -> bool:
    """Clearing an old hold must not bring back bytes that were replaced or withdrawn since."""
    head = head_revisions_of(change.scope.id).filter(id=revision.id)
    return with_standing(head, change.now).exclude(standing=Standing.WITHDRAWN).exists()


def _send_without(change: Change, held: Hold, operation: Operation) -> None:
    delivery: Delivery = delivery_of(operation)
    refused = [each["revision"] for each in held.found["refused"]]
    delivery.items.filter(revision__in=refused).update(left_out=True)
    if not delivery.items.filter(left_out=False).exists():
        raise Stale("No record would be left to send. Cancel the run instead.")
    change.log("run.reduced", delivery.id, related=refused)
    # The other agent's send waits on the same records.
    twins = Hold.objects.filter(operation__delivery=delivery, reason=held.reason, cleared_at=None)
    waiting = [each.operation for each in twins if each.operation]
    clear_holds(change, twins, Remedy.SEND_WITHOUT)
    for each in (operation, *waiting):
        resume(change, each)
