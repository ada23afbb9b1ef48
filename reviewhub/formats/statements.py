"""What ReviewHub signs: in-toto v1 statements, each with exactly one encoding."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from itertools import combinations
from typing import ClassVar, Self

from reviewhub.formats.canonical import dump_object, from_object, load_object, to_object
from reviewhub.formats.digests import SHA256_HEX, sha256_hex
from reviewhub.formats.record import record_path

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"


class InvalidStatement(ValueError):
    pass


class Statement(ABC):
    """Subclass as a frozen dataclass: its fields are the predicate."""

    PREDICATE_TYPE: ClassVar[str]

    @abstractmethod
    def subject(self) -> tuple[str, str]:
        """The name and SHA-256 of what the statement is about."""

    def encode(self) -> bytes:
        try:
            return self._encode()
        except ValueError as problem:
            raise InvalidStatement(f"Cannot write {self.PREDICATE_TYPE}: {problem}.") from None

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        """Accept only the bytes that `encode` writes, so no two readers can disagree on them."""
        try:
            document = load_object(payload)
            if document.get("predicateType") != cls.PREDICATE_TYPE:
                raise ValueError("it has another predicate type")
            if not isinstance(document.get("predicate"), dict):
                raise ValueError("it has no predicate")
            statement = from_object(cls, document["predicate"])
            if statement._encode() != payload:
                raise ValueError("it is not the canonical statement of its predicate")
        except ValueError as problem:
            raise InvalidStatement(f"Cannot read {cls.PREDICATE_TYPE}: {problem}.") from None
        return statement

    def _encode(self) -> bytes:
        predicate = to_object(self)
        name, sha256 = self.subject()
        if not SHA256_HEX.fullmatch(sha256):
            raise ValueError("the subject's digest is not a SHA-256")
        return dump_object(
            {
                "_type": STATEMENT_TYPE,
                "subject": [{"name": name, "digest": {"sha256": sha256}}],
                "predicateType": self.PREDICATE_TYPE,
                "predicate": predicate,
            }
        )


@dataclass(frozen=True)
class ApprovalStatement(Statement):
    """A person approved these exact record bytes."""

    PREDICATE_TYPE = "urn:reviewhub:approval:v1"

    approval_id: str
    record_id: str
    revision_id: str
    sha256: str
    scope_id: str
    approver_id: str
    signed_in_with: str
    permission_id: str
    source_id: str
    source_revision_id: str
    source_sha256: str
    workspace_id: str
    local: bool
    consumers: tuple[str, ...]
    fresh_seconds: int
    replaces_sha256: str | None
    pointer_confirmed: bool
    proposer_id: str
    signatures_required: int
    approved_at: datetime
    nonce: str
    # Those who could be behind the approver's account, if it was not confirmed when they signed.
    vouched_by: tuple[str, ...] = ()

    def subject(self) -> tuple[str, str]:
        return record_path(self.record_id), self.sha256

    @property
    def possible_signers(self) -> set[str]:
        return {self.approver_id, *self.vouched_by}


def signatures_missing(statements: Collection[ApprovalStatement], required: int) -> int:
    """Approvals that one person could have given count as one."""
    signers = [each.possible_signers for each in statements]
    for count in range(required, 0, -1):
        for chosen in combinations(signers, count):
            if all(one.isdisjoint(other) for one, other in combinations(chosen, 2)):
                return required - count
    return required


@dataclass(frozen=True)
class PermissionStatement(Statement):
    """The owner's consent for one source or, with no source, for the whole scope."""

    PREDICATE_TYPE = "urn:reviewhub:permission:v1"

    permission_id: str
    scope_id: str
    owner_id: str
    signed_in_with: str
    source_id: str | None
    workspace_id: str
    consumers: tuple[str, ...]
    # Only in an extension: it covers the scope's approvals in the journal below this index.
    extends_below: int | None
    granted_at: datetime
    nonce: str

    def subject(self) -> tuple[str, str]:
        # The hash of the ID, not of the content, so that erasure leaves nothing to guess from.
        name = self.scope_id if self.source_id is None else self.source_id
        return name, sha256_hex(name.encode())
