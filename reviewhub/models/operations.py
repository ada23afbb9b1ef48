from django.db import models

from reviewhub.models.deliveries import Delivery, Send
from reviewhub.models.fields import IdField, NewId
from reviewhub.models.records import Record, Revision
from reviewhub.models.scopes import Scope


class Operation(models.Model):
    """One intended effect outside the database, saved before it is tried."""

    class Kind(models.TextChoices):
        PROVISION = "provision", "Set up the scope"
        WRITE = "write", "Store a record"
        RETRIEVE = "retrieve", "Retrieve records for a run"
        SEND = "send", "Send to an agent"
        DISCARD_SESSION = "discard_session", "Delete an unused session"
        RECONCILE = "reconcile", "Compare a source's revisions"
        CHECK_DRIFT = "check_drift", "Check the stores for outside changes"
        MOVE = "move", "Move the records to another workspace"
        WITHDRAW = "withdraw", "Withdraw the records of a source or scope"
        DELETE_MEMORY = "delete_memory", "Delete a withdrawn record's memory"
        INTERRUPT = "interrupt", "Interrupt a session"
        ERASE = "erase", "Erase"
        IMPORT = "import", "Import a file"
        INBOX = "inbox", "Work on an inbox store"

    class State(models.TextChoices):
        PENDING = "pending"
        HELD = "held"
        CONFIRMED = "confirmed"
        CANCELLED = "cancelled"

    UNFINISHED = (State.PENDING, State.HELD)

    id = IdField(primary_key=True, default=NewId("opn"))
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="operations", db_index=False)
    kind = models.CharField(max_length=20, choices=Kind)
    state = models.CharField(max_length=20, choices=State, default=State.PENDING)
    record = models.ForeignKey(Record, models.PROTECT, null=True, related_name="operations")
    revision = models.ForeignKey(Revision, models.PROTECT, null=True, related_name="operations")
    delivery = models.ForeignKey(Delivery, models.PROTECT, null=True, related_name="operations")
    send = models.ForeignKey(Send, models.PROTECT, null=True, related_name="operations")
    # Provider IDs and choices; never a record's text or hash.
    plan = models.JSONField(default=dict)

    # While a worker holds the lease this is when the lease ends, so a dead worker's job falls due.
    due_at = models.DateTimeField()
    # Names the current attempt; a result commits only while it is unchanged and not cancelled.
    lease = IdField(blank=True)
    swept_at = models.DateTimeField(null=True)
    # Set before a request leaves and cleared once its outcome is known.
    unsure_since = models.DateTimeField(null=True)
    tries = models.PositiveIntegerField(default=0)
    failures = models.PositiveIntegerField(default=0)
    note = models.CharField(max_length=300, blank=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["state", "kind", "due_at"], name="operations_due"),
            models.Index(fields=["scope", "state", "kind", "id"], name="operations_of_scope"),
        ]
