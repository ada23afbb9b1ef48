from django.db import models
from django.db.models import Q

from reviewhub.models.fields import BytesField, IdField, NewId
from reviewhub.models.people import Person
from reviewhub.models.records import Revision
from reviewhub.models.scopes import Consumer, Scope
from reviewhub.provider.turns import CAVEATS

# The monthly cap limits how many of a scope's sends are like this, but not how many are free.
COSTING = Q(cap_cents__gt=0) & (Q(cost_cents=None) | Q(cost_cents__gt=0))


class Joint(models.Model):
    """The text of a work session that joins several scopes, which belongs to none of them.

    Each scope's own rows and journal hold only its part. Erasure in any of them blanks this.
    """

    id = IdField(primary_key=True, default=NewId("jnt"))
    task = models.TextField()
    message = BytesField(default=b"")
    # Each journal commits to the message under this salt, so none keeps a hash to guess from.
    salt = BytesField(default=b"")
    answer = models.TextField(blank=True)
    tool_events = models.JSONField(default=list)
    erased_at = models.DateTimeField(null=True)


class Delivery(models.Model):
    """One scope's records, handed to agents A and B, to a working agent, or to a pull consumer."""

    class Kind(models.TextChoices):
        RUN = "run", "Run"
        WORK = "work", "Work session"
        PULL = "pull", "Pull"

    id = IdField(primary_key=True, default=NewId("run"))
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="deliveries", db_index=False)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.RUN)
    # Of a joint's deliveries, the first by ID makes the session and pays for it.
    joint = models.ForeignKey(Joint, models.PROTECT, null=True, related_name="parts")
    # A person or a token asked.
    requested_by = models.ForeignKey(
        Person, models.PROTECT, null=True, related_name="+", db_index=False
    )
    token_id = IdField(blank=True, default="")
    requested_at = models.DateTimeField()
    cancelled_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["scope", "id"], name="deliveries_of_scope"),
            models.Index(fields=["scope", "kind", "id"], name="deliveries_by_kind"),
        ]

    @property
    def caller_id(self) -> str:
        return self.requested_by_id or self.token_id


class DeliveryItem(models.Model):
    delivery = models.ForeignKey(Delivery, models.PROTECT, related_name="items", db_index=False)
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="delivery_items")
    # Set only because the caller chose "send without": on the hold, or ahead through `optional`.
    left_out = models.BooleanField(default=False)
    optional = models.BooleanField(default=False)
    # Not part of a run, so that a chain finds its runs without reading every daily delivery.
    routine = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["delivery", "revision"], name="one_item_per_revision")
        ]
        indexes = [models.Index(fields=["revision", "routine", "id"], name="items_of_revision")]


class Send(models.Model):
    """One message for one fresh session, or one pull. A repeated send gets a new row."""

    id = IdField(primary_key=True, default=NewId("snd"))
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="sends", db_index=False)
    delivery = models.ForeignKey(Delivery, models.PROTECT, related_name="sends")
    consumer = models.ForeignKey(Consumer, models.PROTECT, related_name="sends")
    prompt = models.TextField()
    cap_cents = models.PositiveIntegerField()
    created_at = models.DateTimeField()

    session_id = models.CharField(max_length=200, blank=True, db_index=True)
    # The session and environment as the isolation check saw them, and the attestations it used.
    isolation = models.JSONField(default=dict)
    message = BytesField(default=b"")
    message_sha256 = models.CharField(max_length=64, blank=True, db_index=True)
    marked_at = models.DateTimeField(null=True)
    event_id = models.CharField(max_length=200, blank=True)
    sent_at = models.DateTimeField(null=True)

    answer = models.TextField(blank=True)
    stop_reason = models.CharField(max_length=100, blank=True)
    # Why the answer does not count as evidence, if it does not.
    problem = models.TextField(blank=True)
    tool_events = models.JSONField(default=list)
    usage = models.JSONField(default=dict)
    cost_cents = models.PositiveIntegerField(null=True)
    ended_at = models.DateTimeField(null=True)
    abandoned_at = models.DateTimeField(null=True)
    # The session is deleted, and the question, message and answer are blank.
    erased_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["delivery", "consumer"],
                condition=Q(abandoned_at=None),
                name="one_live_send_per_consumer",
            )
        ]
        indexes = [
            models.Index(fields=["scope", "marked_at"], name="sends_by_month"),
            models.Index(fields=["scope", "marked_at"], condition=COSTING, name="paid_sends"),
            models.Index(fields=["marked_at"], condition=Q(cap_cents__gt=0), name="all_paid_sends"),
        ]

    @property
    def is_answered(self) -> bool:
        return self.ended_at is not None and not self.problem

    @property
    def caveat(self) -> str:
        """Why the answer may be incomplete, although it counts."""
        return CAVEATS.get(self.stop_reason, "") if self.is_answered and not self.erased_at else ""


class AnswerCheck(models.Model):
    """A person's verdict on one answer, for one record that the question tested."""

    send = models.ForeignKey(Send, models.PROTECT, related_name="checks", db_index=False)
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="answer_checks")
    supported = models.BooleanField()
    checked_by = models.ForeignKey(Person, models.PROTECT, related_name="+", db_index=False)
    checked_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["send", "revision"], name="one_verdict_per_answer")
        ]
