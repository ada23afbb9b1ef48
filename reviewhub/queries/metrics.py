"""Counts over the whole installation. None reads rows that grow with the records."""

from datetime import datetime

from django.db.models import Count, Min

from reviewhub.models import Audit, Hold, JournalHead


def open_holds(now: datetime) -> dict[str, tuple[int, datetime]]:
    """For every reason: how many are open, and since when."""
    holds = Hold.objects.filter(cleared_at=None).values_list("reason")
    rows = holds.annotate(Count("id"), Min("opened_at"))
    return dict.fromkeys(Hold.Reason.values, (0, now)) | {why: (n, at) for why, n, at in rows}


def journal_size() -> int:
    return JournalHead.objects.get().size


def latest_audit() -> tuple[int, datetime] | None:
    """How many problems it found, and when it finished."""
    audit = Audit.objects.exclude(finished_at=None).defer("problems").order_by("id").last()
    return (audit.problem_count, audit.finished_at) if audit and audit.finished_at else None
