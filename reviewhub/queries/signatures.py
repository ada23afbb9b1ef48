"""Reads approvals and permissions from their signed envelopes, never from the columns beside."""

from collections.abc import Iterable
from dataclasses import dataclass

from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.dsse import InvalidSignature, open_envelope
from reviewhub.formats.passkeys import open_assertion
from reviewhub.formats.statements import (
    ApprovalStatement,
    InvalidStatement,
    PermissionStatement,
    signatures_missing,
)
from reviewhub.models import Approval, Extension, Permission, Person, Proposal, Revision, Scope
from reviewhub.storage.keys import KeyRing

_UNCONFIRMED = (
    "This scope's policy needs a second person, and whoever made the invitations could hold both "
    "your account and {other}. An account counts once it is confirmed before it signs: "
    "see Sign-in in your account menu."
)


def authors(proposal: Proposal) -> set[str]:
    return {proposal.proposed_by, *proposal.edited_by}


@dataclass(frozen=True)
class Signatures:
    """The approvals of one revision that verify and that today's policy counts."""

    statements: list[ApprovalStatement]
    required: int

    @property
    def missing(self) -> int:
        return signatures_missing(self.statements, self.required)


def signatures_of(
    revision: Revision, approvals: Iterable[Approval], scope: Scope, ring: KeyRing
) -> Signatures:
    expected = (sha256_hex(revision.content), revision.id, revision.record_id, scope.id)
    barred = set() if scope.allow_self_approval else authors(revision.proposal)
    statements = []
    for approval in approvals:
        try:
            payload = open_envelope(approval.envelope, ring.public_keys)
            signed = ApprovalStatement.decode(payload)
            if scope.require_passkey:
                open_assertion(approval.assertion, payload, signed.approver_id, ring.public_keys)
        except (InvalidSignature, InvalidStatement):
            continue
        subject = (signed.sha256, signed.revision_id, signed.record_id, signed.scope_id)
        if subject == expected and barred.isdisjoint(signed.possible_signers):
            statements.append(signed)
    return Signatures(statements, scope.signatures_required)


def why_not_independent(
    person: Person, scope: Scope, proposal: Proposal, frozen: Revision | None, ring: KeyRing
) -> str:
    """Empty, unless the policy asks for another person and this account may not be one."""
    mine = person.possible_holders
    if not scope.allow_self_approval:
        ids = authors(proposal)
        if person.id in ids:
            return "This scope's policy does not let you approve what you proposed or edited."
        if any(mine & each.possible_holders for each in Person.objects.filter(id__in=ids)):
            return _UNCONFIRMED.format(other="its author's")
    if frozen and scope.signatures_required > 1:
        earlier = signatures_of(frozen, frozen.approvals.all(), scope, ring).statements
        if earlier and all(mine & each.possible_signers for each in earlier):
            return _UNCONFIRMED.format(other="the first signer's")
    return ""


def signed_permissions(
    permissions: Iterable[Permission | Extension], ring: KeyRing
) -> list[PermissionStatement]:
    statements = []
    for permission in permissions:
        try:
            payload = open_envelope(permission.envelope, ring.public_keys)
            signed = PermissionStatement.decode(payload)
        except (InvalidSignature, InvalidStatement):
            continue
        named = (signed.permission_id, signed.scope_id, signed.extends_below is not None)
        if named == (permission.id, permission.scope_id, isinstance(permission, Extension)):
            statements.append(signed)
    return statements


def lacks_passkey(approval: Approval, scope: Scope) -> bool:
    """Whether its approver must add a passkey signature before today's policy counts it."""
    return scope.require_passkey and not approval.assertion
