"""A reviewer's own signature: one WebAuthn assertion over all the statements of a decision.

The statements are the leaves of a Merkle tree and the challenge commits to its root. Each approval
keeps only its own path, whose hashes cover other statements' secret nonces. So erasing one record
leaves the others verifiable, and nothing to test a guess against.
"""

import hashlib
import re
from base64 import b64decode, urlsafe_b64encode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self
from urllib.parse import urlsplit

from cryptography import exceptions
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from reviewhub.formats.canonical import dump_object, from_object, load_object, to_object
from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.dsse import PAYLOAD_TYPE, InvalidSignature, open_envelope, pae
from reviewhub.formats.merkle import Frontier, inclusion_proofs_of, leaf_hash, verify_inclusion
from reviewhub.formats.statements import Statement

ASSERTION_FORMAT = "reviewhub-assertion/v1"

_KEY = re.compile(r"passkey:([\w-]+):([^\s:]+):([\w-]+)", flags=re.ASCII)
_PRESENT_AND_VERIFIED = 0x01 | 0x04


def to_base64url(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")


def from_base64url(text: str) -> bytes:
    data = b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)
    if to_base64url(data) != text:
        raise ValueError("it is not unpadded base64url")
    return data


@dataclass(frozen=True)
class ReviewerKey:
    """Names its person and site, so a pinned key can vouch for nobody else."""

    person_id: str
    rp_id: str
    cose: bytes

    def __str__(self) -> str:
        return f"passkey:{self.person_id}:{self.rp_id}:{to_base64url(self.cose)}"

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _KEY.fullmatch(text.strip())
        if not match:
            raise InvalidSignature("A reviewer's key looks like passkey:PERSON_ID:SITE:KEY.")
        return cls(match[1], match[2], from_base64url(match[3]))

    def verify(self, message: bytes, signature: bytes) -> None:
        # Imported here because every command loads this module, and few meet a passkey.
        from fido2 import cbor
        from fido2.cose import CoseKey

        try:
            CoseKey.parse(cbor.decode(self.cose)).verify(message, signature)  # type: ignore[arg-type]
        except exceptions.InvalidSignature:
            raise InvalidSignature("the passkey's signature is wrong") from None
        except Exception:  # fido2 has no one error for a malformed or unsupported key
            raise InvalidSignature("the passkey's public key cannot be used") from None


@dataclass(frozen=True)
class PasskeyStatement(Statement):
    """The installation saw this person enrol this key."""

    PREDICATE_TYPE = "urn:reviewhub:passkey:v1"

    passkey_id: str
    key: str
    enrolled_at: datetime

    def subject(self) -> tuple[str, str]:
        return self.passkey_id, sha256_hex(self.key.encode())


def _leaf(payload: bytes) -> bytes:
    return leaf_hash(pae(PAYLOAD_TYPE, payload))


def challenge_of(root: bytes) -> bytes:
    return hashlib.sha256(ASSERTION_FORMAT.encode() + b"\n" + root).digest()


def decision_tree(payloads: Sequence[bytes]) -> tuple[bytes, dict[int, list[bytes]]]:
    """The root over a decision's statements, and the path of each."""
    frontier = Frontier()
    nodes = {index: frontier.append(_leaf(payload)) for index, payload in enumerate(payloads)}
    return frontier.root(), inclusion_proofs_of(nodes, frontier.size, lambda _: nodes)


@dataclass(frozen=True)
class Assertion:
    """Binary values are unpadded base64url. `enrolment` is the envelope of a PasskeyStatement."""

    enrolment: str
    authenticator_data: str
    client_data: str
    signature: str
    root: str
    size: int
    index: int
    path: tuple[str, ...]

    def encode(self) -> bytes:
        return dump_object({"format": ASSERTION_FORMAT, **to_object(self)})


def open_assertion(
    data: bytes, payload: bytes, approver_id: str, keys: Iterable[Ed25519PublicKey]
) -> ReviewerKey:
    """The approver's enrolled key, if it signed this statement with the user verified."""
    try:
        assertion = from_object(Assertion, load_object(data))
        if assertion.encode() != data:
            raise ValueError("it is not in canonical form")
        enrolled = PasskeyStatement.decode(open_envelope(assertion.enrolment.encode(), keys))
        key = ReviewerKey.parse(enrolled.key)
        if key.person_id != approver_id:
            raise ValueError("the passkey is someone else's")
        root, path = from_base64url(assertion.root), list(map(from_base64url, assertion.path))
        verify_inclusion(_leaf(payload), assertion.index, assertion.size, path, root)
        _check_ceremony(assertion, key, challenge_of(root))
    except ValueError as problem:
        reason = str(problem).rstrip(".")
        raise InvalidSignature(f"The passkey signature does not hold: {reason}.") from None
    return key


def origin_of(assertion: Assertion) -> str:
    return str(load_object(from_base64url(assertion.client_data)).get("origin"))


def _check_ceremony(assertion: Assertion, key: ReviewerKey, challenge: bytes) -> None:
    client_data = from_base64url(assertion.client_data)
    authenticator = from_base64url(assertion.authenticator_data)
    client, origin = load_object(client_data), urlsplit(origin_of(assertion))
    if client.get("type") != "webauthn.get" or client.get("challenge") != to_base64url(challenge):
        raise ValueError("it was made for other statements")
    secure = origin.scheme == "https" or (origin.scheme, key.rp_id) == ("http", "localhost")
    if (
        not secure
        or origin.hostname != key.rp_id
        or client.get("crossOrigin")
        or authenticator[:32] != hashlib.sha256(key.rp_id.encode()).digest()
    ):
        raise ValueError("it was made on another site")
    flags = int.from_bytes(authenticator[32:33])
    if flags & _PRESENT_AND_VERIFIED != _PRESENT_AND_VERIFIED:
        raise ValueError("the device did not check a PIN, fingerprint or face")
    signed = authenticator + hashlib.sha256(client_data).digest()
    key.verify(signed, from_base64url(assertion.signature))
