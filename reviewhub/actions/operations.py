"""The life of an operation: saved, tried, and then confirmed, put off or held."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from reviewhub.actions.bulk import insert_objects
from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.queueing import enqueue_on_commit
from reviewhub.actions.storable import for_database
from reviewhub.models import Hold, Operation
from reviewhub.queries.actors import SYSTEM
from reviewhub.queries.compiled import Update, compiled, compiled_update
from reviewhub.queries.operations import ready

UNFINISHED = Operation.UNFINISHED
LONGEST_BACKOFF = timedelta(seconds=30)


class LeaseLost(Exception):
    """The operation was cancelled or taken over, so this attempt may commit nothing."""


@dataclass(frozen=True)
class Later:
    """Look again: after `delay`, or with none, after a backoff that grows."""

    note: str = ""
    delay: timedelta | None = None
    # The request certainly was not applied, so the try does not count.
    not_applied: bool = False


@dataclass(frozen=True)
class Stop:
    """Hold the operation for a person."""

    reason: Hold.Reason
    sentence: str
    found: dict[str, Any] = field(default_factory=dict)
    not_applied: bool = False


def add_operations(change: Change, operations: Sequence[Operation]) -> None:
    for operation in operations:
        operation.scope, operation.due_at = change.scope, change.now
    insert_objects(Operation, operations)
    enqueue_on_commit(operations)


def add_operation(change: Change, kind: Operation.Kind, **fields: Any) -> None:
    add_operations(change, [Operation(kind=kind, **fields)])


def still_leased(operations: Sequence[Operation]) -> list[Operation]:
    """Under the scope lock: those for which this attempt is still the current one."""
    current = dict(_leases([each.id for each in operations]))
    return [each for each in operations if current.get(each.id) == each.lease]


@compiled
def _leases(ids: list[str]) -> QuerySet[Operation, tuple[str, str]]:
    leased = Operation.objects.filter(id__in=ids).exclude(lease="")
    return leased.exclude(state=Operation.State.CANCELLED).values_list("id", "lease")


def joined_scopes(operation: Operation | None) -> list[str]:
    """An operation of a work session changes all of the session's scopes at once."""
    return list(operation.plan.get("joined", ())) if operation else []


@contextmanager
def leased_change(operation: Operation) -> Iterator[Change]:
    with scope_change(SYSTEM, operation.scope_id, None, beside=joined_scopes(operation)) as change:
        if not still_leased([operation]):
            raise LeaseLost
        yield change


def begin_request(change: Change, operations: Sequence[Operation]) -> None:
    """Commits that a request is about to leave, so a crash is known to have an unknown outcome."""
    for operation in operations:
        operation.unsure_since, operation.tries = change.now, operation.tries + 1
    for tries in {each.tries for each in operations}:
        _mark_unsure([each.id for each in operations if each.tries == tries], change.now, tries)


@compiled_update
def _mark_unsure(ids: list[str], now: datetime, tries: int) -> Update:
    return Operation.objects.filter(id__in=ids), {"unsure_since": now, "tries": tries}


def note_request_settled(operation: Operation) -> None:
    """For an operation of several requests: this one's outcome is known."""
    operation.unsure_since, operation.tries, operation.failures = None, 0, 0
    operation.save(update_fields=["unsure_since", "tries", "failures"])


def finish(
    change: Change,
    operations: Sequence[Operation],
    state: Operation.State = Operation.State.CONFIRMED,
) -> None:
    ids = [each.id for each in operations]
    _mark_finished(ids, change.now, state=state)
    if record_ids := [each.record_id for each in operations if each.record_id]:
        # Their own messages came while they had to wait their turn.
        enqueue_on_commit(_ready_of(record_ids, change.now))
    if ids and state == Operation.State.CANCELLED:
        clear_holds(change, Hold.objects.filter(operation__in=ids), "cancelled")


@compiled_update
def _mark_finished(ids: list[str], now: datetime, *, state: Operation.State) -> Update:
    # A cancelled attempt may still be running or land late, so what says so is kept.
    over = {} if state == Operation.State.CANCELLED else {"lease": "", "unsure_since": None}
    finished = {"state": state, "note": "", "finished_at": now}
    return Operation.objects.filter(id__in=ids), finished | over


@compiled
def _ready_of(record_ids: list[str], now: datetime) -> QuerySet[Operation]:
    return ready(now).filter(record__in=record_ids)


def put_off(change: Change, operation: Operation, later: Later) -> None:
    if later.delay is None:
        delay = min(settings.FIRST_BACKOFF * 2 ** min(operation.failures, 10), LONGEST_BACKOFF)
        operation.failures += 1
    else:
        delay = later.delay
    operation.due_at, operation.note = change.now + delay, for_database(later.note[:300])
    _release(operation, later)
    enqueue_on_commit([operation], delay)


def hold(change: Change, operation: Operation, stop: Stop) -> None:
    operation.state, operation.note = Operation.State.HELD, ""
    _release(operation, stop)
    open_hold(
        change,
        stop,
        target_id=operation.record_id or operation.id,
        record_id=operation.record_id,
        revision_id=operation.revision_id,
        operation=operation,
    )


def _release(operation: Operation, outcome: Later | Stop) -> None:
    if outcome.not_applied:
        operation.tries = max(operation.tries - 1, 0)
        # An earlier try of unknown outcome may still land, so it is still looked for.
        if not operation.tries:
            operation.unsure_since = None
    operation.lease, operation.swept_at = "", None
    operation.save()


def settle(change: Change, operation: Operation, outcome: Later | Stop) -> None:
    if isinstance(outcome, Later):
        put_off(change, operation, outcome)
    else:
        hold(change, operation, outcome)


def settle_alone(operation: Operation, outcome: Later | Stop) -> None:
    with leased_change(operation) as change:
        settle(change, operation, outcome)


def resume(change: Change, operation: Operation) -> None:
    """A held operation gets a new round of tries. If it was unsure, it still inspects first."""
    operation.state, operation.due_at = Operation.State.PENDING, change.now
    operation.tries = operation.failures = 0
    operation.save()
    enqueue_on_commit([operation])


def open_hold(
    change: Change,
    stop: Stop,
    *,
    target_id: str,
    record_id: str | None,
    revision_id: str | None,
    operation: Operation | None = None,
) -> None:
    held, created = Hold.objects.get_or_create(
        target_id=target_id,
        reason=stop.reason,
        cleared_at=None,
        defaults={"scope": change.scope, "opened_at": change.now},
    )
    Hold.objects.filter(id=held.id).update(
        sentence=for_database(stop.sentence),
        found=for_database(stop.found),
        revision=revision_id,
        operation=operation or held.operation,
    )
    if created:
        delivery_id = operation.delivery_id if operation else None
        ids = (target_id, delivery_id, revision_id, operation.id if operation else None)
        change.log(
            "hold.opened",
            held.id,
            record_id=record_id,
            related=[*dict.fromkeys(filter(None, ids))],
            outcome="held",
            reason=stop.reason,
            sentence=stop.sentence,
        )


def clear_holds(change: Change, holds: QuerySet[Hold], remedy: str) -> None:
    for held in holds.filter(cleared_at=None).select_related("revision"):
        held.cleared_at = change.now
        held.save(update_fields=["cleared_at"])
        record_id = held.revision.record_id if held.revision else None
        change.log("hold.cleared", held.id, record_id=record_id, remedy=remedy)
