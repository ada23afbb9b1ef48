"""What waits for a person. Every count stops at a limit, however much there is."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from reviewhub.models import AnswerCheck, Delivery, Proposal, Record, Revision, Scope, Send
from reviewhub.models.scopes import MovePlan
from reviewhub.queries.access import Right, scope_ids
from reviewhub.queries.actors import User
from reviewhub.queries.compiled import compiled
from reviewhub.queries.holds import open_holds
from reviewhub.queries.paging import first_ids
from reviewhub.queries.queue import waiting_for_owner, wanting
from reviewhub.queries.restores import frozen_scopes

EXPIRES_SOON = timedelta(days=14)
LONG_WAIT = timedelta(days=14)
# Older answers and expiries stay on their scope's pages.
RECENT = timedelta(days=30)
MOST = 99

Build = Callable[[User], QuerySet[Any]]


def _one_past(rows: QuerySet[Any], limit: int) -> QuerySet[Any, Any]:
    return rows.order_by().values_list("pk")[: limit + 1]


@compiled
def _counted(user: User, *, rows: Build) -> QuerySet[Any, Any]:
    return _one_past(rows(user), MOST)


@compiled
def _to_review(user: User) -> QuerySet[Any, str]:
    return first_ids(wanting(user), scope_ids(user, Right.REVIEW), MOST + 1)


@dataclass(frozen=True)
class Tally:
    value: int
    limit: int

    @classmethod
    def of(cls, rows: QuerySet[Any], limit: int = MOST) -> "Tally":
        return cls(len(_one_past(rows, limit)), limit)

    @classmethod
    def for_user(cls, rows: Build, user: User) -> "Tally":
        """As `of(rows(user))` but quicker, for the queries that `compiled` can take."""
        return cls(len(_counted(user, rows=rows)), MOST)

    @classmethod
    def to_review(cls, user: User) -> "Tally":
        return cls(len(_to_review(user)), MOST)

    def __bool__(self) -> bool:
        return self.value > 0

    def __str__(self) -> str:
        return f"{self.limit:,}+" if self.value > self.limit else f"{self.value:,}"


@dataclass(frozen=True)
class Need:
    key: str
    label: str
    url: str
    count: Tally

    @property
    def asks_customer(self) -> bool:
        return self.key in ("frozen", "reviews", "changes", "extensions", "evidence")


def first_id_at(prefix: str, moment: datetime) -> str:
    """IDs sort by creation, so an age is a range of an index that ends in the ID."""
    return f"{prefix}_{int(moment.timestamp() * 1_000_000):014x}"


def awaiting_signature(user: User) -> QuerySet[Scope]:
    """Scopes whose owner must extend approvals to a new consumer, or sign a move."""
    waits = Q(awaits_extension=True) | Q(id__in=MovePlan.objects.values("scope"))
    return Scope.objects.filter(waits, id__in=scope_ids(user, Right.OWN), withdrawn_at=None)


def unchecked_runs(user: User, now: datetime) -> QuerySet[Delivery]:
    """Recent runs in which every answer is usable and one has no verdict."""
    sends = Send.objects.filter(delivery=OuterRef("id"), abandoned_at=None)
    return Delivery.objects.filter(
        Exists(sends.filter(~Exists(AnswerCheck.objects.filter(send=OuterRef("id"))))),
        ~Exists(sends.filter(Q(ended_at=None) | ~Q(problem="") | Q(erased_at__isnull=False))),
        scope__in=scope_ids(user, Right.REVIEW),
        kind=Delivery.Kind.RUN,
        id__gte=first_id_at("run", now - RECENT),
        cancelled_at=None,
    )


def in_use() -> QuerySet[Revision]:
    """Heads that are neither withdrawn nor retired, whether or not they are deliverable now."""
    # Not a join, which SQLite would start from every record that nothing supersedes.
    record = Record.objects.filter(
        id=OuterRef("record"), head=OuterRef("id"), withdrawn_at=None, superseded_by=None
    )
    return Revision.objects.filter(Exists(record), status="active")


def expiring(scopes: Any, start: datetime, end: datetime) -> QuerySet[Any]:
    """Records in use, by the `expiry` that the renewal scheduler keeps in step with the policy."""
    dated = in_use().annotate(expiry=Coalesce("watched_expiry", "expires_at"))
    return dated.filter(scope__in=scopes, expiry__gt=start, expiry__lte=end)


def expiring_for(user: User, now: datetime) -> QuerySet[Any]:
    return expiring(scope_ids(user, Right.OPERATE), now - RECENT, now + EXPIRES_SOON)


def long_waiting(user: User, now: datetime) -> Tally:
    old = Proposal.objects.filter(
        scope__in=scope_ids(user, Right.OWN),
        state=Proposal.State.PENDING,
        signed_at=None,
        id__lt=first_id_at("prp", now - LONG_WAIT),
    )
    return Tally.of(old)


def needs_of(user: User, now: datetime) -> list[Need]:
    """Only those that have something in them, the most urgent first."""
    mine = Proposal.objects.filter(scope__in=scope_ids(user, Right.PROPOSE))
    returned = mine.filter(state=Proposal.State.CHANGES_REQUESTED, proposed_by=user.id)
    bare = mine.filter(state=Proposal.State.NEEDS_EVIDENCE)
    holds = open_holds(user).filter(scope__in=scope_ids(user, Right.OPERATE))
    changes = Tally.for_user(waiting_for_owner, user)
    frozen = frozen_scopes().filter(id__in=scope_ids(user, Right.OWN))
    kinds = [
        ("frozen", "Scopes to reopen", "/restored/", Tally.of(frozen)),
        ("holds", "Holds", "/holds/", Tally.of(holds)),
        ("extensions", "Scopes to sign for", "/#extensions", Tally.of(awaiting_signature(user))),
        ("changes", "Changes to acknowledge", "/#changes", changes),
        ("reviews", "Proposals to review", "/review/", Tally.to_review(user)),
        ("runs", "Runs to check", "/#runs", Tally.of(unchecked_runs(user, now))),
        ("expiring", "Records expiring", "/#expiring", Tally.of(expiring_for(user, now))),
        ("returned", "Sent back to you", "/review/?state=changes_requested", Tally.of(returned)),
        ("evidence", "Claims without evidence", "/review/?state=needs_evidence", Tally.of(bare)),
    ]
    return [Need(*kind) for kind in kinds if kind[-1]]
