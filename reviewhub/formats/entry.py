"""A journal entry: a permanent header, and a detail that can be erased with its salt."""

import hmac
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

import rfc8785

from reviewhub.formats.canonical import dump_object, from_object, load_object, to_object

ENTRY_FORMAT = "reviewhub-entry/v1"
SALT_BYTES = 32


class InvalidEntry(ValueError):
    pass


@dataclass(frozen=True)
class Header:
    """Opaque IDs only, with "" for an absent one. Its bytes are the Merkle leaf."""

    index: int
    time: datetime
    actor_type: str
    actor_id: str
    action: str
    outcome: str
    scope_id: str
    record_id: str
    subject_id: str
    related: tuple[str, ...]
    detail_hash: str

    def encode(self) -> bytes:
        return dump_object({"format": ENTRY_FORMAT, **to_object(self)})

    @classmethod
    def decode(cls, data: bytes) -> Self:
        """Accept only the bytes that `encode` writes."""
        try:
            document = load_object(data)
            if document.get("format") != ENTRY_FORMAT:
                raise ValueError(f"its format is not {ENTRY_FORMAT}")
            header = from_object(cls, document)
            if header.encode() != data:
                raise ValueError("it is not in canonical form")
        except ValueError as problem:
            raise InvalidEntry(f"Cannot read the journal header: {problem}.") from None
        return header


@dataclass(frozen=True)
class SealedDetail:
    data: bytes
    salt: bytes
    hash: str


def seal_detail(detail: Mapping[str, Any]) -> SealedDetail:
    """Raise ValueError for anything that is not plain JSON, such as a datetime or NaN."""
    data = rfc8785.dumps(dict(detail))
    salt = secrets.token_bytes(SALT_BYTES)
    return SealedDetail(data, salt, detail_hash(salt, data))


def detail_hash(salt: bytes, data: bytes) -> str:
    # HMAC, because a plain concatenation would let bytes move between the detail and the salt.
    return hmac.digest(salt, data, "sha256").hex()
