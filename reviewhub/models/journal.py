from django.db import models

from reviewhub.models.fields import BytesField, IdField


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
            models.Index(fields=[column, "index"], name=f"entries_by_{column}")
            for column in ("actor_id", "action", "scope_id", "record_id", "subject_id")
        ]
