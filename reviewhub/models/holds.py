from django.db import models
from django.db.models import Q

from reviewhub.models.fields import IdField, NewId
from reviewhub.models.operations import Operation
from reviewhub.models.records import Revision
from reviewhub.models.scopes import Scope


class Hold(models.Model):
    """A stop with a reason. Nothing held is sent."""

    class Reason(models.TextChoices):
        PROVIDER_REFUSED = "provider_refused", "The provider refused the request"
        OUTCOME_UNKNOWN = "outcome_unknown", "The provider never confirmed the request"
        STORE_DIFFERS = "store_differs", "The store does not hold the approved bytes"
        WRITE_CONFLICT = "write_conflict", "Someone else changed the memory before this update"
        FOREIGN_MEMORY = "foreign_memory", "The store holds a memory that nobody approved"
        STORE_GONE = "store_gone", "The provider no longer has the store"
        SNAPSHOT_DAMAGED = "snapshot_damaged", "A snapshot is not the approved bytes"
        GATE_REFUSED = "gate_refused", "Some records may not be sent"
        NOT_ISOLATED = "not_isolated", "A session is not isolated"
        LIMIT_REACHED = "limit_reached", "A limit stops this run"
        ALARM = "alarm", "A session did something unexpected"
        WORKER_FAILED = "worker_failed", "The worker could not finish"

    id = IdField(primary_key=True, default=NewId("hld"))
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="holds", db_index=False)
    reason = models.CharField(max_length=30, choices=Reason)
    # The record, send, run or scope that is stopped.
    target_id = IdField()
    revision = models.ForeignKey(Revision, models.PROTECT, null=True, related_name="holds")
    operation = models.ForeignKey(Operation, models.PROTECT, null=True, related_name="holds")
    sentence = models.TextField()
    # What was found instead: the other side of the comparison.
    found = models.JSONField(default=dict)
    opened_at = models.DateTimeField()
    cleared_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["target_id", "reason"],
                condition=Q(cleared_at=None),
                name="one_open_hold_per_target_and_reason",
            )
        ]
        indexes = [models.Index(fields=["cleared_at", "scope"], name="open_holds")]
