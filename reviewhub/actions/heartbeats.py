"""Journaling a missed heartbeat, for the feed. The gate reads the due time, not this."""

from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from reviewhub.actions.change import scope_change
from reviewhub.models import Entry, Source
from reviewhub.queries.actors import SYSTEM
from reviewhub.queries.journal import unindexed


def _unnoted(now: datetime) -> QuerySet[Source]:
    noted = Entry.objects.alias(kind=unindexed("action")).filter(
        subject_id=OuterRef("id"),
        kind="source.heartbeat_missed",
        time__gte=OuterRef("heartbeat_due_at"),
    )
    silent = Source.objects.filter(heartbeat_due_at__lte=now, withdrawn_at=None)
    return silent.filter(~Exists(noted), scope__withdrawn_at=None)


def note_missed_heartbeats() -> None:
    for source_id, scope_id in list(_unnoted(timezone.now()).values_list("id", "scope")):
        with scope_change(SYSTEM, scope_id, None) as change:
            if _unnoted(change.now).filter(id=source_id).exists():
                change.log("source.heartbeat_missed", source_id)
