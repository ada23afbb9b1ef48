"""Taking operations, keeping them, and letting go."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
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
from reviewhub.queries.operations import BATCHED, due, queue_of, ready

# Fewer than a worker has threads for them, so that one scope's backlog holds up no other scope.
BATCHES_AT_ONCE = 3
# Each batch lists its store, so it waits for this much of the rate limit instead of trickling.
SMALLEST_BATCH = timedelta(seconds=6)


def claim(operation_id: str) -> list[Operation]:
    """Leases the operation if it is due. For a batched kind, leases its scope's next batch."""
    first = Operation.objects.filter(id=operation_id).only("scope", "kind").first()
    if first is None:
        return []
    wanted = _like(first)
    if not due(timezone.now()).filter(**wanted).exists():
        return []
    with scope_change(SYSTEM, first.scope_id, None) as change:
        if first.kind in BATCHED and _batches_running(first, change.now) >= BATCHES_AT_ONCE:
            return []
        waiting = list(ready(change.now).filter(**wanted).order_by("id")[: CHUNK + 1])
        operations = _book_calls(change, waiting[:CHUNK]) if waiting else []
        if not operations:
            return []
        enqueue_on_commit(waiting[len(operations) :])
        lease, until = random_id("lse"), timezone.now() + settings.LEASE
        Operation.objects.filter(id__in=[each.id for each in operations]).update(
            lease=lease, due_at=until, swept_at=None
        )
        for operation in operations:
            operation.lease, operation.due_at, operation.scope = lease, until, change.scope
    return operations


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


def _like(operation: Operation) -> dict[str, str]:
    if operation.kind in BATCHED:
        return {"scope_id": operation.scope_id, "kind": operation.kind}
    return {"id": operation.id}


def _batches_running(operation: Operation, now: datetime) -> int:
    leased = Operation.objects.filter(state=Operation.State.PENDING, due_at__gt=now)
    return leased.filter(**_like(operation)).exclude(lease="").values("lease").distinct().count()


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
    cancelled = Operation.objects.filter(
        id__in=[each.id for each in operations], lease=lease, state=Operation.State.CANCELLED
    )
    if cancelled.exists():
        with scope_change(SYSTEM, first.scope_id, None) as change:
            cancelled.exclude(unsure_since=None).update(unsure_since=change.now)
            cancelled.update(lease="")
    # The next batch may have been turned away while this one ran.
    if first.kind in BATCHED and due(timezone.now()).filter(**_like(first)).exists():
        enqueue([first])
