"""When the records that wait to be stored or deleted will be done."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, Min, QuerySet
from django.utils import timezone

from reviewhub.models import Operation, Scope, Workspace
from reviewhub.queries.allowance import (
    PER_RECORD,
    account_of,
    allowance_of,
    refill_times,
    time_until,
)
from reviewhub.queries.operations import BATCHED
from reviewhub.queues import Queue

# A shorter one is over before a page could say so.
LONG_BACKLOG = 100
PACE_OVER = timedelta(minutes=1)


@dataclass(frozen=True)
class Backlog:
    # Records that wait to be stored, or deleted from their store.
    writes: int
    # None until there is a rate limit or a recent pace to go by.
    left: timedelta | None


def backlog_of(scope: Scope) -> Backlog | None:
    """None unless it is long. Scopes take turns, so of the others' only as many come first."""
    own = scope.operations.filter(state=Operation.State.PENDING, kind__in=BATCHED).count()
    if own < LONG_BACKLOG:
        return None
    workspaces = _sharing_with(scope.workspace)
    rows = _waiting().filter(scope__workspace__in=workspaces).values_list("scope")
    first = sum(min(count, own) for _, count in rows.annotate(Count("id")))
    return Backlog(own, _time_for(first, workspaces))


def _waiting() -> QuerySet[Operation]:
    return Operation.objects.filter(state=Operation.State.PENDING, kind__in=BATCHED)


def _sharing_with(workspace: Workspace) -> list[Workspace]:
    if account := account_of(workspace):
        return [each for each in Workspace.objects.all() if account_of(each) == account]
    return [workspace]


def _time_for(records: int, workspaces: list[Workspace]) -> timedelta | None:
    """By the rate limit or by the pace of the last minute, whichever is slower."""
    now, estimates = timezone.now(), []
    if account := account_of(workspaces[0]):
        wait = time_until(allowance_of(account, now), Queue.WRITES, PER_RECORD, now)
        estimates.append(wait + max(refill_times(PER_RECORD * records)))
    # A finished operation's `due_at` is the end of its last lease, and is indexed.
    lately = Operation.objects.filter(
        state=Operation.State.CONFIRMED,
        kind__in=BATCHED,
        due_at__gt=now - PACE_OVER,
        finished_at__gt=now - PACE_OVER,
        scope__workspace__in=workspaces,
    ).aggregate(done=Count("id"), since=Min("finished_at"))
    if lately["done"] >= LONG_BACKLOG:
        estimates.append((now - lately["since"]) * records / lately["done"])
    return max(estimates, default=None)
