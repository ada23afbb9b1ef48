"""Clearing a hold."""

from typing import assert_never

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.conflicts import merge, reject_update
from reviewhub.actions.deliveries import cancel_unsent, leave_out, others_remain
from reviewhub.actions.inbox import set_paused
from reviewhub.actions.operations import add_operation, clear_holds, finish, joined_scopes, resume
from reviewhub.actions.placement import close_store
from reviewhub.actions.retrievals import delivery_of
from reviewhub.actions.stores import require_no_legal_hold
from reviewhub.actions.updates import draft_update
from reviewhub.models import Delivery, Hold, Operation, Revision
from reviewhub.provider.shapes import Json
from reviewhub.queries.access import find
from reviewhub.queries.actors import User
from reviewhub.queries.holds import Remedy, remedies_of
from reviewhub.queries.installation import files, snapshot_folder
from reviewhub.queries.refusals import Stale
from reviewhub.queries.standing import head_revisions_of
from reviewhub.queries.stores import REMOVED


def apply_remedy(
    user: User, *, hold_id: str, remedy: Remedy, seen: str | None = None, claim: str = ""
) -> None:
    """`seen` is the memory's version on the page, and `claim` the text of a merge."""
    held, _ = find(user, Hold.objects.all(), hold_id, remedy.right)
    merged = None
    if remedy == Remedy.MERGE and held.revision:
        base = held.revision.proposal
        merged = draft_update(held.revision, claim or base.claim, base.kind, base.quote)
    joined = joined_scopes(held.operation)
    with scope_change(user, held.scope_id, remedy.right, beside=joined) as change:
        held, _ = find(user, Hold.objects.all(), hold_id, remedy.right)
        if remedy not in remedies_of(held):
            raise Stale("This hold has been cleared, or that no longer applies to it.")
        if seen is not None and seen != held.found.get("version_id", ""):
            raise Stale("The memory has changed again since you opened this page.")
        if remedy != Remedy.MERGE:
            clear_holds(change, Hold.objects.filter(id=held.id), remedy)
        operation, revision = held.operation, held.revision
        # Only what the owner was shown may be overwritten or deleted.
        shown = {key: held.found.get(key) for key in ("store", "memory_id", "version_id")}
        match remedy:
            case Remedy.RETRY if held.reason == Hold.Reason.FOREIGN_MEMORY:
                _look_at_foreign(change, held, shown | {"version_id": None})
            case Remedy.RETRY:
                _try_again(change, held, {})
            case Remedy.REWRITE:
                _try_again(change, held, {"overwrite": shown})
            case Remedy.MERGE:
                if merged:
                    merge(change, held, merged)
            case Remedy.REJECT_UPDATE:
                if revision:
                    _write_again(
                        change, reject_update(change, held, revision), {"overwrite": shown}
                    )
            case Remedy.DELETE_FOREIGN:
                require_no_legal_hold(change)
                _look_at_foreign(change, held, shown)
            case Remedy.REPLACE_STORE:
                close_store(change, change.scope.stores.get(id=held.found["store"]), deleted=True)
                _try_again(change, held, {})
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
            case Remedy.GIVE_UP:
                if operation:
                    _give_up(change, operation)
            case Remedy.ACKNOWLEDGE:
                finish(change, [operation] if operation else [])
            case _:
                assert_never(remedy)


def _give_up(change: Change, operation: Operation) -> None:
    finish(change, [operation], Operation.State.CANCELLED)
    if store_id := operation.plan.get("read"):
        set_paused(change, store_id, True)


def _look_at_foreign(change: Change, held: Hold, shown: Json) -> None:
    if held.operation:
        _try_again(change, held, {"foreign": shown})
    else:
        add_operation(change, Operation.Kind.CHECK_DRIFT, plan={"foreign": shown})


def _try_again(change: Change, held: Hold, plan: Json) -> None:
    if held.operation:
        # The history up to here is what the person has just looked at.
        held.operation.plan.pop("over", None)
        held.operation.plan |= plan
        resume(change, held.operation)
    elif held.revision:
        _write_again(change, held.revision, plan)


def _write_again(change: Change, revision: Revision, plan: Json) -> None:
    """Clearing an old hold must not bring back bytes that were replaced or withdrawn since."""
    head = head_revisions_of(change.scope.id).filter(id=revision.id).exclude(REMOVED)
    # It is unconfirmed until it reads back right again.
    if head.update(confirmed_at=None):
        add_operation(
            change,
            Operation.Kind.WRITE,
            record_id=revision.record_id,
            revision=revision,
            plan={"recheck": True, **plan},
        )


def _send_without(change: Change, held: Hold, operation: Operation) -> None:
    delivery: Delivery = delivery_of(operation)
    refused = [each["revision"] for each in held.found["refused"]]
    if not others_remain(delivery, refused):
        raise Stale("No record would be left to send. Cancel the delivery instead.")
    leave_out(change, delivery, refused)
    # The other agent's send waits on the same records.
    twins = Hold.objects.filter(operation__delivery=delivery, reason=held.reason, cleared_at=None)
    waiting = [each.operation for each in twins if each.operation]
    clear_holds(change, twins, Remedy.SEND_WITHOUT)
    for each in (operation, *waiting):
        resume(change, each)
