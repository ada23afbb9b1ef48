from django.db.models import QuerySet
from django.utils import timezone

from reviewhub.models import Consumer
from reviewhub.models.tokens import ApiToken


def pull_consumers(scope_id: str) -> QuerySet[Consumer]:
    return Consumer.objects.filter(scope=scope_id, slot=Consumer.Slot.PULL, removed_at=None)


def state_of(token: ApiToken) -> str:
    """One of revoked, expired, paused and active."""
    if token.revoked_at:
        return "revoked"
    if token.expires_at <= timezone.now():
        return "expired"
    return "paused" if token.paused_at else "active"
