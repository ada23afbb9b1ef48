from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Coalesce

from reviewhub.models.fields import BytesField, IdField, NewId
from reviewhub.models.people import Person
from reviewhub.models.proposals import Proposal
from reviewhub.models.scopes import Kind, Scope, Store
from reviewhub.models.sources import Permission, SourceRevision

# The few rows that a filter by standing can find have indexes of their own.
STOPPED = (
    Q(withdrawn_at__isnull=False)
    | Q(erased_at__isnull=False)
    | Q(disputed_at__isnull=False)
    | Q(superseded_by__isnull=False)
)
UNUSUAL = Q(confirmed_at=None) | ~Q(status="active") | Q(valid_from__gt=F("checked_at"))


class Record(models.Model):
    id = IdField(primary_key=True)
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="records")
    head = models.OneToOneField("Revision", models.PROTECT, null=True, related_name="+")
    store = models.ForeignKey(Store, models.PROTECT, null=True, related_name="records")
    memory_id = models.CharField(max_length=200, blank=True)
    disputed_at = models.DateTimeField(null=True)
    superseded_by = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    withdrawn_at = models.DateTimeField(null=True)
    erased_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["withdrawn_at"],
                condition=Q(withdrawn_at__isnull=False, erased_at=None),
                name="records_awaiting_erasure",
            ),
            models.Index(fields=["scope", "head"], condition=STOPPED, name="stopped_records"),
        ]


class Revision(models.Model):
    """One signed byte string. The columns beside `content` repeat it for queries only."""

    id = IdField(primary_key=True, default=NewId("rev"))
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="revisions", db_index=False)
    record = models.ForeignKey(Record, models.PROTECT, related_name="revisions")
    number = models.PositiveIntegerField()
    proposal = models.OneToOneField(Proposal, models.PROTECT, related_name="revision")
    replaces = models.ForeignKey("self", models.PROTECT, null=True, related_name="successors")
    source_revision = models.ForeignKey(SourceRevision, models.PROTECT, related_name="revisions")

    content = BytesField()
    sha256 = models.CharField(max_length=64, db_index=True)
    kind = models.CharField(max_length=20, choices=Kind)
    status = models.CharField(max_length=20, default="active")
    valid_from = models.DateTimeField()
    checked_at = models.DateTimeField()
    # The freshness limit that was signed. Today's policy may be stricter.
    expires_at = models.DateTimeField()

    # When the last required signature came, and when the read-back matched.
    accepted_at = models.DateTimeField(null=True)
    confirmed_at = models.DateTimeField(null=True)
    version_id = models.CharField(max_length=200, blank=True)

    # The renewal scheduler's own notes; the gate never reads them. When to look next (before the
    # first look, shortly before `expires_at`), and the expiry which that time was planned for.
    watch_at = models.DateTimeField(null=True)
    watched_expiry = models.DateTimeField(null=True)
    expiry_logged = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["replaces"],
                condition=Q(accepted_at__isnull=False),
                name="one_accepted_successor",
            )
        ]
        indexes = [
            models.Index(fields=["scope", "id"], name="revisions_of_scope"),
            models.Index(fields=["scope", "id"], condition=UNUSUAL, name="unusual_revisions"),
            models.Index(fields=["watch_at", "expires_at"], name="revisions_to_watch"),
            models.Index(
                F("scope"), Coalesce("watched_expiry", "expires_at"), name="revisions_by_expiry"
            ),
        ]


class Dispute(models.Model):
    """Why a member doubts a record. It is open if raised since the record's `disputed_at`."""

    id = IdField(primary_key=True, default=NewId("dsp"))
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="disputes")
    reason = models.TextField()
    raised_by = models.ForeignKey(Person, models.PROTECT, related_name="+", db_index=False)
    raised_at = models.DateTimeField()


class Approval(models.Model):
    id = IdField(primary_key=True, default=NewId("apr"))
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="approvals", db_index=False)
    approver = models.ForeignKey(Person, models.PROTECT, related_name="+", db_index=False)
    permission = models.ForeignKey(Permission, models.PROTECT, related_name="+", db_index=False)
    envelope = BytesField()
    # The approver's passkey signature on the envelope's statement; empty without one.
    assertion = BytesField(default=b"")
    approved_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["revision", "approver"], name="one_approval_each")
        ]


class Receipt(models.Model):
    """One retrieval that matched the approval and was frozen: a read-back, or a gate's."""

    id = IdField(primary_key=True, default=NewId("rcp"))
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="receipts")
    approval = models.ForeignKey(Approval, models.PROTECT, related_name="+")
    delivery = models.ForeignKey("Delivery", models.PROTECT, null=True, related_name="receipts")
    store = models.ForeignKey(Store, models.PROTECT, related_name="+", db_index=False)
    memory_id = models.CharField(max_length=200)
    version_id = models.CharField(max_length=200)
    provider_sha256 = models.CharField(max_length=64)
    snapshot_sha256 = models.CharField(max_length=64)
    retrieved_at = models.DateTimeField()
