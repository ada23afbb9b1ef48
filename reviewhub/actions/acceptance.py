"""A fully signed revision becomes its record's head, and is queued to be stored.

It waits first, if its source revision is only staged or an owner has yet to acknowledge it.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from django.db.models import OuterRef, Q, QuerySet

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.indexing import index_accepted
from reviewhub.actions.operations import add_operations
from reviewhub.actions.proposal_rows import carry_over, close_proposals
from reviewhub.actions.proposals import open_proposal
from reviewhub.actions.sources import request_reconciliation
from reviewhub.models import Approval, Operation, Proposal, Record, Revision, Role
from reviewhub.queries.access import Right, find, live_memberships
from reviewhub.queries.actors import User
from reviewhub.queries.candidates import (
    UNRESOLVED,
    awaits_owner,
    obstacles,
    reviewable,
    reviewable_by_id,
)
from reviewhub.queries.compiled import Update, compiled, compiled_update
from reviewhub.queries.installation import keys
from reviewhub.queries.neighbours import neighbours_of
from reviewhub.queries.refusals import Refusal, Stale
from reviewhub.queries.signatures import signatures_of


def accept_signed(change: Change, user: User, revisions: Sequence[Revision]) -> None:
    """Called with the revisions to which `user` has just given the last signature needed."""
    _advance(change, revisions, dict.fromkeys((each.id for each in revisions), user.id))


def accept_waiting(change: Change, proposals: Sequence[Proposal]) -> dict[str, str]:
    """For proposals signed earlier: checks everything again. Returns why some cannot go on."""
    problems = obstacles(change.scope, proposals)
    for key, near in neighbours_of(change.scope_id, proposals).items():
        if any(each.blocks for each in near):
            problems.setdefault(key, UNRESOLVED)
    approvals = defaultdict(list)
    for approval in Approval.objects.filter(revision__proposal__in=proposals).order_by("id"):
        approvals[approval.revision_id].append(approval)
    ready, short = [], []
    for proposal in proposals:
        revision = proposal.revision
        if signatures_of(revision, approvals[revision.id], change.scope, keys()).missing:
            problems.setdefault(proposal.id, "Its signatures do not meet the scope's policy.")
            short.append(proposal.id)
        elif proposal.id not in problems:
            ready.append(revision)
    Proposal.objects.filter(id__in=short).update(signed_at=None)
    _advance(change, ready, {each.id: approvals[each.id][-1].approver_id for each in ready})
    return problems


def acknowledge(user: User, *, proposal_id: str) -> None:
    """The owner's word on a changed claim. A signature has frozen what they were shown."""
    found, _ = find(user, Proposal.objects.all(), proposal_id, Right.CONSENT)
    with scope_change(user, found.scope_id, Right.CONSENT) as change:
        if Proposal.objects.filter(id=proposal_id, acknowledged_by=user.id).exists():
            return
        proposal = _signed_proposal(proposal_id, found.version)
        if not awaits_owner(proposal):
            raise Stale("This proposal does not wait for an owner.")
        _acknowledge(change, proposal.revision, user.id)
        _accept_or_refuse(change, proposal)


def accept(user: User, *, proposal_id: str) -> None:
    """For a proposal whose signatures suffice only now, as after the policy dropped to one."""
    found, _ = find(user, Proposal.objects.all(), proposal_id, Right.REVIEW)
    with scope_change(user, found.scope_id, Right.REVIEW) as change:
        if not Proposal.objects.filter(id=proposal_id, state=Proposal.State.APPROVED).exists():
            _accept_or_refuse(change, _signed_proposal(proposal_id, found.version))


def _signed_proposal(proposal_id: str, version: int) -> Proposal:
    proposal = open_proposal(proposal_id, version)
    if not hasattr(proposal, "revision"):
        raise Refusal("No reviewer has signed this proposal yet.")
    return proposal


def _accept_or_refuse(change: Change, proposal: Proposal) -> None:
    if problems := accept_waiting(change, [proposal]):
        raise Stale(problems[proposal.id])


def _acknowledge(change: Change, revision: Revision, owner_id: str) -> None:
    revision.proposal.acknowledged_by = owner_id
    revision.proposal.save(update_fields=["acknowledged_by"])
    change.log(
        "revision.acknowledged", revision.id, record_id=revision.record_id, related=[owner_id]
    )


