"""What the processes of an installation tell one another. None of it is a record's state."""

from django.db import models

from reviewhub.models.fields import IdField
from reviewhub.queues import Queue


class WorkerHeartbeat(models.Model):
    """A worker process was connected to the broker, and serving this queue."""

    # Its host name and process ID.
    worker = IdField(max_length=300)
    queue = models.CharField(max_length=20, choices=[(queue.value, queue.value) for queue in Queue])
    threads = models.PositiveIntegerField()
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["worker", "queue"], name="one_heartbeat")]


class Allowance(models.Model):
    """What one provider account has used of its rate limit, as two token buckets."""

    # Derived from the API key, which it does not reveal.
    account = IdField(primary_key=True)
    # When each bucket will be full again. A request moves that on by its share of a minute.
    reads_full_at = models.DateTimeField()
    writes_full_at = models.DateTimeField()
    # From the provider's `retry-after`.
    paused_until = models.DateTimeField()
