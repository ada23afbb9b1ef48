"""Spending a provider account's rate limit. It is in the database, so every process shares it."""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from reviewhub.models.workers import Allowance
from reviewhub.queries.allowance import MINUTE, Calls, refill_times, time_until
from reviewhub.queues import Queue


def lock_allowance(account: str) -> Allowance:
    unused = dict.fromkeys(
        ("reads_full_at", "writes_full_at", "paused_until"), timezone.now() - MINUTE
    )
    return Allowance.objects.select_for_update().get_or_create(account=account, defaults=unused)[0]


def charge(allowance: Allowance, calls: Calls, now: datetime) -> None:
    reads, writes = refill_times(calls)
    allowance.reads_full_at = max(allowance.reads_full_at, now) + reads
    allowance.writes_full_at = max(allowance.writes_full_at, now) + writes
    allowance.save()


def spend(account: str, queue: Queue, calls: Calls, *, within: timedelta) -> timedelta:
    """Returns the time until the calls may be made. They are booked if that is `within` reach."""
    with transaction.atomic():
        allowance, now = lock_allowance(account), timezone.now()
        wait = time_until(allowance, queue, calls, now)
        if wait <= within:
            charge(allowance, calls, now)
    return wait


def pause_account(account: str, wait: timedelta) -> None:
    with transaction.atomic():
        allowance = lock_allowance(account)
        allowance.paused_until = max(allowance.paused_until, timezone.now() + wait)
        allowance.save()
