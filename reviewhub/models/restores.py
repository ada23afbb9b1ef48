"""What the removal log holds, and what a restore made of it. IDs only."""

from django.db import models
from django.db.models import Q

from reviewhub.models.deliveries import Send
from reviewhub.models.fields import BytesField, IdField, NewId
from reviewhub.models.workspaces import Workspace


class RemovalBatch(models.Model):
    """A file of the removal log that this database has written, or has replayed."""

    id = models.BigAutoField(primary_key=True)
    sha256 = models.CharField(max_length=64, unique=True)
    # None for one that was replayed.
    number = models.BigIntegerField(null=True, unique=True)
    # The file's bytes, from the commit of what they tell until the log has them.
    unwritten = BytesField(null=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["id"], condition=Q(unwritten__isnull=False), name="unwritten_removals"
            )
        ]


class Restore(models.Model):
    id = IdField(primary_key=True, default=NewId("rst"))
    backup_at = models.DateTimeField()
    restored_at = models.DateTimeField()
    # Otherwise the log was missing or had gaps, and removals may have been lost.
    log_complete = models.BooleanField()


class Replayed(models.Model):
    """Something that happened after the backup, and what the restore did about it."""

    class Outcome(models.TextChoices):
        REPEATED = "repeated", "Repeated"
        ABSENT = "absent", "Not in the backup"
        LEFT = "left", "Not repeated: check it"

    id = IdField(primary_key=True, default=NewId("rpl"))
    restore = models.ForeignKey(Restore, models.PROTECT, related_name="replayed", db_index=False)
    # Empty for what happened to an account or to the installation.
    scope_id = IdField(blank=True)
    action = IdField()
    subject_id = IdField()
    happened_at = models.DateTimeField()
    outcome = models.CharField(max_length=10, choices=Outcome)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["scope_id", "restore", "action", "subject_id"], name="replayed_once"
            )
        ]


class SessionSearch(models.Model):
    """A workspace whose sessions since a backup are still to be looked through."""

    workspace = models.OneToOneField(Workspace, models.PROTECT, primary_key=True, related_name="+")
    since = models.DateTimeField()


class FoundRecord(models.Model):
    """A record in the message of a found session. The database may have no revision of it."""

    send = models.ForeignKey(Send, models.CASCADE, related_name="found_records")
    record_id = IdField(db_index=True)
