"""Holds each provider request to its account's rate limit, and times it."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import timedelta
from time import perf_counter, sleep

from django.utils import timezone

from reviewhub.actions.allowance import pause_account, spend
from reviewhub.jobs.latency import record_call
from reviewhub.jobs.outcomes import LONGEST_RETRY_AFTER
from reviewhub.jobs.slots import Slots
from reviewhub.provider.errors import NotApplied
from reviewhub.queries.allowance import Calls, allowance_of, time_until
from reviewhub.queues import Queue

CALLS_AT_ONCE = 16
# A request sleeps for its turn only if that is this near. Otherwise its job is put off.
PACING = timedelta(seconds=1)
# A job that was put off comes back to room for more than the one request.
HEAD_START = timedelta(seconds=2)
READ, WRITE = Calls(reads=1), Calls(writes=1)


@dataclass(frozen=True)
class _Purse:
    queue: Queue
    pacing: timedelta = PACING
    # By account and kind: the calls that were booked when the job was leased.
    booked: Counter[tuple[str, Calls]] = field(default_factory=Counter)
    began: float = field(default_factory=perf_counter)


# Outside a job, a person or a token is waiting for the answer.
_ON_REQUEST = _Purse(Queue.DELIVERIES)
_purse = ContextVar("purse", default=_ON_REQUEST)
# The threads of `each` share their caller's database connection, so they take turns with it.
_one_at_a_time = threading.Lock()


def spending(queue: Queue, account: str, booked: Calls) -> AbstractContextManager[None]:
    calls = Counter({(account, READ): booked.reads, (account, WRITE): booked.writes})
    return _paying_from(_Purse(queue, booked=calls))


def waiting_for_turns() -> AbstractContextManager[None]:
    """For a command, which has no job to put off and may sleep."""
    return _paying_from(_Purse(Queue.DELIVERIES, pacing=LONGEST_RETRY_AFTER))


@contextmanager
def _paying_from(purse: _Purse) -> Iterator[None]:
    before = _purse.set(purse)
    try:
        yield
    finally:
        _purse.reset(before)


class AccountMeter:
    """With no account, it is the Local workspace's, which has no rate limit."""

    def __init__(self, account: str = "") -> None:
        self._account = account
        self._for_writes = Slots(CALLS_AT_ONCE)

    @contextmanager
    def turn(self, *, is_read: bool) -> Iterator[None]:
        purse = _purse.get()
        is_batch = purse.queue == Queue.WRITES
        with self._for_writes.one(purse.began, is_read=is_read) if is_batch else nullcontext():
            if self._account:
                self._pay(purse, READ if is_read else WRITE)
            yield

    def _pay(self, purse: _Purse, call: Calls) -> None:
        with _one_at_a_time:
            now = timezone.now()
            is_booked = purse.booked[self._account, call] > 0
            if is_booked:
                purse.booked[self._account, call] -= 1
            owed = Calls() if is_booked else call
            wait = time_until(allowance_of(self._account, now), purse.queue, owed, now)
            if not is_booked and wait <= purse.pacing:
                wait = spend(self._account, purse.queue, call, within=purse.pacing)
        if wait > purse.pacing:
            seconds = (wait + HEAD_START).total_seconds()
            raise NotApplied("Waiting for the provider's rate limit", retry_after=seconds)
        sleep(wait.total_seconds())

    def ended(self, status: int | None, seconds: float, pause: float | None) -> None:
        record_call(not self._account, status, seconds)
        if self._account and pause:
            longest = LONGEST_RETRY_AFTER.total_seconds()
            with _one_at_a_time:
                pause_account(self._account, timedelta(seconds=min(pause, longest)))
