"""Withdrawing records, a source or a scope. The gate reads the one row that changes first."""

from collections.abc import Collection, Sequence

from django.db.models import QuerySet

from reviewhub.actions.change import CHUNK, Change, scope_change
from reviewhub.actions.inputs import MAX_REASON_CHARS, check_text
from reviewhub.actions.operations import (
    UNFINISHED,
    Later,
    Stop,
    add_operation,
    add_operations,
    clear_holds,
    finish,
    leased_change,
    settle,
    still_leased,
)
from reviewhub.actions.proposal_rows import close_proposals
from reviewhub.actions.removal_log import require_logged
from reviewhub.models import Hold, Operation, Proposal, Record, Scope, Source
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import SYSTEM, Actor, User
from reviewhub.queries.refusals import NotVisible, Refusal
from reviewhub.queries.removal import Target

WHY_CLOSED = "Its record, source or scope was withdrawn."


def _check_reason(reason: str) -> None:
    if reason:
        check_text(reason, field="reason", limit=MAX_REASON_CHARS)


def withdraw_records(
    actor: Actor, *, scope_id: str, record_ids: Collection[str], reason: str = ""
) -> None:
    """Withdrawing a record again changes nothing."""
    _check_reason(reason)
    ids = sorted(set(record_ids))
    find(actor, Scope.objects.all(), scope_id, Right.WITHDRAW)
    if not ids:
        raise Refusal("Tick at least one record.")
    chunks = [ids[first : first + CHUNK] for first in range(0, len(ids), CHUNK)]
    for chunk in chunks:
        scopes = Record.objects.filter(id__in=chunk).values_list("scope", flat=True)
        if list(scopes) != [scope_id] * len(chunk):
            raise NotVisible
    for chunk in chunks:
        with scope_change(actor, scope_id, Right.WITHDRAW) as change:
            withdraw_in(change, Record.objects.filter(id__in=chunk), reason=reason)
    require_logged()


def withdraw_source(actor: Actor, *, source_id: str, reason: str = "") -> None:
    _check_reason(reason)
    source, _ = find(actor, Source.objects.all(), source_id, Right.WITHDRAW)
    with scope_change(actor, source.scope_id, Right.WITHDRAW) as change:
        withdraw_whole(change, Source, source_id, reason)
    require_logged()


def withdraw_scope(actor: Actor, *, scope_id: str, reason: str = "") -> None:
    _check_reason(reason)
    with scope_change(actor, scope_id, Right.WITHDRAW) as change:
        withdraw_whole(change, Scope, scope_id, reason)
    require_logged()


def withdraw_whole(
    change: Change, model: type[Source | Scope], row_id: str, reason: str = ""
) -> None:
    if mark_withdrawn(change, model, row_id, reason):
        plan = {"source": row_id} if model is Source else {}
        add_operation(change, Operation.Kind.WITHDRAW, plan=plan)


def mark_withdrawn(
    change: Change, model: type[Source | Scope], row_id: str, reason: str = ""
) -> bool:
    marked = model.objects.filter(id=row_id, withdrawn_at=None).update(withdrawn_at=change.now)
    if marked:
        change.log(f"{model.__name__.lower()}.withdrawn", row_id, reason=reason)
    return bool(marked)


def fan_out(operation: Operation) -> bool:
    """Withdraws the next chunk of a withdrawn source or scope. False once nothing is left."""
    with leased_change(operation) as change:
        records, proposals = change.scope.records.all(), change.scope.proposals.all()
        if source_id := operation.plan.get("source"):
            records = records.filter(head__source_revision__source=source_id)
            proposals = proposals.filter(source_revision__source=source_id)
        rest = records.filter(id__gt=operation.plan.get("after", "")).order_by("id")
        if ids := list(rest.values_list("id", flat=True)[:CHUNK]):
            cause = source_id or change.scope_id
            withdraw_in(change, Record.objects.filter(id__in=ids), cause=[cause])
            operation.plan["after"] = ids[-1]
            operation.save(update_fields=["plan"])
            return True
        if still_open := list(proposals.filter(decided_at=None)[:CHUNK]):
            close_proposals(change, still_open, WHY_CLOSED)
            return True
        finish(change, [operation])
        return False


def withdraw_in(
    change: Change, records: QuerySet[Record], *, reason: str = "", cause: Sequence[str] = ()
) -> None:
    ids = mark_records_withdrawn(change, records, reason=reason, cause=cause)
    stop_work_on(change, ids)
    placed = Record.objects.filter(id__in=ids).exclude(store=None).values_list("id", flat=True)
    add_operations(
        change, [Operation(kind=Operation.Kind.DELETE_MEMORY, record_id=each) for each in placed]
    )


def mark_records_withdrawn(
    change: Change, records: QuerySet[Record], *, reason: str = "", cause: Sequence[str] = ()
) -> list[str]:
    ids = sorted(records.filter(withdrawn_at=None).values_list("id", flat=True))
    Record.objects.filter(id__in=ids).update(withdrawn_at=change.now)
    for record_id in ids:
        change.log("record.withdrawn", record_id, record_id=record_id, related=cause, reason=reason)
    return ids


def stop_work_on(change: Change, record_ids: Sequence[str]) -> None:
    """Runs are left to the gate, which refuses them and says why."""
    still_open = Proposal.objects.filter(record_key__in=record_ids, decided_at=None)
    close_proposals(change, list(still_open), WHY_CLOSED)
    unfinished = Operation.objects.filter(record__in=record_ids, state__in=UNFINISHED)
    finish(change, list(unfinished), Operation.State.CANCELLED)
    clear_holds(change, Hold.objects.filter(target_id__in=record_ids), "withdrawn")


def interrupt_sessions(user: User, target: Target) -> None:
    with scope_change(user, target.scope_id, Right.OWN) as change:
        asked = target.unfinished_work().exclude(send=None).values("send")
        sends = list(target.running().exclude(id__in=asked).only("delivery"))
        add_operations(
            change, [Operation(kind=Operation.Kind.INTERRUPT, send=send) for send in sends]
        )
        for send in sends:
            change.log("session.interrupt_requested", send.id, related=[send.delivery_id])


def settle_deletions(outcomes: Sequence[tuple[Operation, Later | Stop | None]]) -> None:
    """None means that a read has shown the record's memory to be gone."""
    with scope_change(SYSTEM, outcomes[0][0].scope_id, None) as change:
        current = {each.id for each in still_leased([operation for operation, _ in outcomes])}
        done = []
        for operation, outcome in outcomes:
            if operation.id in current and outcome:
                settle(change, operation, outcome)
            elif operation.id in current:
                done.append(operation)
        records = Record.objects.filter(id__in=[each.record_id for each in done])
        for record_id, store_id in records.exclude(store=None).values_list("id", "store"):
            change.log("record.memory_deleted", record_id, record_id=record_id, related=[store_id])
        records.update(store=None, memory_id="")
        finish(change, done)
