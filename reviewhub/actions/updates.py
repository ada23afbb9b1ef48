"""Proposals that start from something found in a store: a merge, or an old version."""

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.drafting import Draft, Drafter, successor_of
from reviewhub.actions.proposal_rows import save_proposals
from reviewhub.formats.record import InvalidRecord, parse_record
from reviewhub.models import Proposal, Revision
from reviewhub.queries.access import Right
from reviewhub.queries.actors import User
from reviewhub.queries.refusals import Refusal, Stale
from reviewhub.queries.sources import head_revisions
from reviewhub.queries.standing import head_revisions_of
from reviewhub.queries.stores import REMOVED

GONE = "The record has been changed or withdrawn in the meantime."


def draft_update(head: Revision, claim: str, kind: str, quote: str) -> Proposal:
    """Unsaved, and quoted from the source as it is today."""
    base = head.proposal
    source = head_revisions().filter(source_id=head.source_revision.source_id).first()
    if source is None:
        raise Stale(GONE)
    is_pointer = base.is_pointer and quote == base.quote
    draft = Draft(claim, kind, quote, is_pointer, base.quote_start, base.valid_from)
    return Drafter(source).fill(successor_of(head, Proposal.Purpose.UPDATE), draft)


def save_update(change: Change, proposal: Proposal) -> None:
    heads = head_revisions_of(change.scope.id).exclude(REMOVED)
    if not heads.filter(id=proposal.replaces_id or "").exists():
        raise Stale(GONE)
    waiting = change.scope.proposals.filter(decided_at=None)
    if waiting.filter(fingerprint=proposal.fingerprint).exists():
        raise Stale("This claim is already waiting for review.")
    save_proposals(change, [proposal])


def propose_old_version(user: User, *, scope_id: str, content: bytes) -> Proposal:
    try:
        old = parse_record(content)
    except InvalidRecord:
        raise Refusal("This version is not a record, so it cannot be proposed.") from None
    head = head_revisions_of(scope_id).filter(record_id=old.record_id).first()
    if head is None:
        raise Refusal("This version is not of one of this scope's records.")
    if head.content == content:
        raise Refusal("These are the record's approved bytes already.")
    proposal = draft_update(head, old.claim, old.kind, old.quote)
    with scope_change(user, scope_id, Right.PROPOSE) as change:
        save_update(change, proposal)
    return proposal
