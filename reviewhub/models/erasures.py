from django.db import models

from reviewhub.models.fields import BytesField, IdField, NewId
from reviewhub.models.people import Person
from reviewhub.models.scopes import Scope


class ErasedFingerprint(models.Model):
    """Keeps an erased claim from being proposed again. Keyed, so nothing can be guessed from it."""

    scope = models.ForeignKey(Scope, models.PROTECT, related_name="+", db_index=False)
    fingerprint = models.CharField(max_length=64)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["fingerprint", "scope"], name="one_erased_fingerprint")
        ]


class LegalHold(models.Model):
    """Forbids erasing a scope, source or record. Releasing it deletes the row."""

    id = IdField(primary_key=True, default=NewId("lgl"))
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="legal_holds")
    target_id = IdField(unique=True)
    reason = models.TextField()
    placed_by = models.ForeignKey(Person, models.PROTECT, related_name="+", db_index=False)
    placed_at = models.DateTimeField()


class Erasure(models.Model):
    """Holds IDs and counts only, so it outlives what it erases."""

    class Kind(models.TextChoices):
        RECORD = "record", "A record"
        PROPOSAL = "proposal", "A proposal"
        SOURCE = "source", "A source"
        SCOPE = "scope", "The whole scope"
        RETENTION = "retention", "Records past their retention period"

    class Step(models.TextChoices):
        """In the order in which they run."""

        STOP = "stop", "Stop delivery and pending work"
        AWAIT_WRITERS = "await_writers", "Wait for requests already under way"
        STORES = "stores", "Delete the memories and redact every version"
        SESSIONS = "sessions", "Delete the sessions, messages and answers"
        INBOXES = "inboxes", "Remove the text from inbox stores, dreams and their sessions"
        AWAIT_READERS = "await_readers", "Wait for work that may have read the text"
        SNAPSHOTS = "snapshots", "Delete snapshots and quarantined files"
        IMPORTS = "imports", "Delete the scope's import files and bad rows"
        ROWS = "rows", "Delete revisions, approvals and journal details"
        SOURCES = "sources", "Delete source text that nothing else cites"
        SCOPE = "scope", "Delete what is left of an erased scope"
        COMPACT = "compact", "Rewrite the database file"
        FLUSH = "flush", "Empty the database's log"
        RECEIPT = "receipt", "Sign the receipt"

    id = IdField(primary_key=True, default=NewId("ers"))
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="erasures")
    kind = models.CharField(max_length=20, choices=Kind)
    target_id = IdField(blank=True, db_index=True)
    requested_by = IdField()
    requested_at = models.DateTimeField()

    step = models.CharField(max_length=20, choices=Step, default=Step.STOP)
    # The last item or store that the step has finished.
    cursor = IdField(blank=True)
    # The leases that the step is waiting for.
    awaited = models.JSONField(null=True)
    # Source revisions that the erased proposals cited, and sources that went or had to stay.
    cited = models.JSONField(default=list)
    erased_sources = models.JSONField(default=list)
    shared_sources = models.JSONField(default=list)
    counts = models.JSONField(default=dict)

    finished_at = models.DateTimeField(null=True)
    envelope = BytesField(default=b"")


class ErasureItem(models.Model):
    """A record with all its proposals, or one proposal of a record that stays."""

    erasure = models.ForeignKey(Erasure, models.PROTECT, related_name="items", db_index=False)
    target_id = IdField(db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["erasure", "target_id"], name="one_item_per_target")
        ]
