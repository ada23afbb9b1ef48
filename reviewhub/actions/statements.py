"""An owner's own words: the statement is the source, and one step states and signs it."""

from contextlib import suppress

from django.utils import timezone

from reviewhub.actions.approvals import approve
from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.drafting import Draft, Drafter, fingerprint, successor_of
from reviewhub.actions.inputs import check_text
from reviewhub.actions.members import give_role
from reviewhub.actions.permissions import permit_in
from reviewhub.actions.proposal_rows import close_proposals, save_proposals
from reviewhub.actions.proposals import Repeated
from reviewhub.actions.sources import Upload, add_source_in
from reviewhub.actions.updates import GONE, save_update
from reviewhub.formats.record import MAX_CLAIM_CHARS
from reviewhub.models import Kind, Proposal, Revision, Role, SourceRevision
from reviewhub.models.fields import random_id
from reviewhub.models.sources import STATEMENT_TITLE
from reviewhub.queries.access import Right
from reviewhub.queries.actors import User
from reviewhub.queries.candidates import build_candidates, reviewable
from reviewhub.queries.claims import Past, histories
from reviewhub.queries.installation import keys
from reviewhub.queries.refusals import Refusal, Stale
from reviewhub.queries.standing import head_revisions_of
from reviewhub.queries.stores import REMOVED


def add_statement(change: Change, user: User, text: str) -> SourceRevision:
    """A permitted source of its own, so that erasing one statement leaves the others."""
    title = f"{STATEMENT_TITLE} {change.now:%Y-%m-%d} ({random_id('stm')[-8:]})"
    revision = add_source_in(change, title, Upload(text.encode(), "statement.txt"))
    if not change.scope.permissions.filter(source=None, revoked_at=None).exists():
        permit_in(change, user, revision.source_id)
    return revision


def state(user: User, *, scope_id: str, text: str, replaces_id: str = "") -> Proposal:
    """Proposes a preference, or with `replaces_id` the correction of that revision."""
    with scope_change(user, scope_id, Right.CONSENT) as change:
        check_text(text, field="text", limit=MAX_CLAIM_CHARS, noun="statement")
        head = _head(scope_id, replaces_id) if replaces_id else None
        # Refused before the source is stored, because a file is not rolled back.
        bare = _require_new(scope_id, text, head)
        if change.scope.personal:
            give_role(change, user.id, Role.REVIEWER)
        drafter = Drafter(add_statement(change, user, text))
        if head:
            proposal = successor_of(head, Proposal.Purpose.UPDATE)
            save_update(change, drafter.fill(proposal, Draft(text, head.kind, drafter.text)))
            return proposal
        close_proposals(change, bare, "The owner stated it in their own words.")
        kind = bare[0].kind if bare else Kind.PREFERENCE
        proposal = drafter.fill(Proposal(), Draft(text, kind, drafter.text))
        save_proposals(change, [proposal])
    return proposal


def _head(scope_id: str, revision_id: str) -> Revision:
    head = head_revisions_of(scope_id).exclude(REMOVED).filter(id=revision_id).first()
    if head is None or head.record.superseded_by_id:
        raise Stale(GONE)
    return head


def _require_new(scope_id: str, text: str, head: Revision | None) -> list[Proposal]:
    """Returns the open proposal of the same words, if all that it lacks is evidence."""
    claim = fingerprint(keys().secret("fingerprint"), scope_id, text)
    history = histories(scope_id, [claim]).get(claim)
    if history is None or history.past not in (Past.ERASED, Past.OPEN, Past.LIVE):
        return []
    earlier = history.proposal
    if earlier and head and history.past == Past.LIVE and earlier.id == head.proposal_id:
        return []
    if earlier and not head and earlier.state == Proposal.State.NEEDS_EVIDENCE:
        return [earlier]
    raise Repeated(history)


def state_and_sign(user: User, *, scope_id: str, text: str, replaces_id: str = "") -> Proposal:
    """Where the policy or a check wants more than this click, the proposal is left waiting."""
    proposal_id = state(user, scope_id=scope_id, text=text, replaces_id=replaces_id).id
    proposal = reviewable().get(id=proposal_id)
    (candidate,) = build_candidates(user, proposal.scope, [(proposal, timezone.now())])
    # Only words that the owner typed may be signed without a page of their own.
    if proposal.claim == text and proposal.version == 1:
        with suppress(Refusal):
            approve(user, scope_id=scope_id, tokens=[candidate.seen.token()])
    return Proposal.objects.get(id=proposal_id)
