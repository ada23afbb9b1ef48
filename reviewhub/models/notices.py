"""What is owed to whom by mail. These rows hold counts and IDs, never text."""

from django.db import models
from django.utils import timezone

from reviewhub.models.people import Person
from reviewhub.models.scopes import Scope


class NoticeCursor(models.Model):
    """One row: how far the journal and the clock have been turned into notices."""

    entries = models.BigIntegerField()
    read_at = models.DateTimeField()


class Mailbox(models.Model):
    person = models.OneToOneField(Person, models.PROTECT, primary_key=True, related_name="mailbox")
    wants_stops = models.BooleanField(default=True)
    wants_digest = models.BooleanField(default=True)
    # A scheduler is writing to this person, or failed to and leaves them alone until then.
    leased_until = models.DateTimeField(default=timezone.now)
    stops_due_at = models.DateTimeField(default=timezone.now)
    digest_due_at = models.DateTimeField(db_index=True)
    # A customer has asked for a sign-in link, and when they may ask again.
    wants_link = models.BooleanField(default=False, db_index=True)
    link_allowed_at = models.DateTimeField(default=timezone.now)


class Notice(models.Model):
    """Deliveries stopped in a scope. Deleted once the mail server has taken the message."""

    class Reason(models.TextChoices):
        HOLD = "hold", "New holds"
        SOURCE = "source", "Sources that changed"
        DISPUTE = "dispute", "Records disputed"
        HEARTBEAT = "heartbeat", "Sources not confirmed in time"
        EXPIRY = "expiry", "Records that expired"
        RESTORE = "restore", "Restores from a backup, after which an owner must reopen the scope"

    mailbox = models.ForeignKey(Mailbox, models.CASCADE, related_name="notices")
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="+", db_index=False)
    reason = models.CharField(max_length=10, choices=Reason)
    count = models.PositiveIntegerField()
