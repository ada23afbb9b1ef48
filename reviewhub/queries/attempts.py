"""Attempts that may still have an effect, even though their operation was cancelled."""

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from reviewhub.models import Operation


def open_attempts() -> QuerySet[Operation]:
    """A worker is on each. Cancelling keeps the lease until that worker lets go or dies."""
    return Operation.objects.exclude(lease="").filter(due_at__gt=timezone.now())


def may_still_land() -> QuerySet[Operation]:
    """Cancelled, but still running, or with a request of unknown outcome that is not yet quiet."""
    quiet_since = timezone.now() - settings.QUIET_PERIOD
    lately = Q(unsure_since__gt=quiet_since) | (~Q(lease="") & Q(due_at__gt=quiet_since))
    unsure = Operation.objects.filter(lately, unsure_since__isnull=False)
    return (open_attempts() | unsure).filter(state=Operation.State.CANCELLED)
