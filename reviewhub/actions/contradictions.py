"""Resolving a likely contradiction, other than by rejecting the proposal."""

from collections.abc import Collection
from typing import Literal

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.proposals import open_proposal
from reviewhub.models import Proposal
from reviewhub.models.search import BothHold, ProposalFlag
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.candidates import reviewable
from reviewhub.queries.neighbours import Neighbour, neighbours_of
from reviewhub.queries.refusals import Refusal, Stale


def resolve(
    user: User,
    *,
    proposal_id: str,
    version: int,
    other_id: str,
    other_version: int,
    how: Literal["both_hold", "supersede"],
) -> None:
    """Neither signs anything: a superseded record stays live until the proposal is accepted."""
    found, _ = find(user, Proposal.objects.all(), proposal_id, Right.REVIEW)
    with scope_change(user, found.scope_id, Right.REVIEW) as change:
        proposal = open_proposal(proposal_id, version)
        near = neighbours_of(change.scope_id, [proposal]).get(proposal_id, [])
        shown = (n for n in near if (n.other.id, n.other.version) == (other_id, other_version))
        if (neighbour := next(shown, None)) is None:
            raise Stale("The other claim has changed since you opened this page.")
        if how == "supersede":
            _supersede(change, neighbour)
        else:
            _both_hold(change, neighbour)
        settled = neighbour.relation.kind
        if not any(n.is_flagged and n.relation.kind == settled for n in near if n is not neighbour):
            ProposalFlag.objects.filter(proposal=proposal, code=settled).delete()


def state_both_hold(change: Change, pairs: Collection[tuple[str, str]]) -> None:
    """Each pair is a proposal's ID and a neighbour's. Other pairs have nothing to resolve."""
    rows = reviewable().filter(id__in=[key for key, _ in pairs], scope=change.scope)
    for key, near in neighbours_of(change.scope_id, list(rows)).items():
        for neighbour in near:
            if (key, neighbour.other.id) in pairs and not neighbour.is_superseded:
                _both_hold(change, neighbour)


def _both_hold(change: Change, neighbour: Neighbour) -> None:
    proposal, other = neighbour.proposal, neighbour.other
    if neighbour.is_superseded:
        _aim(proposal, None)
    elif neighbour.both_hold:
        return
    BothHold.objects.get_or_create(proposal=proposal, other_id=other.id)
    change.log(
        "proposal.both_hold",
        proposal.id,
        record_id=proposal.record_key,
        related=[other.id, other.record_key],
    )


def _supersede(change: Change, neighbour: Neighbour) -> None:
    proposal, other = neighbour.proposal, neighbour.other
    if not other.is_live:
        raise Refusal("Only a live record can be superseded. Reject one of the two proposals.")
    if proposal.supersedes_id not in (None, other.record_key):
        raise Refusal("A proposal supersedes one record. Withdraw the other on its own page.")
    _aim(proposal, other.record_key)
    change.log(
        "proposal.supersedes",
        proposal.id,
        record_id=proposal.record_key,
        related=[other.record_key],
    )


def _aim(proposal: Proposal, record_id: str | None) -> None:
    """A new version, so that nobody signs from a page that did not show this."""
    if hasattr(proposal, "revision"):
        raise Stale("A signature has frozen this proposal, and with it what it supersedes.")
    row = Proposal.objects.filter(id=proposal.id)
    row.update(supersedes=record_id, version=proposal.version + 1)
