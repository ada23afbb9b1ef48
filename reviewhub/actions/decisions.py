"""Turning a proposal down, or sending it back."""

from collections.abc import Sequence

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.inputs import MAX_REASON_CHARS, check_text
from reviewhub.actions.proposals import open_proposal
from reviewhub.models import Proposal
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.candidates import awaits_owner
from reviewhub.queries.refusals import Stale


def reject(user: User, *, proposal_id: str, version: int, reason: str) -> None:
    _decide(user, proposal_id, version, reason, Proposal.State.REJECTED)


def request_changes(user: User, *, proposal_id: str, version: int, reason: str) -> None:
    _decide(user, proposal_id, version, reason, Proposal.State.CHANGES_REQUESTED)


def decline(user: User, *, proposal_id: str, reason: str) -> None:
    """An owner rejects a signed change instead of acknowledging it."""
    found, _ = find(user, Proposal.objects.all(), proposal_id, Right.CONSENT)
    check_text(reason, field="reason", limit=MAX_REASON_CHARS)
    with scope_change(user, found.scope_id, Right.CONSENT) as change:
        proposal = open_proposal(proposal_id, found.version)
        if not proposal.signed_at or not awaits_owner(proposal):
            raise Stale("This proposal does not wait for an owner.")
        record_decision(change, user, [proposal], reason, Proposal.State.REJECTED)


def _decide(user: User, proposal_id: str, version: int, reason: str, state: Proposal.State) -> None:
    right = Right.DECIDE if state == Proposal.State.REJECTED else Right.REVIEW
    proposal, _ = find(user, Proposal.objects.all(), proposal_id, right)
    check_text(reason, field="reason", limit=MAX_REASON_CHARS)
    with scope_change(user, proposal.scope_id, right) as change:
        repeat = Proposal.objects.filter(id=proposal_id, state=state, decided_by=user.person)
        if repeat.filter(version=version, reason=reason).exists():
            return
        proposal = open_proposal(proposal_id, version)
        if state == Proposal.State.CHANGES_REQUESTED and hasattr(proposal, "revision"):
            raise Stale("A signature has frozen these bytes, so they cannot be changed. Reject it.")
        if state == Proposal.State.CHANGES_REQUESTED and proposal.source_revision_id is None:
            raise Stale("This claim needs evidence. Give it some, or reject it.")
        record_decision(change, user, [proposal], reason, state)


def record_decision(
    change: Change, user: User, proposals: Sequence[Proposal], reason: str, state: Proposal.State
) -> None:
    Proposal.objects.filter(id__in=[each.id for each in proposals]).update(
        state=state,
        reason=reason,
        decided_by=user.person,
        decided_at=change.now if state == Proposal.State.REJECTED else None,
    )
    for each in proposals:
        change.log(f"proposal.{state}", each.id, record_id=each.record_key, reason=reason)
