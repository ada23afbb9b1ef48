from django.db import models

from reviewhub.models.fields import BytesField, IdField, NewId
from reviewhub.models.people import Person
from reviewhub.models.scopes import Scope

CHUNK_CHARS = 8_000
STATEMENT_TITLE = "Owner's statement of"


class Source(models.Model):
    id = IdField(primary_key=True, default=NewId("src"))
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="sources", db_index=False)
    title = models.CharField(max_length=200)
    head_number = models.PositiveIntegerField(default=0)
    # Set for a source that is confirmed on a schedule: its records stop when this passes.
    heartbeat_due_at = models.DateTimeField(null=True)
    heartbeat_every = models.DurationField(null=True)
    withdrawn_at = models.DateTimeField(null=True)
    erased_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["scope", "title"], name="one_source_per_title")
        ]
        indexes = [
            models.Index(fields=["scope", "id"], name="sources_of_scope"),
            models.Index(
                fields=["heartbeat_due_at"],
                condition=models.Q(heartbeat_due_at__isnull=False),
                name="heartbeats_due",
            ),
        ]

    @property
    def is_statement(self) -> bool:
        """An owner's own words for one claim, and nothing else."""
        untouched = self.head_number == 1 and self.heartbeat_every is None
        return untouched and self.title.startswith(STATEMENT_TITLE)


class SourceRevision(models.Model):
    """Its text never changes. The original bytes are in the file store, under `sha256`."""

    id = IdField(primary_key=True, default=NewId("srv"))
    source = models.ForeignKey(Source, models.PROTECT, related_name="revisions", db_index=False)
    # None while it is staged: it gets a number when it takes effect.
    number = models.PositiveIntegerField(null=True)
    media_type = models.CharField(max_length=100, default="text/markdown")
    sha256 = models.CharField(max_length=64)
    size = models.PositiveIntegerField()
    length = models.PositiveIntegerField()
    effective_at = models.DateTimeField()
    added_by = IdField()
    added_at = models.DateTimeField()
    # A stage that will never take effect.
    discarded_at = models.DateTimeField(null=True)
    reconciling = models.BooleanField(default=False)
    # Its rules have been proposed, so the rules that a later revision adds will be too.
    is_split = models.BooleanField(default=False)
    # New rules that could not be proposed, as when one is too long.
    unfit_rules = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source", "number"], name="one_revision_per_number")
        ]

    @property
    def is_staged(self) -> bool:
        return self.number is None and self.discarded_at is None

    @property
    def is_head(self) -> bool:
        return self.number == self.source.head_number

    @property
    def label(self) -> str:
        return f"Revision {self.number}" if self.number else f"Staged revision {self.sha256[:8]}"


class Chunk(models.Model):
    """A fixed-size slice of a revision's text, so that a page reads only what it shows."""

    revision = models.ForeignKey(
        SourceRevision, models.PROTECT, related_name="chunks", db_index=False
    )
    position = models.PositiveIntegerField()
    text = models.TextField()
    # [start, level, title] of the headings in force where the slice begins, and of those in it.
    headings = models.JSONField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["revision", "position"], name="one_chunk_per_position")
        ]


class Permission(models.Model):
    """The owner's signed consent, for one source or (with none) for all of the scope's."""

    id = IdField(primary_key=True, default=NewId("prm"))
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="permissions", db_index=False)
    source = models.ForeignKey(Source, models.PROTECT, null=True, related_name="permissions")
    consumers = models.JSONField(default=list)
    envelope = BytesField()
    granted_by = models.ForeignKey(Person, models.PROTECT, related_name="+")
    granted_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["scope", "source"], name="permissions_of_source")]
