"""Which queue runs an operation, and when its turn has come."""

from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet

from reviewhub.models import Operation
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
