"""Signing exactly the bytes that a review page showed."""

import secrets
from collections.abc import Collection, Sequence

from reviewhub.actions.acceptance import accept_signed
from reviewhub.actions.change import CHUNK, Change, scope_change
from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.dsse import sign_envelope
from reviewhub.formats.statements import ApprovalStatement
from reviewhub.models import Approval, Record, Revision
from reviewhub.queries.access import Right
from reviewhub.queries.actors import User
from reviewhub.queries.candidates import Candidate, Seen, build_candidates, reviewable, what_changed
from reviewhub.queries.installation import keys
from reviewhub.queries.refusals import NotVisible, Refusal, Stale
from reviewhub.queries.signatures import signatures_of
from reviewhub.storage.keys import KeyRing


def approve(
    user: User,
    *,
    scope_id: str,
    tokens: Sequence[str],
    confirmed_pointers: Collection[str] = (),
    passkey: str = "",
) -> list[Revision]:
    """All or nothing. Repeating a decision returns its revisions and signs nothing more."""
    if not tokens:
        raise Refusal("Tick at least one proposal.")
    if len(tokens) > CHUNK:
        raise Refusal(f"One decision can sign at most {CHUNK} proposals.")
    shown = {seen.proposal_id: seen for seen in (Seen.from_token(token, user) for token in tokens)}
    with scope_change(user, scope_id, Right.REVIEW) as change:
        proposals = sorted(reviewable().filter(id__in=shown), key=lambda each: each.id)
        if len(proposals) != len(shown) or any(each.scope_id != scope_id for each in proposals):
            raise NotVisible
        candidates = build_candidates(
            user, change.scope, [(each, shown[each.id].opened_at) for each in proposals]
        )
        repeated = [each.frozen for each in candidates if each.frozen and each.signed_by_reviewer]
        unsigned = [each for each in candidates if not each.signed_by_reviewer]
        for candidate in unsigned:
            proposal = candidate.proposal
            problem = candidate.blocker or what_changed(
                shown[proposal.id], candidate.seen, change.now
            )
            if not problem and proposal.is_pointer and proposal.id not in confirmed_pointers:
                problem = "This cites a pointer. Confirm that you checked it in the original."
            if problem:
                which = f"“{proposal.claim[:80]}”: " if len(shown) > 1 else ""
                raise Stale(f"{which}{problem} Nothing was signed.")
        return repeated + _sign(change, user, unsigned)


def _sign(change: Change, user: User, candidates: list[Candidate]) -> list[Revision]:
    ring = keys()
    revisions = [each.frozen or _freeze(change, each) for each in candidates]
    new = [revision for revision in revisions if revision._state.adding]
    complete, approvals = [], []
    for candidate, revision in zip(candidates, revisions, strict=True):
        approvals.append(_approval(change, user, candidate, revision, ring))
        # The signature just made needs no verifying; earlier ones do.
        earlier = candidate.frozen.approvals.all() if candidate.frozen else []
        missing = signatures_of(revision, earlier, change.scope, ring).missing
        if missing <= 1 and revision.accepted_at is None:
            complete.append(revision)

    Record.objects.bulk_create(
        Record(id=each.record_id, scope=change.scope) for each in new if each.replaces_id is None
    )
    Revision.objects.bulk_create(new)
    Approval.objects.bulk_create(approvals)
    accept_signed(change, user, complete)
    return revisions


def _freeze(change: Change, candidate: Candidate) -> Revision:
    proposal, checked_at = candidate.proposal, candidate.seen.opened_at
    return Revision(
        scope=change.scope,
        record_id=proposal.record_key,
        number=proposal.replaces.number + 1 if proposal.replaces else 1,
        proposal=proposal,
        replaces=proposal.replaces,
        source_revision=proposal.source_revision,
        content=candidate.content,
        sha256=candidate.seen.sha256,
        kind=proposal.kind,
        valid_from=proposal.valid_from,
        checked_at=checked_at,
        expires_at=checked_at + change.scope.freshness(proposal.kind),
    )


def _approval(
    change: Change, user: User, candidate: Candidate, revision: Revision, ring: KeyRing
) -> Approval:
    scope, proposal, source = change.scope, candidate.proposal, candidate.proposal.source_revision
    permission = candidate.permission
    assert permission is not None  # noqa: S101 - without one the candidate has a blocker
    approval = Approval(
        revision=revision, approver=user.person, permission=permission, approved_at=change.now
    )
    statement = ApprovalStatement(
        approval_id=approval.id,
        record_id=revision.record_id,
        revision_id=revision.id,
        sha256=revision.sha256,
        scope_id=scope.id,
        approver_id=user.id,
        signed_in_with=user.signed_in_with,
        permission_id=permission.id,
        source_id=source.source_id,
        source_revision_id=source.id,
        source_sha256=source.sha256,
        workspace_id=scope.workspace_id,
        local=scope.workspace.is_local,
        consumers=tuple(permission.consumers),
        fresh_seconds=int((revision.expires_at - revision.checked_at).total_seconds()),
        replaces_sha256=proposal.replaces.sha256 if proposal.replaces else None,
        pointer_confirmed=proposal.is_pointer,
        proposer_id=proposal.proposed_by,
        signatures_required=scope.signatures_required,
        approved_at=change.now,
        nonce=secrets.token_hex(16),
    )
    approval.envelope = sign_envelope(statement.encode(), ring.signing_key)
    change.log(
        "approval.signed",
        approval.id,
        record_id=revision.record_id,
        related=[revision.id, proposal.id, source.id, permission.id],
        sha256=revision.sha256,
        envelope_sha256=sha256_hex(approval.envelope),
    )
    return approval
