"""What members do to an approved record: renew, correct, reinstate, dispute or supersede it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.drafting import Draft, Drafter, successor_of
from reviewhub.actions.inputs import MAX_REASON_CHARS, check_text
from reviewhub.actions.proposal_rows import close_proposals, save_proposals
from reviewhub.actions.proposals import Repeated
from reviewhub.actions.renewals import NOT_RENEWABLE
from reviewhub.models import Person, Proposal, Record, Revision
from reviewhub.models.records import Dispute
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.claims import History, Past, histories
from reviewhub.queries.lifecycle import open_disputes, open_proposals_of
from reviewhub.queries.refusals import Refusal, Stale
from reviewhub.queries.sources import head_revisions
from reviewhub.queries.standing import RETIRED, Standing, with_standing


def _head(change: Change, record_id: str) -> Any:
    """The record's head revision, with its `standing`."""
    heads = Revision.objects.filter(
        id__in=Record.objects.filter(id=record_id, erased_at=None).values("head")
    )
    head = with_standing(heads, change.now).select_related("record", "proposal").first()
    if head is None or head.scope_id != change.scope.id:
        raise Refusal("That is not an approved record of this scope.")
    return head


@contextmanager
def _record_change(user: User, record_id: str, right: Right) -> Iterator[tuple[Change, Any]]:
    record, _ = find(user, Record.objects.all(), record_id, right)
    with scope_change(user, record.scope_id, right) as change:
        yield change, _head(change, record_id)


def _refuse(head: Any, verb: str) -> Refusal:
    return Refusal(f"This record cannot be {verb}: {Standing(head.standing).label.lower()}.")


def _queue(change: Change, proposal: Proposal) -> Proposal:
    """The record's own past is no obstacle: this is how it returns to an earlier claim."""
    fingerprint, record_id = proposal.fingerprint, proposal.record_key
    if waiting := open_proposals_of(record_id).filter(fingerprint=fingerprint, stage="").first():
        raise Repeated(History(Past.OPEN, waiting))
    history = histories(change.scope.id, [fingerprint], ignoring=record_id).get(fingerprint)
    same_claim = proposal.replaces and proposal.replaces.proposal.fingerprint == fingerprint
    barred = (Past.OPEN,) if same_claim else (Past.OPEN, Past.LIVE, Past.WITHDRAWN, Past.ERASED)
    if history and history.past in barred:
        raise Repeated(history)
    save_proposals(change, [proposal])
    return proposal


def renew_now(user: User, *, record_id: str) -> Proposal:
    """Returns the renewal that is already waiting, if there is one."""
    with _record_change(user, record_id, Right.PROPOSE) as (change, head):
        if head.standing in NOT_RENEWABLE:
            raise _refuse(head, "renewed")
        waiting = open_proposals_of(record_id).filter(
            replaces=head, stage="", purpose=Proposal.Purpose.RENEWAL
        )
        return waiting.first() or _queue(change, successor_of(head, Proposal.Purpose.RENEWAL))


def propose_correction(user: User, *, record_id: str, revision_id: str, draft: Draft) -> Proposal:
    """A new revision, quoted from the source as it is now. It reinstates a withdrawn record."""
    record, _ = find(user, Record.objects.all(), record_id, Right.PROPOSE)
    base = record.revisions.select_related("source_revision").filter(id=revision_id).first()
    sources = head_revisions().select_related("source")
    source = sources.filter(source=base.source_revision.source_id).first() if base else None
    if base is None or source is None:
        raise Stale("This record or its source has been erased.")
    proposal = Drafter(source).fill(successor_of(base, Proposal.Purpose.UPDATE), draft)
    with _record_change(user, record_id, Right.PROPOSE) as (change, head):
        if change.scope.withdrawn_at or not sources.filter(
            source=source.source_id, source__withdrawn_at=None
        ):
            raise Refusal("Its source has been withdrawn. Propose the claim from another source.")
        if head.id != revision_id or not sources.filter(id=source.id).exists():
            raise Stale("The record or its source changed after you opened this page.")
        if head.record.superseded_by_id:
            raise Refusal("This record has been superseded. Correct the one that replaced it.")
        said = ("claim", "kind", "quote", "valid_from", "source_revision_id")
        unchanged = all(getattr(proposal, name) == getattr(head.proposal, name) for name in said)
        if unchanged and head.standing not in (Standing.WITHDRAWN, Standing.DISPUTED):
            raise Refusal("Nothing was changed. To confirm the record as it is, renew it.")
        return _queue(change, proposal)


def dispute(user: User, *, record_id: str, reason: str) -> None:
    """No send of the record is marked after this commits."""
    with _record_change(user, record_id, Right.PROPOSE) as (change, head):
        check_text(reason, field="reason", limit=MAX_REASON_CHARS)
        if head.standing in RETIRED:
            raise _refuse(head, "disputed")
        if any((d.raised_by_id, d.reason) == (user.id, reason) for d in open_disputes(head.record)):
            return
        dispute_in(change, head, user.person, reason)


def dispute_in(change: Change, head: Revision, by: Person, reason: str) -> None:
    record_id = head.record_id
    Dispute.objects.create(revision=head, reason=reason, raised_by=by, raised_at=change.now)
    Record.objects.filter(id=record_id, disputed_at=None).update(disputed_at=change.now)
    change.log("record.disputed", record_id, record_id=record_id, related=[head.id], reason=reason)


def dismiss_dispute(user: User, *, record_id: str, dispute_id: str, reason: str) -> None:
    """`dispute_id` is the latest that the page showed, so that none is dismissed unread."""
    with _record_change(user, record_id, Right.OPERATE) as (change, head):
        check_text(reason, field="reason", limit=MAX_REASON_CHARS)
        disputes = open_disputes(head.record)
        if not disputes:
            raise Stale("This dispute has already been resolved.")
        if disputes[-1].id != dispute_id:
            raise Stale("Another reason was added after you opened this page. Read it first.")
        Record.objects.filter(id=record_id).update(disputed_at=None)
        # A renewal may have fallen due in the meantime.
        Revision.objects.filter(id=head.id).update(watch_at=change.now)
        change.log("record.dispute_resolved", record_id, record_id=record_id, reason=reason)


def supersede(user: User, *, record_id: str, by_record_id: str) -> None:
    with _record_change(user, record_id, Right.REVIEW) as (change, head):
        if head.record.superseded_by_id == by_record_id:
            return
        if head.standing in RETIRED:
            raise _refuse(head, "superseded")
        # A successor is never itself superseded at this moment, so no cycle can form.
        if by_record_id == record_id or _head(change, by_record_id).standing != Standing.CURRENT:
            raise Refusal("Choose another record that is current.")
        Record.objects.filter(id=record_id).update(superseded_by=by_record_id)
        change.log("record.superseded", record_id, record_id=record_id, related=[by_record_id])
        close_proposals(change, list(open_proposals_of(record_id)), "Its record was superseded.")
