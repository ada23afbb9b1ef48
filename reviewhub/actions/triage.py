"""Assigning proposals, and rejecting many at once."""

from collections.abc import Iterator

from django.db.models import QuerySet

from reviewhub.actions.change import CHUNK, scope_change
from reviewhub.actions.decisions import record_decision
from reviewhub.actions.inputs import MAX_REASON_CHARS, check_text
from reviewhub.models import Proposal
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.batches import batched
from reviewhub.queries.queue_filters import Filter, reviewers_of
from reviewhub.queries.refusals import Refusal, Stale


def assign(user: User, *, proposal_id: str, assignee_id: str) -> None:
    """An empty `assignee_id` hands it back to every reviewer."""
    proposal, _ = find(user, Proposal.objects.all(), proposal_id, Right.OPERATE)
    if not proposal.is_open:
        raise Stale("This proposal has been decided.")
    _assign(user, proposal.scope_id, Proposal.objects.filter(id=proposal_id), assignee_id)


def assign_matching(user: User, *, chosen: Filter, last_id: str, count: int, to: str) -> int:
    rows = _as_counted(user, chosen, last_id, count)
    for scope_id in _scopes(rows):
        _require_reviewer(scope_id, to)
    return sum(_assign(user, scope_id, chunk, to) for scope_id, chunk in _chunks(rows))


def reject_matching(user: User, *, chosen: Filter, last_id: str, count: int, reason: str) -> int:
    """A chunk a transaction. If it is cut short, the same call finishes the rest."""
    check_text(reason, field="reason", limit=MAX_REASON_CHARS)
    rejected = 0
    for scope_id, chunk in _chunks(_as_counted(user, chosen, last_id, count)):
        with scope_change(user, scope_id, Right.REVIEW) as change:
            proposals = list(chunk.only("record_key"))
            record_decision(change, user, proposals, reason, Proposal.State.REJECTED)
        rejected += len(proposals)
    return rejected


def _as_counted(user: User, chosen: Filter, last_id: str, count: int) -> QuerySet[Proposal]:
    """`last_id` is the newest of those counted. An older one can still come to match, if edited."""
    rows = chosen.decidable(user).filter(id__lte=last_id)
    if rows.count() > count:
        raise Stale("More proposals match than when you were shown the count. Nothing was done.")
    return rows


def _scopes(rows: QuerySet[Proposal]) -> list[str]:
    return list(rows.values_list("scope", flat=True).distinct())


def _chunks(rows: QuerySet[Proposal]) -> Iterator[tuple[str, QuerySet[Proposal]]]:
    """Each is read under its scope's lock, so what was decided meanwhile drops out."""
    for scope_id in _scopes(rows):
        ids = list(rows.filter(scope=scope_id).order_by("id").values_list("id", flat=True))
        for some in batched(ids, CHUNK):
            yield scope_id, rows.filter(id__in=some)


def _require_reviewer(scope_id: str, assignee_id: str) -> None:
    if assignee_id and assignee_id not in reviewers_of(scope_id):
        raise Refusal("A proposal can be assigned only to a reviewer of its scope.")


def _assign(user: User, scope_id: str, rows: QuerySet[Proposal], assignee_id: str) -> int:
    with scope_change(user, scope_id, Right.OPERATE) as change:
        _require_reviewer(scope_id, assignee_id)
        moved = rows.filter(decided_at=None).exclude(assignee=assignee_id or None)
        records = dict(moved.values_list("id", "record_key"))
        Proposal.objects.filter(id__in=records).update(assignee=assignee_id or None)
        related = [assignee_id] if assignee_id else []
        for proposal_id, record_id in records.items():
            change.log("proposal.assigned", proposal_id, record_id=record_id, related=related)
    return len(records)
