from django.db import models

from reviewhub.models.erasures import Erasure
from reviewhub.models.fields import IdField, NewId
from reviewhub.models.operations import Operation
from reviewhub.models.proposals import Proposal
from reviewhub.models.scopes import Scope, Store
from reviewhub.models.workspaces import Workspace


class Inbox(models.Model):
    """How far an inbox store has been read, and when it is read next."""

    store = models.OneToOneField(Store, models.CASCADE, primary_key=True, related_name="inbox")
    # One row serves every read, so the table of operations does not grow by the minute.
    operation = models.OneToOneField(Operation, models.PROTECT, null=True, related_name="+")
    # Of what was written before this, only each memory's last version is read.
    opened_at = models.DateTimeField()
    paused_at = models.DateTimeField(null=True)
    # By the provider's clock: every earlier version has been read.
    watermark = models.DateTimeField(null=True)
    read_at = models.DateTimeField(null=True)
    idle_reads = models.PositiveIntegerField(default=0)
    # None while it is paused, closed or being read.
    next_read_at = models.DateTimeField(null=True, db_index=True)


class InboxVersion(models.Model):
    """A version that was read. It holds no path, text or hash."""

    id = IdField(primary_key=True, default=NewId("ibv"))
    store = models.ForeignKey(Store, models.CASCADE, related_name="read_versions", db_index=False)
    version_id = models.CharField(max_length=200)
    memory_id = models.CharField(max_length=200)
    created_at = models.DateTimeField()
    author = models.CharField(max_length=300, blank=True)
    # Replaced before the store became an inbox.
    skipped = models.BooleanField(default=False)
    # False until the last of its claims is committed.
    finished = models.BooleanField(default=False)
    added = models.PositiveIntegerField(default=0)
    proposed = models.PositiveIntegerField(default=0)
    # The lines on which a passage begins that cannot be a claim.
    unusable_lines = models.JSONField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["store", "version_id"], name="read_once")]
        indexes = [
            models.Index(fields=["store", "id"], name="read_of_store"),
            models.Index(fields=["store", "memory_id", "created_at"], name="read_of_memory"),
        ]

    @property
    def session_id(self) -> str:
        kind, _, actor_id = self.author.partition(":")
        return actor_id if kind == "session_actor" else ""

    @property
    def repeated(self) -> int:
        return self.added - self.proposed


class Origin(models.Model):
    proposal = models.OneToOneField(Proposal, models.CASCADE, primary_key=True)
    version = models.ForeignKey(InboxVersion, models.CASCADE, related_name="origins")
    # Of the claim as the agent wrote it, which still finds that text after a person's edit.
    fingerprint = models.CharField(max_length=64, db_index=True)


class InboxSession(models.Model):
    """A session with inbox stores attached. Its ID finds it after a lost reply."""

    id = IdField(primary_key=True, default=NewId("ibs"))
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="inbox_sessions", db_index=False)
    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="+", db_index=False)
    operation = models.OneToOneField(Operation, models.PROTECT, related_name="+")
    started_by = IdField()
    started_at = models.DateTimeField()
    # Blank until the note-taker that was asked for has been made.
    agent_id = models.CharField(max_length=200, blank=True)
    agent_version = models.PositiveIntegerField(default=1)
    agent_name = models.CharField(max_length=256)
    model = models.CharField(max_length=200)
    has_file_tools = models.BooleanField()
    cap_cents = models.PositiveIntegerField()
    cost_cents = models.PositiveIntegerField(null=True)
    # Each has `store` and `access`, and `path` once the provider has given one.
    mounts = models.JSONField()
    # Kept only until the provider has them. Instructions are by store.
    instructions = models.JSONField(default=dict)
    task = models.TextField(blank=True)
    session_id = models.CharField(max_length=200, blank=True)
    sent_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    erased_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["scope", "started_at"], name="inbox_sessions_by_month"),
            models.Index(fields=["started_at"], name="all_inbox_sessions_by_month"),
        ]


class Dream(models.Model):
    class Status(models.TextChoices):
        STARTING = "starting"
        # The reply to the create was lost, and a person has to say what became of it.
        UNKNOWN = "unknown"
        ABANDONED = "abandoned"
        PENDING = "pending"
        RUNNING = "running"
        COMPLETED = "completed"
        FAILED = "failed"
        CANCELED = "canceled", "Cancelled"

    id = IdField(primary_key=True, default=NewId("dre"))
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="dreams")
    operation = models.OneToOneField(Operation, models.PROTECT, related_name="+")
    input = models.ForeignKey(Store, models.PROTECT, related_name="dreams")
    output = models.OneToOneField(Store, models.PROTECT, null=True, related_name="dreamt_by")
    started_by = IdField()
    started_at = models.DateTimeField()
    model = models.CharField(max_length=200)
    session_ids = models.JSONField()
    # Kept only until the provider has them.
    instructions = models.TextField(blank=True)
    status = models.CharField(max_length=20, choices=Status, default=Status.STARTING)
    provider_id = models.CharField(max_length=200, blank=True)
    # The session in which the dream itself runs.
    session_id = models.CharField(max_length=200, blank=True)
    usage = models.JSONField(default=dict)
    problem = models.TextField(blank=True)
    cancel_asked_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)


class Leftover(models.Model):
    """What an erasure had to leave in or around an inbox, as a sentence of IDs for its receipt."""

    erasure = models.ForeignKey(Erasure, models.PROTECT, related_name="leftovers")
    sentence = models.TextField()
