from datetime import timedelta

from django.db import models
from django.db.models import Q
from django.utils import timezone

from reviewhub.models.fields import BytesField, IdField, NewId
from reviewhub.models.people import Person
from reviewhub.models.workspaces import Workspace


class Kind(models.TextChoices):
    PROJECT_RULE = "project_rule", "Project rule"
    FACT = "fact", "Fact"
    PREFERENCE = "preference", "Preference"


class Role(models.TextChoices):
    OWNER = "owner"
    REVIEWER = "reviewer"
    CONTRIBUTOR = "contributor"
    AUDITOR = "auditor"


class Scope(models.Model):
    """One owner's memory. Its row is the lock for every change inside it."""

    id = IdField(primary_key=True, default=NewId("scp", ordered=False))
    name = models.CharField(max_length=100, unique=True)
    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="scopes")
    environment_id = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    withdrawn_at = models.DateTimeField(null=True)
    erased_at = models.DateTimeField(null=True)
    # Since a restore, until an owner reopens it. Nothing leaves a frozen scope.
    frozen_at = models.DateTimeField(null=True)

    # An agent was replaced, and the owner has not yet extended the approvals to it.
    awaits_extension = models.BooleanField(default=False)
    # When a site admin last gave it an owner, because it had none.
    owner_appointed_at = models.DateTimeField(null=True)

    policy_version = models.PositiveIntegerField(default=1)
    # The policy for which renewals have been scheduled.
    watched_policy_version = models.PositiveIntegerField(default=1)
    fresh_fact = models.DurationField(default=timedelta(days=90))
    fresh_preference = models.DurationField(default=timedelta(days=365))
    fresh_project_rule = models.DurationField(default=timedelta(days=180))
    allow_self_approval = models.BooleanField(default=True)
    signatures_required = models.PositiveSmallIntegerField(default=1)
    require_passkey = models.BooleanField(default=False)
    # How long withdrawn text is kept before it is erased.
    retention = models.DurationField(default=timedelta(days=30))
    # One person's memory, which never shares a message with another personal scope.
    personal = models.BooleanField(default=False)
    session_cap_cents = models.PositiveIntegerField(default=50)
    monthly_cap_cents = models.PositiveIntegerField(default=2_000)

    def freshness(self, kind: str) -> timedelta:
        limit: timedelta = getattr(self, f"fresh_{Kind(kind)}")
        return limit


class Membership(models.Model):
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="memberships")
    person = models.ForeignKey(Person, models.PROTECT, related_name="memberships", db_index=False)
    role = models.CharField(max_length=20, choices=Role)
    ends_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["person", "scope", "role"], name="one_row_per_role")
        ]


class Store(models.Model):
    class Purpose(models.TextChoices):
        REVIEWED = "reviewed"
        INBOX = "inbox"

    id = IdField(primary_key=True, default=NewId("sto"))
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="stores")
    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="stores")
    # Unique across workspaces too: two of them may name the same provider account.
    provider_id = models.CharField(max_length=200, unique=True)
    purpose = models.CharField(max_length=20, choices=Purpose, default=Purpose.REVIEWED)


class Consumer(models.Model):
    """Who may receive a scope's records. An agent is pinned to the version an admin accepted."""

    class Slot(models.TextChoices):
        A = "a", "Agent A"
        B = "b", "Agent B"
        WORK = "work", "Working agent"
        PULL = "pull", "Pull consumer"

    RUN_SLOTS = (Slot.A, Slot.B)

    id = IdField(primary_key=True, default=NewId("con"))
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="consumers")
    slot = models.CharField(max_length=10, choices=Slot)
    name = models.CharField(max_length=256, blank=True)
    agent_id = models.CharField(max_length=200, blank=True)
    # Where the agent and its sessions are, even after the scope has moved. Set with `agent_id`.
    workspace = models.ForeignKey(
        Workspace, models.PROTECT, null=True, related_name="+", db_index=False
    )
    pinned = models.JSONField(default=dict)
    # A working agent's `provider.setup.Setup`. It holds no secret.
    setup = models.JSONField(default=dict)
    removed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["scope", "slot"],
                condition=Q(removed_at=None, slot__in=["a", "b"]),
                name="one_agent_per_slot",
            ),
            models.UniqueConstraint(
                fields=["scope", "agent_id"],
                condition=Q(removed_at=None) & ~Q(agent_id=""),
                name="agents_differ",
            ),
        ]

    @property
    def label(self) -> str:
        named = self.name and self.slot not in self.RUN_SLOTS
        return self.name if named else self.get_slot_display()


class Attestation(models.Model):
    """An admin's word that one exact item of an agent's set-up gives no route to the store."""

    id = IdField(primary_key=True, default=NewId("att"))
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="attestations", db_index=False)
    digest = models.CharField(max_length=64)
    summary = models.TextField()
    attested_by = models.ForeignKey(Person, models.PROTECT, related_name="+")
    attested_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["scope", "digest"], name="one_attestation_per_item")
        ]


class Extension(models.Model):
    """A signed permission that extends the scope's approvals so far to other consumers.

    It never stands in for the permission of a source.
    """

    id = IdField(primary_key=True, default=NewId("prm"))
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="extensions")
    envelope = BytesField()
    replaced_at = models.DateTimeField(null=True)


class MovePlan(models.Model):
    """Where an admin proposes to move a scope. Nothing happens until an owner signs it."""

    id = IdField(primary_key=True, default=NewId("mov"))
    scope = models.OneToOneField(Scope, models.PROTECT, related_name="move_plan")
    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="+", db_index=False)
    # The model of the sealed agents that will be made there.
    model = models.CharField(max_length=200)
    prepared_by = models.ForeignKey(Person, models.PROTECT, related_name="+", db_index=False)
