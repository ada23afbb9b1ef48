"""Claims that wait for evidence. They have no source, so there are no bytes to approve."""

from collections.abc import Sequence
from datetime import datetime

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.drafting import Draft, fingerprint
from reviewhub.actions.inputs import check_kind, check_text
from reviewhub.actions.proposal_rows import save_proposals
from reviewhub.actions.proposals import Repeated
from reviewhub.formats.record import MAX_CLAIM_CHARS, MAX_QUOTE_CHARS
from reviewhub.models import Proposal
from reviewhub.queries.access import Right
from reviewhub.queries.actors import Actor
from reviewhub.queries.claims import History, Past
from reviewhub.queries.installation import keys
from reviewhub.queries.refusals import Refusal
from reviewhub.queries.wordings import histories_through_edits


def unsourced(scope_id: str, draft: Draft, secret: bytes) -> Proposal:
    """Unsaved. Its quote is only a hint for whoever looks for the evidence."""
    check_text(draft.claim, field="claim", limit=MAX_CLAIM_CHARS)
    if draft.quote:
        check_text(draft.quote, field="quote", limit=MAX_QUOTE_CHARS)
    proposal = Proposal(
        scope_id=scope_id,
        state=Proposal.State.NEEDS_EVIDENCE,
        kind=check_kind(draft.kind),
        claim=draft.claim,
        quote=draft.quote,
        fingerprint=fingerprint(secret, scope_id, draft.claim),
    )
    if draft.valid_from:
        proposal.valid_from = draft.valid_from.replace(microsecond=0)
    return proposal


def save_new(change: Change, proposals: Sequence[Proposal], proposed_by: str = "") -> None:
    if change.scope.withdrawn_at:
        raise Refusal("This scope has been withdrawn.")
    for proposal in proposals:
        proposal.proposed_by, proposal.proposed_at = proposed_by or change.actor.id, change.now
        # The column needs a value until a source gives its date: see `own_date`.
        proposal.valid_from = proposal.valid_from or change.now
    save_proposals(change, proposals)


def own_date(proposal: Proposal) -> datetime | None:
    """The date that came with a claim that needs evidence, if one did."""
    return None if proposal.valid_from == proposal.proposed_at else proposal.valid_from


def unsourced_proposals(
    change: Change, drafts: Sequence[Draft], *, proposed_by: str = ""
) -> list[Proposal | Refusal]:
    """For each draft, in order: its new proposal, or why there is none, such as `Repeated`."""
    secret = keys().secret("fingerprint")
    results: list[Proposal | Refusal] = []
    for draft in drafts:
        try:
            results.append(unsourced(change.scope.id, draft, secret))
        except Refusal as refusal:
            results.append(refusal)
    made = {at: each for at, each in enumerate(results) if isinstance(each, Proposal)}
    known = histories_through_edits(change.scope.id, [each.fingerprint for each in made.values()])
    for at, proposal in made.items():
        history = known.get(proposal.fingerprint)
        if history and history.past != Past.CLOSED:
            results[at] = Repeated(history)
        else:
            known[proposal.fingerprint] = History(Past.OPEN, proposal)
    save_new(change, [each for each in results if isinstance(each, Proposal)], proposed_by)
    return results


def propose_unsourced(
    actor: Actor,
    *,
    scope_id: str,
    claim: str,
    kind: str,
    quote: str = "",
    valid_from: datetime | None = None,
) -> Proposal:
    with scope_change(actor, scope_id, Right.PROPOSE) as change:
        (result,) = unsourced_proposals(change, [Draft(claim, kind, quote, valid_from=valid_from)])
        if isinstance(result, Refusal):
            raise result
    return result
