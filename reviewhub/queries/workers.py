"""Who serves each queue, and what waits in it. Read from the database, so all processes agree."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Min
from django.utils import timezone

from reviewhub.models.workers import WorkerHeartbeat
from reviewhub.queries.operations import queue_of, ready
from reviewhub.queues import Queue

HEARTBEAT_EVERY = timedelta(seconds=5)
SILENT_AFTER = timedelta(seconds=30)


@dataclass(frozen=True)
class QueueStatus:
    queue: Queue
    # The names of the live workers. With none, nothing in this queue is being done.
    workers: list[str]
    threads: int
    last_seen_at: datetime | None
    # Operations whose turn has come and that no worker has taken, and the longest such wait.
    waiting: int
    longest_wait: timedelta


def queue_statuses() -> list[QueueStatus]:
    now = timezone.now()
    heartbeats = list(WorkerHeartbeat.objects.order_by("worker"))
    kinds = list(ready(now).values_list("kind").annotate(Count("id"), Min("due_at")))
    statuses = []
    for queue in Queue:
        heard = [each for each in heartbeats if each.queue == queue]
        live = [each for each in heard if each.seen_at > now - SILENT_AFTER]
        waiting = [(count, since) for kind, count, since in kinds if queue_of(kind) == queue]
        statuses.append(
            QueueStatus(
                queue,
                workers=[each.worker for each in live],
                threads=sum(each.threads for each in live),
                last_seen_at=max((each.seen_at for each in heard), default=None),
                waiting=sum(count for count, _ in waiting),
                longest_wait=now - min((since for _, since in waiting), default=now),
            )
        )
    return statuses