def _advance(change: Change, revisions: Sequence[Revision], last_signers: dict[str, str]) -> None:
    if unacknowledged := {each.id: each for each in revisions if awaits_owner(each.proposal)}:
        owners = live_memberships().filter(scope=change.scope, role=Role.OWNER).values("person")
        by_owners = Approval.objects.filter(revision__in=unacknowledged, approver__in=owners)
        for revision_id, owner_id in dict(by_owners.values_list("revision", "approver")).items():
            _acknowledge(change, unacknowledged[revision_id], owner_id)
    # A record takes one successor. Any other is outdated by it.
    ready: dict[str, Revision] = {}
    waiting = []
    for revision in revisions:
        if revision.source_revision.is_staged or awaits_owner(revision.proposal):
            waiting.append(revision.proposal_id)
        else:
            ready.setdefault(revision.record_id, revision)
    if waiting:
        Proposal.objects.filter(id__in=waiting).update(signed_at=change.now)
    if ready:
        _accept(change, list(ready.values()), last_signers)


@compiled_update
def _mark_accepted(revision_ids: list[str], now: datetime) -> Update:
    return Revision.objects.filter(id__in=revision_ids), {"accepted_at": now}


@compiled_update
def _make_heads(record_ids: list[str], revision_ids: list[str]) -> Update:
    own = Revision.objects.filter(id__in=revision_ids, record=OuterRef("id"))
    return Record.objects.filter(id__in=record_ids), {"head": own.values("id")}


@compiled_update
def _mark_approved(proposal_ids: list[str], signer_id: str, now: datetime) -> Update:
    decision = {"state": Proposal.State.APPROVED, "decided_by": signer_id, "decided_at": now}
    return Proposal.objects.filter(id__in=proposal_ids), decision


def _accept(change: Change, revisions: Sequence[Revision], last_signers: dict[str, str]) -> None:
    revision_ids = [each.id for each in revisions]
    _mark_accepted(revision_ids, change.now)
    _make_heads([each.record_id for each in revisions], revision_ids)
    for signer in set(last_signers.values()):
        ids = [each.proposal_id for each in revisions if last_signers[each.id] == signer]
        _mark_approved(ids, signer, change.now)
    for revision in revisions:
        revision.accepted_at = change.now
        change.log("revision.accepted", revision.id, record_id=revision.record_id)
        _settle_record(change, revision)
    index_accepted(revisions)
    _outdate_rivals(change, revisions)
    add_operations(
        change,
        [
            Operation(kind=Operation.Kind.WRITE, record_id=each.record_id, revision=each)
            for each in revisions
        ],
    )


def _settle_record(change: Change, revision: Revision) -> None:
    proposal, record_id = revision.proposal, revision.record_id
    if superseded := proposal.supersedes_id:
        Record.objects.filter(id=superseded).update(superseded_by=record_id)
        change.log("record.superseded", superseded, record_id=superseded, related=[record_id])
        rivals = reviewable().filter(record_key=superseded, decided_at=None)
        close_proposals(change, list(rivals), "Its record was superseded.")
    if proposal.replaces is None:
        return
    record, row = proposal.replaces.record, Record.objects.filter(id=record_id)
    # A renewal, or what was proposed before the dispute, is no answer to it.
    answers = proposal.purpose != Proposal.Purpose.RENEWAL
    if record.disputed_at and answers and proposal.proposed_at >= record.disputed_at:
        row.update(disputed_at=None)
        change.log("record.dispute_resolved", record_id, record_id=record_id, related=[revision.id])
    if record.withdrawn_at:
        row.update(withdrawn_at=None)
        change.log("record.reinstated", record_id, record_id=record_id, related=[revision.id])


@compiled
def _rivals(record_ids: Collection[str], fingerprints: Collection[str]) -> QuerySet[Proposal, Any]:
    """Decided ones too, or old statistics could make the planner read every open proposal."""
    same = Q(record_key__in=record_ids) | Q(fingerprint__in=fingerprints, replaces=None)
    return Proposal.objects.filter(same).values_list("id", "decided_at")


def _outdate_rivals(change: Change, revisions: Sequence[Revision]) -> None:
    """Another edit of the same record is now an edit of its new head. Other rivals end."""
    heads = {each.record_id: each for each in revisions}
    claims = {each.proposal.fingerprint for each in revisions}
    ended, edits = [], []
    for rival in reviewable_by_id([key for key, decided in _rivals(heads, claims) if not decided]):
        head = heads.get(rival.record_key)
        is_edit = rival.purpose == Proposal.Purpose.UPDATE and rival.cited.number
        if head and is_edit and head.proposal.record_status == "active":
            rival.replaces = head
            edits.append(rival)
        else:
            ended.append(rival)
    close_proposals(change, ended, "Another proposal for its record or claim was accepted first.")
    carry_over(change, edits)
    for stage in {each.cited for each in ended if each.source_revision and each.cited.is_staged}:
        request_reconciliation(change, stage)
