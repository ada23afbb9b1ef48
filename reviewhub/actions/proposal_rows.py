"""Storing proposals within a change, each with its journal entry and its place in the indexes."""

from collections.abc import Sequence

from reviewhub.actions.bulk import insert_objects
from reviewhub.actions.change import Change
from reviewhub.actions.indexing import index, reindex, unindex
from reviewhub.actions.wordings import keep_wording
from reviewhub.models import Proposal


def save_proposals(change: Change, proposals: Sequence[Proposal]) -> None:
    for proposal in proposals:
        if not proposal.proposed_by:
            proposal.proposed_by, proposal.proposed_at = change.actor.id, change.now
        _log(change, "proposal.made", proposal)
    insert_objects(Proposal, proposals)
    index(change, proposals)


def save_edit(change: Change, proposal: Proposal) -> None:
    keep_wording(proposal)
    # It may have been read before the lock, and assigning it makes no new version.
    proposal.refresh_from_db(fields=["assignee"])
    proposal.save()
    reindex(change, [proposal])
    _log(change, "proposal.edited", proposal)


def close_proposals(change: Change, proposals: Sequence[Proposal], reason: str) -> None:
    if not proposals:
        return
    Proposal.objects.filter(id__in=[each.id for each in proposals]).update(
        state=Proposal.State.CLOSED, reason=reason, decided_by=None, decided_at=change.now
    )
    unindex([each.id for each in proposals])
    for proposal in proposals:
        change.log("proposal.closed", proposal.id, record_id=proposal.record_key, reason=reason)


def carry_over(change: Change, proposals: Sequence[Proposal]) -> None:
    """Saves proposals that were aimed at a newer source revision or record head.

    Signed bytes cannot change, so a signed one is closed and an unsigned copy takes its place.
    """
    if not proposals:
        return
    signed = [each for each in proposals if hasattr(each, "revision")]
    close_proposals(change, signed, "What it was signed against has changed. A copy is in review.")
    save_proposals(change, [_unsigned_copy(each) for each in signed])
    unsigned = [each for each in proposals if not hasattr(each, "revision")]
    for proposal in unsigned:
        proposal.version += 1
        proposal.save()
        _log(change, "proposal.carried", proposal)
    reindex(change, unsigned)


def _unsigned_copy(proposal: Proposal) -> Proposal:
    fresh = {"id", "version", "signed_at", "acknowledged_by"}
    if proposal.replaces_id is None:
        fresh.add("record_key")
    names = {each.attname for each in Proposal._meta.concrete_fields} - fresh
    return Proposal(**{name: getattr(proposal, name) for name in names})


def _log(change: Change, action: str, proposal: Proposal) -> None:
    change.log(
        action,
        proposal.id,
        record_id=proposal.record_key,
        related=[proposal.source_revision_id] if proposal.source_revision_id else [],
        kind=proposal.kind,
        claim=proposal.claim,
    )
