"""Taking operations, keeping them, and letting go."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from reviewhub.actions.allowance import charge, lock_allowance
from reviewhub.actions.change import CHUNK, Change, scope_change
from reviewhub.actions.queueing import enqueue, enqueue_on_commit
from reviewhub.models import Operation
from reviewhub.models.fields import random_id
from reviewhub.queries.actors import SYSTEM
from reviewhub.queries.allowance import (
    PER_RECORD,
    Calls,
    account_of,
    refill_times,
    room_for,
    time_until,
)
from reviewhub.queries.compiled import Update, compiled, compiled_update
from reviewhub.queries.operations import BATCHED, named, queue_of, ready_like

# Fewer than a worker has threads for them, so that one scope's backlog holds up no other scope.
BATCHES_AT_ONCE = 3
# Each batch lists its store, so it waits for this much of the rate limit instead of trickling.
SMALLEST_BATCH = timedelta(seconds=6)


def claim(operation_id: str) -> list[Operation]:
    """Leases the operation if it is due. For a batched kind, leases its scope's next batch."""
    first = named(operation_id)
    if first is None or not ready_like(first, most=1):
        return []
    with scope_change(SYSTEM, first.scope_id, None) as change:
        if first.kind in BATCHED and _has_enough_batches(first):
            return []
        waiting = _loaded(ready_like(first, most=CHUNK + 1))
        operations = _book_calls(change, waiting[:CHUNK]) if waiting else []
        if not operations:
            return []
        enqueue_on_commit(waiting[len(operations) :])
        lease, until = random_id("lse"), timezone.now() + settings.LEASE
        _lease([each.id for each in operations], lease, until)
        for operation in operations:
            operation.lease, operation.due_at, operation.scope = lease, until, change.scope
    return operations


def _has_enough_batches(first: Operation) -> bool:
    return len(_running_leases(first.scope_id, kind=first.kind)) >= BATCHES_AT_ONCE


@compiled
def _running_leases(scope_id: str, *, kind: str) -> QuerySet[Operation, str]:
    pending = Operation.objects.filter(scope=scope_id, kind=kind, state=Operation.State.PENDING)
    leased = pending.filter(due_at__gt=timezone.now()).exclude(lease="")
    return leased.values_list("lease", flat=True).distinct()


@compiled
def _loaded(ids: list[str]) -> QuerySet[Operation]:
    return Operation.objects.filter(id__in=ids).order_by("id")


@compiled_update
def _lease(ids: list[str], lease: str, until: datetime) -> Update:
    return Operation.objects.filter(id__in=ids), {"lease": lease, "due_at": until, "swept_at": None}


def booked_calls(operation: Operation) -> Calls:
    """Requests that are journaled before they leave, and so should not then be kept back."""
    if operation.kind in BATCHED:
        return PER_RECORD
    if operation.kind == Operation.Kind.SEND and operation.send and not operation.send.marked_at:
        return Calls(reads=2, writes=2)
    return Calls()


def _book_calls(change: Change, operations: list[Operation]) -> list[Operation]:
    """As many as the account's rate limit has room for. The others wait in the table."""
    first, account = operations[0], account_of(change.scope.workspace)
    if not account or (calls := booked_calls(first)) == Calls():
        return operations
    allowance, queue = lock_allowance(account), queue_of(first.kind)
    least = min(len(operations), max(SMALLEST_BATCH // max(refill_times(calls)), 1))
    if wait := time_until(allowance, queue, calls * least, change.now):
        Operation.objects.filter(id=first.id, lease="").update(
            due_at=change.now + wait, swept_at=None, note="Waiting for the provider's rate limit."
        )
        return []
    taken = operations[: max(least, room_for(allowance, queue, calls, change.now))]
    charge(allowance, calls * len(taken), change.now)
    return taken


def extend_lease(operations: Sequence[Operation], lease: str) -> bool:
    """Waits for no lock, or a busy scope would cost its jobs their leases. False if one was met."""
    ours = Operation.objects.filter(id__in=[each.id for each in operations], lease=lease)
    with transaction.atomic():
        free = list(ours.select_for_update(skip_locked=True).values_list("id", flat=True))
        Operation.objects.filter(id__in=free).update(due_at=timezone.now() + settings.LEASE)
        return len(free) == ours.count()


def end_attempt(operations: Sequence[Operation], lease: str) -> None:
    """Lets go of those that were cancelled meanwhile, which removal waits for."""
    first = operations[0]
    if ids := _cancelled([each.id for each in operations], lease):
        with scope_change(SYSTEM, first.scope_id, None) as change:
            cancelled = Operation.objects.filter(id__in=ids, lease=lease)
            cancelled.exclude(unsure_since=None).update(unsure_since=change.now)
            cancelled.update(lease="")
    # The next batch may have been turned away while this one ran.
    if first.kind in BATCHED and ready_like(first, most=1):
        enqueue([first])


@compiled
def _cancelled(ids: list[str], lease: str) -> QuerySet[Operation, str]:
    ours = Operation.objects.filter(id__in=ids, lease=lease)
    return ours.filter(state=Operation.State.CANCELLED).values_list("id", flat=True)
