"""Signing exactly the bytes that a review page showed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from reviewhub.actions.acceptance import accept_signed
from reviewhub.actions.bulk import insert_objects
from reviewhub.actions.change import CHUNK, Change, scope_change
from reviewhub.actions.contradictions import state_both_hold
from reviewhub.actions.indexing import index_signed
from reviewhub.actions.passkeys import Ticket, assertions_of, read_touch, request_options
from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.dsse import InvalidSignature, open_envelope, sign_envelope
from reviewhub.formats.statements import ApprovalStatement
from reviewhub.models import Approval, Record, Revision, Scope, Workspace
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.candidates import (
    Candidate,
    Seen,
    build_candidates,
    reviewable_by_id,
    what_changed,
)
from reviewhub.queries.compiled import compiled
from reviewhub.queries.installation import keys
from reviewhub.queries.keys import signing_key
from reviewhub.queries.passkeys import has_passkey
from reviewhub.queries.refusals import NotVisible, Refusal, Stale
from reviewhub.queries.signatures import lacks_passkey, signatures_of


@dataclass(frozen=True)
class _Signing:
    """`approval` is already stored where its approver is only adding a passkey to it."""

    candidate: Candidate
    revision: Revision
    approval: Approval
    payload: bytes


def approve(
    user: User,
    *,
    scope_id: str,
    tokens: Sequence[str],
    confirmed_pointers: Collection[str] = (),
    both_hold: Collection[tuple[str, str]] = (),
    passkey: str = "",
) -> list[Revision]:
    """All or nothing. Repeating a decision returns its revisions and signs nothing more.

    `both_hold` pairs a proposal's ID with a `Neighbour.other.id`.
    `passkey` is the browser's answer to `ask_for_touch`.
    """
    with scope_change(user, scope_id, Right.DECIDE) as change:
        scope = change.scope
        if both_hold:
            state_both_hold(change, both_hold)
        repeated, unsigned = _as_shown(user, scope, tokens, change.now)
        if not unsigned:
            return repeated
        for proposal in (each.proposal for each in unsigned):
            if proposal.is_pointer and proposal.id not in confirmed_pointers:
                problem = "This cites a pointer. Confirm that you checked it in the original."
                raise _stale(problem, proposal.claim, tokens)
        ids = [each.proposal.id for each in unsigned]
        if passkey:
            touch, ticket = read_touch(user, passkey, ids, change.now)
            signings = _prepare(user, scope, unsigned, ticket)
            assertions = assertions_of(user, touch, [each.payload for each in signings])
            for signing, assertion in zip(signings, assertions, strict=True):
                signing.approval.assertion = assertion
        elif has_passkey(user.id):
            raise Refusal("You have a passkey, so it signs each approval too. Nothing was signed.")
        elif scope.require_passkey:
            raise Refusal(
                "This scope's policy needs a passkey, and you have none. Nothing was signed."
            )
        else:
            signings = _prepare(user, scope, unsigned, Ticket.draw(user, ids, change.now))
        _sign(change, user, signings)
        return repeated + [each.revision for each in signings]


def ask_for_touch(user: User, *, scope_id: str, tokens: Sequence[str]) -> dict[str, Any]:
    """The challenge for the statements that `approve` would now sign. Changes nothing."""
    scope, _ = find(user, Scope.objects.all(), scope_id, Right.DECIDE)
    now = timezone.now()
    _, unsigned = _as_shown(user, scope, tokens, now)
    if not unsigned:
        raise Stale("You have already signed this.")
    ticket = Ticket.draw(user, [each.proposal.id for each in unsigned], now)
    payloads = [each.payload for each in _prepare(user, scope, unsigned, ticket)]
    return request_options(user, ticket, payloads)


def _as_shown(
    user: User, scope: Scope, tokens: Sequence[str], now: datetime
) -> tuple[list[Revision], list[Candidate]]:
    """What this reviewer has signed already, and the rest, which must be as the page showed it."""
    if not tokens:
        raise Refusal("Tick at least one proposal.")
    if len(tokens) > CHUNK:
        raise Refusal(f"One decision can sign at most {CHUNK} proposals.")
    shown = {seen.proposal_id: seen for seen in (Seen.from_token(token, user) for token in tokens)}
    proposals = reviewable_by_id(shown)
    if len(proposals) != len(shown) or any(each.scope_id != scope.id for each in proposals):
        raise NotVisible
    opened = [(each, shown[each.id].opened_at) for each in proposals]
    repeated, unsigned = [], []
    for candidate in build_candidates(user, scope, opened):
        proposal, own = candidate.proposal, _own_approval(user, candidate)
        if own and candidate.signed_by_reviewer and not lacks_passkey(own, scope):
            repeated.append(own.revision)
        elif problem := candidate.blocker or what_changed(shown[proposal.id], candidate.seen, now):
            raise _stale(problem, proposal.claim, tokens)
        elif candidate.flags and len(shown) > 1:
            raise _stale(candidate.needs_own_page, proposal.claim, tokens)
        else:
            unsigned.append(candidate)
    return repeated, unsigned


def _stale(problem: str, claim: str, tokens: Sequence[str]) -> Stale:
    which = f"“{claim[:80]}”: " if len(tokens) > 1 else ""
    return Stale(f"{which}{problem} Nothing was signed.")


def _earlier_approvals(candidate: Candidate) -> list[Approval]:
    return list(candidate.frozen.approvals.all()) if candidate.frozen else []


def _own_approval(user: User, candidate: Candidate) -> Approval | None:
    return next((a for a in _earlier_approvals(candidate) if a.approver_id == user.id), None)


def _prepare(
    user: User, scope: Scope, candidates: list[Candidate], ticket: Ticket
) -> list[_Signing]:
    """The same ticket gives the same statements for as long as nothing that they name changes."""
    [local] = _is_local(scope.workspace_id)
    signings = []
    for candidate in candidates:
        approval_id, revision_id, nonce = ticket.drawn[candidate.proposal.id]
        revision = candidate.frozen or _freeze(scope, candidate, revision_id)
        if approval := _own_approval(user, candidate):
            try:
                payload = open_envelope(approval.envelope, keys().public_keys)
            except InvalidSignature:
                raise Refusal("Your earlier approval no longer verifies. Tell an admin.") from None
        else:
            assert candidate.permission is not None  # noqa: S101 - or it would have a blocker
            approval = Approval(
                id=approval_id,
                revision=revision,
                approver=user.person,
                permission=candidate.permission,
                approved_at=ticket.issued_at,
            )
            payload = _statement(user, scope, approval, nonce, local=local).encode()
        signings.append(_Signing(candidate, revision, approval, payload))
    return signings


def _sign(change: Change, user: User, signings: list[_Signing]) -> None:
    ring, key = keys(), signing_key()
    complete, approvals = [], []
    for signing in signings:
        revision, approval = signing.revision, signing.approval
        others = [a for a in _earlier_approvals(signing.candidate) if a.approver_id != user.id]
        # The signature just made needs no verifying; earlier ones do.
        missing = signatures_of(revision, others, change.scope, ring).missing
        if missing <= 1 and revision.accepted_at is None:
            complete.append(revision)
        if approval.envelope:
            approval.save(update_fields=["assertion"])
            _log(change, "approval.passkey_added", approval)
        else:
            approval.envelope = sign_envelope(signing.payload, key)
            approvals.append(approval)
            _log(change, "approval.signed", approval)

    new = [each.revision for each in signings if each.candidate.frozen is None]
    firsts = [each for each in new if each.replaces_id is None]
    insert_objects(Record, [Record(id=each.record_id, scope=change.scope) for each in firsts])
    insert_objects(Revision, new)
    index_signed([each.proposal_id for each in new])
    insert_objects(Approval, approvals)
    accept_signed(change, user, complete)


def _log(change: Change, action: str, approval: Approval) -> None:
    revision = approval.revision
    change.log(
        action,
        approval.id,
        record_id=revision.record_id,
        related=[
            revision.id,
            revision.proposal_id,
            revision.source_revision_id,
            approval.permission_id,
        ],
        sha256=revision.sha256,
        envelope_sha256=sha256_hex(approval.envelope),
        assertion_sha256=sha256_hex(approval.assertion) if approval.assertion else None,
    )


def _freeze(scope: Scope, candidate: Candidate, revision_id: str) -> Revision:
    proposal, checked_at = candidate.proposal, candidate.seen.opened_at
    return Revision(
        id=revision_id,
        scope=scope,
        record_id=proposal.record_key,
        number=proposal.replaces.number + 1 if proposal.replaces else 1,
        proposal=proposal,
        replaces=proposal.replaces,
        source_revision=proposal.cited,
        content=candidate.content,
        sha256=candidate.seen.sha256,
        kind=proposal.kind,
        status=proposal.record_status,
        valid_from=proposal.valid_from,
        checked_at=checked_at,
        expires_at=checked_at + scope.freshness(proposal.kind),
    )


@compiled
def _is_local(workspace_id: str) -> QuerySet[Workspace, bool]:
    return Workspace.objects.filter(id=workspace_id).values_list("is_local", flat=True)


def _statement(
    user: User, scope: Scope, approval: Approval, nonce: str, *, local: bool
) -> ApprovalStatement:
    revision = approval.revision
    proposal = revision.proposal
    source = proposal.cited
    return ApprovalStatement(
        approval_id=approval.id,
        record_id=revision.record_id,
        revision_id=revision.id,
        sha256=revision.sha256,
        scope_id=scope.id,
        approver_id=user.id,
        signed_in_with=user.signed_in_with,
        vouched_by=tuple(user.person.vouched_by),
        permission_id=approval.permission.id,
        source_id=source.source_id,
        source_revision_id=source.id,
        source_sha256=source.sha256,
        workspace_id=scope.workspace_id,
        local=local,
        consumers=tuple(approval.permission.consumers),
        fresh_seconds=int((revision.expires_at - revision.checked_at).total_seconds()),
        replaces_sha256=proposal.replaces.sha256 if proposal.replaces else None,
        pointer_confirmed=proposal.is_pointer,
        proposer_id=proposal.proposed_by,
        signatures_required=scope.signatures_required,
        approved_at=approval.approved_at,
        nonce=nonce,
    )
