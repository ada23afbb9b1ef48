from django.db import models
from django.db.models import Q

from reviewhub.models.fields import IdField, NewId
from reviewhub.models.people import Person
from reviewhub.models.scopes import Kind, Scope
from reviewhub.models.sources import SourceRevision


class Proposal(models.Model):
    class State(models.TextChoices):
        PENDING = "pending"
        CHANGES_REQUESTED = "changes_requested"
        NEEDS_EVIDENCE = "needs_evidence"
        APPROVED = "approved"
        REJECTED = "rejected"
        # Ended without a decision: its source, record or purpose is gone.
        CLOSED = "closed"

    class Purpose(models.TextChoices):
        NEW = "new"
        UPDATE = "update"
        # The same claim and quote, to be signed for a new source revision or freshness period.
        RENEWAL = "renewal"
        # The source no longer supports the claim: its bytes say `superseded`.
        RETIREMENT = "retirement"

    id = IdField(primary_key=True, default=NewId("prp"))
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="proposals", db_index=False)
    # Reserved now, because the bytes under review already name their record.
    record_key = IdField(default=NewId("rec", ordered=False), db_index=True)
    replaces = models.ForeignKey("Revision", models.PROTECT, null=True, related_name="updates")
    purpose = models.CharField(max_length=10, choices=Purpose, default=Purpose.NEW)
    # Another record, which stops being delivered when this one is accepted.
    supersedes = models.ForeignKey("Record", models.SET_NULL, null=True, related_name="+")
    state = models.CharField(max_length=20, choices=State, default=State.PENDING)
    version = models.PositiveIntegerField(default=1)

    kind = models.CharField(max_length=20, choices=Kind)
    claim = models.TextField()
    # Keyed, so that it finds a repeated claim without letting anyone guess an erased one.
    fingerprint = models.CharField(max_length=64)
    # None while the claim needs evidence.
    source_revision = models.ForeignKey(
        SourceRevision, models.PROTECT, null=True, related_name="proposals", db_index=False
    )
    # The staged revision it was made for. Each stage may hold the same claim open.
    stage = IdField(blank=True, default="")
    quote = models.TextField()
    # Where the quote stands in the source's text; none for a pointer.
    quote_start = models.PositiveIntegerField(null=True)
    valid_from = models.DateTimeField()

    proposed_by = IdField()
    edited_by = models.JSONField(default=list)
    proposed_at = models.DateTimeField()
    assignee = models.ForeignKey(
        Person, models.PROTECT, null=True, related_name="+", db_index=False
    )
    # Set once it has every signature, while it waits for an owner or for its stage to be pushed.
    signed_at = models.DateTimeField(null=True)
    acknowledged_by = IdField(blank=True, default="")
    decided_by = models.ForeignKey(
        Person, models.PROTECT, null=True, related_name="+", db_index=False
    )
    decided_at = models.DateTimeField(null=True)
    reason = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["scope", "fingerprint", "stage"],
                condition=Q(decided_at=None),
                name="one_open_proposal_per_fingerprint",
            )
        ]
        indexes = [
            # A queue is read scope by scope. Given an index that begins with the state,
            # SQLite would walk it past every other scope's rows.
            models.Index(fields=["scope", "state", "id"], name="queue_of_scope"),
            models.Index(fields=["source_revision", "state", "id"], name="queue_of_source"),
            models.Index(fields=["scope", "kind", "state", "id"], name="queue_of_kind"),
            models.Index(fields=["scope", "purpose", "state", "id"], name="queue_of_purpose"),
            models.Index(fields=["scope", "proposed_by", "state", "id"], name="queue_of_proposer"),
            models.Index(
                fields=["assignee", "state", "id"],
                condition=Q(assignee__isnull=False),
                name="queue_of_assignee",
            ),
            models.Index(fields=["fingerprint"], name="proposals_by_fingerprint"),
            models.Index(
                fields=["scope", "id"],
                condition=Q(signed_at__isnull=False, decided_at=None),
                name="signed_and_waiting",
            ),
        ]

    @property
    def cited(self) -> SourceRevision:
        """For code that only meets proposals with evidence."""
        if self.source_revision is None:
            raise SourceRevision.DoesNotExist(f"{self.id} needs evidence")
        return self.source_revision

    @property
    def is_open(self) -> bool:
        return self.decided_at is None

    @property
    def record_status(self) -> str:
        return "superseded" if self.purpose == self.Purpose.RETIREMENT else "active"

    @property
    def is_pointer(self) -> bool:
        return self.quote_start is None
