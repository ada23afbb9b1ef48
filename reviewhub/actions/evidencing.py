"""Giving a waiting claim its evidence: a passage of a source, or an owner's own statement."""

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.drafting import Draft, Drafter, fingerprint
from reviewhub.actions.evidence import own_date
from reviewhub.actions.inputs import check_text
from reviewhub.actions.proposal_rows import save_edit
from reviewhub.actions.proposals import open_proposal, require_still_head, require_unclaimed
from reviewhub.actions.statements import add_statement
from reviewhub.formats.record import MAX_CLAIM_CHARS
from reviewhub.models import Proposal
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.installation import keys
from reviewhub.queries.refusals import Forbidden, NotVisible, Stale
from reviewhub.queries.sources import head_revisions


def give_evidence(
    user: User, *, proposal_id: str, version: int, source_id: str, draft: Draft
) -> None:
    proposal, access = find(user, Proposal.objects.all(), proposal_id, Right.PROPOSE)
    if Right.OPERATE not in access.rights and proposal.proposed_by != user.id:
        raise Forbidden("Only a reviewer, an owner or whoever proposed it can give evidence.")
    heads = head_revisions().select_related("source")
    revision = heads.filter(source=source_id, source__scope=proposal.scope_id).first()
    if revision is None:
        raise NotVisible
    Drafter(revision).fill(proposal, draft)
    with scope_change(user, proposal.scope_id, Right.PROPOSE) as change:
        _waiting(proposal_id, version)
        require_still_head(change, revision)
        require_unclaimed(proposal)
        attach_evidence(change, proposal)


def state_as_owner(user: User, *, proposal_id: str, version: int, statement: str) -> None:
    """The statement becomes a source of its own, which the owner permits, and the claim."""
    found, _ = find(user, Proposal.objects.all(), proposal_id, Right.OWN)
    check_text(statement, field="statement", limit=MAX_CLAIM_CHARS)
    with scope_change(user, found.scope_id, Right.OWN) as change:
        proposal = _waiting(proposal_id, version)
        proposal.fingerprint = fingerprint(keys().secret("fingerprint"), found.scope_id, statement)
        # Before the source's file is stored, which a refusal would leave behind.
        require_unclaimed(proposal)
        drafter = Drafter(add_statement(change, user, statement))
        draft = Draft(statement, proposal.kind, drafter.text, valid_from=own_date(proposal))
        attach_evidence(change, drafter.fill(proposal, draft))


def attach_evidence(change: Change, proposal: Proposal) -> None:
    """Whoever chooses the quote has a hand in the bytes, and so counts as an editor."""
    proposal.state, proposal.version = Proposal.State.PENDING, proposal.version + 1
    proposal.edited_by = sorted({*proposal.edited_by, change.actor.id})
    save_edit(change, proposal)


def _waiting(proposal_id: str, version: int) -> Proposal:
    proposal = open_proposal(proposal_id, version)
    if proposal.source_revision_id:
        raise Stale("This claim already has its evidence.")
    return proposal
