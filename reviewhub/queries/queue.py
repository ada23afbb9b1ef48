"""The proposals that wait for a decision."""

from django.db.models import Exists, OuterRef, QuerySet

from reviewhub.models import Approval, Proposal
from reviewhub.queries.access import Right, scope_ids
from reviewhub.queries.actors import User


def proposals_for(user: User, state: str, right: Right = Right.READ) -> QuerySet[Proposal]:
    return Proposal.objects.filter(state=state, scope__in=scope_ids(user, right))


def waiting_for(user: User) -> QuerySet[Proposal]:
    """Pending in a scope that the user reviews, and not yet signed by them."""
    signed = Approval.objects.filter(revision__proposal=OuterRef("id"), approver_id=user.id)
    return proposals_for(user, Proposal.State.PENDING, Right.REVIEW).filter(~Exists(signed))


def next_proposal_id(user: User, *, after: str = "", scope_id: str = "") -> str | None:
    """The first after `after`; at the end of the queue it starts over with what was skipped."""
    waiting = waiting_for(user).order_by("id").values_list("id", flat=True)
    if scope_id:
        waiting = waiting.filter(scope_id=scope_id)
    return waiting.filter(id__gt=after).first() or waiting.filter(id__lt=after).first()
