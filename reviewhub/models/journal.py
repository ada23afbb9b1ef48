from django.db import models

from reviewhub.models.fields import BytesField, IdField

_BROAD = ("actor_id", "action", "outcome")


class JournalHead(models.Model):
    """The one row that appenders lock. It exists before the first entry does."""

    # Names this log in its checkpoints.
    origin = models.CharField(max_length=100)
    size = models.BigIntegerField(default=0)
    peaks = BytesField(default=b"")


class Entry(models.Model):
    """Append-only: triggers refuse every change but the blanking of `detail` and `salt`."""

    index = models.BigIntegerField(primary_key=True)
    # The Merkle leaf, exactly as hashed.
    header = BytesField()
    # The leaf hash, then the hash of each larger complete subtree that ends here.
    nodes = BytesField()
    detail = models.BinaryField(null=True)
    salt = models.BinaryField(null=True)

    # Copies of header fields, for filtering.
    time = models.DateTimeField()
    actor_id = IdField()
    action = IdField()
    outcome = IdField()
    scope_id = IdField(blank=True)
    record_id = IdField(blank=True)
    subject_id = IdField(blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["time", "index"], name="entries_by_time"),
            *(
                models.Index(fields=[column, "index"], name=f"entries_by_{column}")
                for column in (*_BROAD, "scope_id", "record_id", "subject_id")
            ),
            *(
                models.Index(fields=["scope_id", column, "index"], name=f"scope_entries_{column}")
                for column in _BROAD
            ),
        ]


class Mention(models.Model):
    """The lookup index: this entry names an ID or a hash."""

    # 64 bits of the SHA-256 of what is named.
    key = models.BigIntegerField()
    entry = models.ForeignKey(Entry, models.DO_NOTHING, db_constraint=False, db_index=False)
    # Such a row is shown only to those who may read the detail, and is deleted with it.
    in_detail = models.BooleanField()

    class Meta:
        indexes = [
            models.Index(fields=["key", "entry"], name="mentions_by_key"),
            models.Index(fields=["entry"], name="mentions_of_entry"),
        ]


class SignedCheckpoint(models.Model):
    size = models.BigIntegerField(primary_key=True)
    note = models.TextField()
    signed_at = models.DateTimeField()
    mailed_at = models.DateTimeField(null=True)


class Audit(models.Model):
    """One check of the journal, and of the tables against it. It names IDs, never text."""

    requested_at = models.DateTimeField()
    # When a worker took it. If that worker dies, another takes it over.
    alive_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    entries = models.BigIntegerField(default=0)
    problem_count = models.BigIntegerField(default=0)
    problems = models.JSONField(default=list)
