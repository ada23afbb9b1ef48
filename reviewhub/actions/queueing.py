"""Telling the workers. The table is the truth: a Celery message only says which row to look at."""

import logging
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import partial

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from kombu.exceptions import OperationalError

from reviewhub.broker import RUN_OPERATION, app
from reviewhub.models import Operation
from reviewhub.queries.compiled import compiled
from reviewhub.queries.operations import BATCHED, kinds_of, queue_of, ready
from reviewhub.queues import Queue

logger = logging.getLogger(__name__)

SWEEP_AGAIN_AFTER = timedelta(seconds=10)
SWEEP_LIMIT = 500


def enqueue(operations: Iterable[Operation], delay: timedelta = timedelta(0)) -> None:
    """One message stands for all of a scope's operations of a batched kind."""
    heads = {
        (each.scope_id, each.kind) if each.kind in BATCHED else each.id: each for each in operations
    }
    try:
        for operation in heads.values():
            app.send_task(
                RUN_OPERATION,
                [operation.id],
                queue=queue_of(operation.kind).value,
                countdown=delay.total_seconds() or None,
            )
    except OperationalError:
        logger.warning("The broker is unreachable; the sweep will queue the work.")


def enqueue_on_commit(operations: Sequence[Operation], delay: timedelta = timedelta(0)) -> None:
    transaction.on_commit(partial(enqueue, operations, delay), robust=True)


def sweep() -> int:
    """Queues whatever is due: messages the broker lost, and jobs whose worker died."""
    now = timezone.now()
    # Each queue by itself, so that a backlog in one hides nothing in another.
    return sum(_sweep(queue, now) for queue in Queue)


def _unswept(since: datetime) -> Q:
    return Q(swept_at=None) | Q(swept_at__lte=since)


@compiled
def _to_sweep(
    now: datetime, since: datetime, *, queue: Queue, most: int
) -> QuerySet[Operation, str]:
    waiting = ready(now).filter(_unswept(since), kind__in=kinds_of(queue))
    return waiting.order_by("due_at").values_list("id", flat=True)[:most]


def _sweep(queue: Queue, now: datetime) -> int:
    since = now - SWEEP_AGAIN_AFTER
    if not (ids := _to_sweep(now, since, queue=queue, most=SWEEP_LIMIT)):
        return 0
    with transaction.atomic():
        # A row that an action has locked is in good hands, and waiting could deadlock.
        unswept = Operation.objects.filter(_unswept(since), id__in=ids)
        operations = list(unswept.select_for_update(skip_locked=True).only("scope", "kind"))
        Operation.objects.filter(id__in=[each.id for each in operations]).update(swept_at=now)
    enqueue(operations)
    return len(operations)
