"""Workers' heartbeats. They say nothing about a record, so the journal does not keep them."""

from collections.abc import Mapping
from datetime import timedelta

from django.utils import timezone

from reviewhub.models.workers import WorkerHeartbeat
from reviewhub.queues import Queue

FORGET_AFTER = timedelta(days=1)


def note_worker_alive(worker: str, threads: Mapping[Queue, int]) -> None:
    now = timezone.now()
    WorkerHeartbeat.objects.bulk_create(
        [
            WorkerHeartbeat(worker=worker, queue=queue, threads=count, seen_at=now)
            for queue, count in threads.items()
        ],
        update_conflicts=True,
        unique_fields=["worker", "queue"],
        update_fields=["threads", "seen_at"],
    )


def note_worker_gone(worker: str) -> None:
    WorkerHeartbeat.objects.filter(worker=worker).delete()
    WorkerHeartbeat.objects.filter(seen_at__lt=timezone.now() - FORGET_AFTER).delete()
