"""The lists and charts of the home page, each over a few scopes or a few rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import ceil
from typing import Any

from django.db.models import F, OuterRef, Q, QuerySet, Subquery

from reviewhub.models import Hold, JournalHead, Proposal, Revision, Scope, Send
from reviewhub.models.journal import Audit
from reviewhub.queries.deliveries import spend_by_scope
from reviewhub.queries.lifecycle import ownerless_scopes
from reviewhub.queries.needs import Tally, expiring, first_id_at, in_use
from reviewhub.queries.proofs import latest_checkpoint
from reviewhub.queries.standing import with_standing

BAR_LIMIT = 999
ROWS = 6
SPEND_BARS = 4
AGES = [("Under a day", 0, 1), ("1 to 7 days", 1, 7), ("1 to 4 weeks", 7, 28), ("Older", 28, 9_000)]
AHEAD = [("In 7 days", 0, 7), ("8 to 14 days", 7, 14), ("15 to 30 days", 14, 30)]


@dataclass(frozen=True)
class Bar:
    label: str
    text: str
    # Percent of the full width.
    length: int


def _counted(tallies: dict[str, Tally]) -> list[Bar]:
    """No bars at all if there is nothing to count."""
    most = max(each.value for each in tallies.values())
    if not most:
        return []
    return [Bar(label, str(n), ceil(100 * n.value / most)) for label, n in tallies.items()]


def queue_ages(scope_ids: Sequence[str], now: datetime) -> list[Bar]:
    pending = Proposal.objects.filter(scope__in=scope_ids, state=Proposal.State.PENDING)

    def made(days: int) -> str:
        return first_id_at("prp", now - timedelta(days))

    return _counted(
        {
            label: Tally.of(pending.filter(id__gte=made(most), id__lt=made(least)), BAR_LIMIT)
            for label, least, most in AGES
        }
    )


def coming_expiries(scope_ids: Sequence[str], now: datetime) -> list[Bar]:
    return _counted(
        {
            label: Tally.of(
                expiring(scope_ids, now + timedelta(start), now + timedelta(end)), BAR_LIMIT
            )
            for label, start, end in AHEAD
        }
    )


def spending(scope_ids: Sequence[str], now: datetime) -> list[Bar]:
    """Against the monthly cap, for the few scopes that delivered last."""
    marked = Send.objects.filter(scope=OuterRef("id"), marked_at__isnull=False)
    scopes = Scope.objects.filter(id__in=scope_ids).alias(
        last=Subquery(marked.order_by("-marked_at").values("marked_at")[:1])
    )
    shown = list(scopes.order_by(F("last").desc(nulls_last=True), "name")[:SPEND_BARS])
    bars, spend = [], spend_by_scope(Q(scope__in=shown), now)
    for scope in shown:
        cents, cap = spend[scope.id], scope.monthly_cap_cents
        text = f"${cents / 100:,.2f} of ${cap / 100:,.2f}"
        bars.append(Bar(scope.name, text, min(100, ceil(100 * cents / max(cap, 1)))))
    return bars


def claims_of(revisions: QuerySet[Revision], now: datetime, *more: str) -> QuerySet[Any, Any]:
    return with_standing(revisions, now).values(
        "id", "record_id", "standing", "proposal__claim", "scope__name", *more
    )


def known_to_agents(scope_ids: Sequence[str], now: datetime) -> list[Any]:
    """The newest records that are not withdrawn or retired, read from the end of each scope."""
    ends = (in_use().filter(scope=each).order_by("-id").values("id")[:ROWS] for each in scope_ids)
    every = Revision.objects.values_list("id", flat=True)
    # Asked for OR, PostgreSQL would read every revision. Asked to sort, so would SQLite.
    ids = sorted(every.none().union(*(every.filter(id__in=end) for end in ends)))[-ROWS:]
    return list(claims_of(Revision.objects.filter(id__in=ids), now).order_by("-id"))


def site_state(*, for_admin: bool) -> dict[str, Any]:
    """Counts and times only, since a site role reads nothing inside a scope."""
    state = {
        "entries": JournalHead.objects.get().size,
        "checkpoint": latest_checkpoint(),
        "audit": Audit.objects.exclude(finished_at=None).defer("problems").order_by("id").last(),
        "holds": Tally.of(Hold.objects.filter(cleared_at=None)),
    }
    return state | ({"ownerless": Tally.of(ownerless_scopes())} if for_admin else {})
