"""Dreams: asking for one, recording what the provider says of it, and settling a lost start."""

from collections.abc import Collection

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.inbox import require_open, set_paused
from reviewhub.actions.inbox_sessions import check_instructions, require_allowed_model
from reviewhub.actions.operations import (
    Stop,
    add_operations,
    clear_holds,
    finish,
    hold,
    leased_change,
    note_request_settled,
    resume,
)
from reviewhub.actions.storable import for_database
from reviewhub.actions.stores import register_inbox
from reviewhub.models import Hold, Operation, Store
from reviewhub.models.inbox import Dream
from reviewhub.provider.shapes import DreamInfo
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.deliveries import spent_this_month
from reviewhub.queries.inbox import (
    DREAMING,
    MAX_DREAM_SESSIONS,
    inbox_stores,
    known_sessions,
    usable_inboxes,
)
from reviewhub.queries.refusals import Refusal, Stale

LOST = (
    "The reply to the start of a dream was lost. It may be running, with no spending cap. "
    "Open the dream from the scope's Stores tab to find it or give it up."
)


def start_dream(
    user: User, *, store_id: str, session_ids: Collection[str], model: str, instructions: str = ""
) -> Dream:
    store, _ = find(user, inbox_stores(), store_id, Right.OWN)
    check_instructions(instructions)
    chosen = sorted(set(session_ids))
    if not 1 <= len(chosen) <= MAX_DREAM_SESSIONS:
        raise Refusal(f"Choose from 1 to {MAX_DREAM_SESSIONS} sessions.", field="session_ids")
    with scope_change(user, store.scope_id, Right.OWN) as change:
        require_open(change)
        if not usable_inboxes(change.scope).filter(id=store.id).exists():
            raise Refusal("This store is archived, unfinished or in an earlier workspace.")
        if store.dreams.filter(ended_at=None).exists():
            raise Refusal("Another dream of this store has not ended.")
        if not known_sessions(change.scope).keys() >= set(chosen):
            raise Refusal("A dream may read only this scope's sessions.", field="session_ids")
        require_allowed_model(change, model, "model")
        if spent_this_month(store.scope_id, change.now) >= change.scope.monthly_cap_cents:
            raise Refusal("The scope has reached its monthly cap. An owner can raise it.")
        operation = Operation(kind=Operation.Kind.INBOX)
        dream = Dream(
            scope=change.scope,
            operation=operation,
            input=store,
            started_by=user.id,
            started_at=change.now,
            model=model,
            session_ids=chosen,
            instructions=instructions,
        )
        operation.plan = {"dream": dream.id}
        add_operations(change, [operation])
        dream.save()
        change.log(
            "dream.requested",
            dream.id,
            related=[store.id],
            outcome="pending",
            model=model,
            sessions=chosen,
        )
    return dream


def cancel_dream(user: User, *, dream_id: str) -> None:
    dream, _ = find(user, Dream.objects.all(), dream_id, Right.OPERATE)
    with scope_change(user, dream.scope_id, Right.OPERATE) as change:
        if not Dream.objects.filter(id=dream.id, ended_at=None).update(cancel_asked_at=change.now):
            raise Stale("The dream has already ended.")
        change.log("dream.cancel_requested", dream.id)
        if not dream.operation.lease and dream.operation.state == Operation.State.PENDING:
            resume(change, dream.operation)


def could_be(dream: Dream, found: DreamInfo) -> bool:
    """Whether a dream at the provider is like the one whose start was lost, and nobody's yet."""
    return (
        found.creates_new
        and found.input_id == dream.input.provider_id
        and sorted(found.session_ids) == dream.session_ids
        and not Dream.objects.filter(provider_id=found.id).exists()
        and not Store.objects.filter(provider_id=found.output_id).exists()
    )


def settle_lost_dream(user: User, *, dream_id: str, found: DreamInfo | None) -> None:
    """Follows the dream that the person recognised, or with none, gives it up."""
    dream, _ = find(user, Dream.objects.all(), dream_id, Right.OWN)
    with scope_change(user, dream.scope_id, Right.OWN) as change:
        dream.refresh_from_db()
        operation = dream.operation
        if dream.status != Dream.Status.UNKNOWN:
            raise Stale("This has already been settled.")
        if found is None:
            dream.status, dream.ended_at = Dream.Status.ABANDONED, change.now
            dream.save()
            change.log("dream.abandoned", dream.id)
            finish(change, [operation], Operation.State.CANCELLED)
            return
        if not could_be(dream, found):
            raise Refusal("That is not the dream that was asked for.")
        record_dream(change, dream, found)
        clear_holds(change, operation.holds.all(), "found")
        operation.unsure_since, operation.lease = None, ""
        resume(change, operation)


def record_dream(change: Change, dream: Dream, found: DreamInfo) -> None:
    dream.refresh_from_db()
    if dream.ended_at:
        return
    if not dream.provider_id:
        change.log("dream.started", dream.id, dream=found.id)
    dream.provider_id, dream.instructions, dream.status = found.id, "", found.status
    dream.session_id, dream.usage = found.session_id, found.usage
    dream.problem = for_database(found.error)
    if found.output_id and dream.output is None:
        # Paused, because it is whole only once the dream has completed.
        dream.output = register_inbox(
            change, dream.input.workspace_id, found.output_id, paused=True
        )
    if found.status not in DREAMING:
        dream.ended_at = change.now
        change.log("dream.ended", dream.id, status=found.status, usage=found.usage)
    dream.save()
    if dream.output_id and found.status == Dream.Status.COMPLETED:
        set_paused(change, dream.output_id, paused=False)


def note_dream(operation: Operation, dream: Dream, found: DreamInfo) -> None:
    with leased_change(operation) as change:
        record_dream(change, dream, found)
        note_request_settled(operation)
        if dream.ended_at:
            finish(change, [operation])


def note_dream_lost(operation: Operation, dream: Dream) -> None:
    with leased_change(operation) as change:
        Dream.objects.filter(id=dream.id).update(status=Dream.Status.UNKNOWN, instructions="")
        hold(change, operation, Stop(Hold.Reason.OUTCOME_UNKNOWN, LOST))


def end_dream(operation: Operation, dream: Dream, status: Dream.Status, problem: str = "") -> None:
    """For a dream that the provider does not have."""
    with leased_change(operation) as change:
        Dream.objects.filter(id=dream.id).update(
            status=status, problem=for_database(problem), instructions="", ended_at=change.now
        )
        change.log("dream.ended", dream.id, status=status.value)
        finish(change, [operation])
