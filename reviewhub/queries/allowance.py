"""How much of a provider account's rate limit is left, for each kind of work."""

import os
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings

from reviewhub.formats.digests import sha256_hex
from reviewhub.models import Workspace
from reviewhub.models.workers import Allowance
from reviewhub.queues import Queue

MINUTE = timedelta(minutes=1)
# The part of each bucket that a queue's work must leave for more urgent work.
LEFT_FOR_OTHERS = {
    Queue.WITHDRAWALS: 0,
    Queue.ERASURES: 0.15,
    Queue.DELIVERIES: 0.25,
    Queue.WRITES: 0.5,
    Queue.BULK: 0.5,
    Queue.SCHEDULE: 0.5,
}


@dataclass(frozen=True)
class Calls:
    """A write is any request but a GET."""

    reads: int = 0
    writes: int = 0

    def __mul__(self, times: int) -> "Calls":
        return Calls(self.reads * times, self.writes * times)


# A create and its read-back, or a delete and the read that shows it.
PER_RECORD = Calls(reads=1, writes=1)


def account_of(workspace: Workspace) -> str:
    """Workspaces with one key are one account. Empty where there is no limit, or no key."""
    key = "" if workspace.is_local else os.environ.get(workspace.key_variable, "").strip()
    return f"acc_{sha256_hex(os.fsencode(key))[:24]}" if key else ""


def allowance_of(account: str, now: datetime) -> Allowance:
    return Allowance.objects.filter(account=account).first() or Allowance(account, now, now, now)


def refill_times(calls: Calls) -> tuple[timedelta, timedelta]:
    """How long the bucket of reads, and that of writes, take to win these calls back."""
    return (
        MINUTE * calls.reads / settings.PROVIDER_READS_PER_MINUTE,
        MINUTE * calls.writes / settings.PROVIDER_WRITES_PER_MINUTE,
    )


def _share(queue: Queue) -> timedelta:
    return MINUTE * (1 - LEFT_FOR_OTHERS[queue])


def _buckets(allowance: Allowance, calls: Calls) -> list[tuple[datetime, timedelta]]:
    """Of those that the calls draw on: when each is full, and what they would add to that."""
    full_at = (allowance.reads_full_at, allowance.writes_full_at)
    return [each for each in zip(full_at, refill_times(calls), strict=True) if each[1]]


def time_until(allowance: Allowance, queue: Queue, calls: Calls, now: datetime) -> timedelta:
    """Until the queue may make these calls."""
    # Under a very low limit, what exceeds the queue's whole share goes once the bucket is full.
    moments = [
        full_at - max(_share(queue) - cost, timedelta(0))
        for full_at, cost in _buckets(allowance, calls)
    ]
    return max(now, allowance.paused_until, *moments) - now


def room_for(allowance: Allowance, queue: Queue, calls: Calls, now: datetime) -> int:
    """How many times over the buckets hold these calls for the queue."""
    return min(
        (now + _share(queue) - max(full_at, now)) // cost
        for full_at, cost in _buckets(allowance, calls)
    )
