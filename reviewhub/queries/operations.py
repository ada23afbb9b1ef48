"""Which queue runs an operation, and when its turn has come."""

from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from reviewhub.models import Operation
from reviewhub.queries.compiled import compiled
from reviewhub.queues import Queue

Kind = Operation.Kind

# The worker that takes one of these takes the scope's other due ones of that kind with it.
BATCHED = (Kind.WRITE, Kind.DELETE_MEMORY)
_QUEUES: dict[str, Queue] = {
    Kind.WITHDRAW: Queue.WITHDRAWALS,
    Kind.DELETE_MEMORY: Queue.WITHDRAWALS,
    Kind.INTERRUPT: Queue.WITHDRAWALS,
    Kind.ERASE: Queue.ERASURES,
    Kind.DISCARD_SESSION: Queue.ERASURES,
    Kind.RETRIEVE: Queue.DELIVERIES,
    Kind.SEND: Queue.DELIVERIES,
    # Writes and runs both wait for it, so it must not stand behind a backlog of writes.
    Kind.PROVISION: Queue.DELIVERIES,
    Kind.WRITE: Queue.WRITES,
}


def queue_of(kind: str) -> Queue:
    return _QUEUES.get(kind, Queue.BULK)


def kinds_of(queue: Queue) -> list[Kind]:
    return [kind for kind in Kind if queue_of(kind) == queue]


def due(now: datetime) -> QuerySet[Operation]:
    return Operation.objects.filter(state=Operation.State.PENDING, due_at__lte=now)


def ready(now: datetime) -> QuerySet[Operation]:
    """Due, and not behind an earlier operation of the same record."""
    earlier = Operation.objects.filter(
        record=OuterRef("record"), id__lt=OuterRef("id"), state__in=Operation.UNFINISHED
    )
    return due(now).filter(~Exists(earlier))


def named(operation_id: str) -> Operation | None:
    """Only its scope and kind are loaded."""
    return next(iter(_named(operation_id)), None)


@compiled
def _named(operation_id: str) -> QuerySet[Operation]:
    return Operation.objects.filter(id=operation_id).only("scope", "kind")


def ready_like(first: Operation, *, most: int) -> list[str]:
    """The IDs of those that a message about `first` stands for, if their turn has come."""
    if first.kind in BATCHED:
        return _ready_batch(first.scope_id, kind=first.kind, most=most)
    return _ready_alone(first.id)


@compiled
def _ready_batch(scope_id: str, *, kind: str, most: int) -> QuerySet[Operation, str]:
    batch = ready(timezone.now()).filter(scope=scope_id, kind=kind)
    return batch.order_by("id").values_list("id", flat=True)[:most]


@compiled
def _ready_alone(operation_id: str) -> QuerySet[Operation, str]:
    return ready(timezone.now()).filter(id=operation_id).values_list("id", flat=True)
