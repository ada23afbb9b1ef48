"""A file of the removal log: what one transaction took away, by ID."""

import hmac
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from reviewhub.formats.canonical import dump_object, from_object, load_object, to_object

REMOVALS_FORMAT = "reviewhub-removals/v1"


class InvalidBatch(ValueError):
    pass


@dataclass(frozen=True)
class Removal:
    time: datetime
    actor_id: str
    action: str
    scope_id: str
    subject_id: str
    related: tuple[str, ...]
    # After a change of roles, those that the person still has. After one of policy, its settings.
    kept: tuple[str, ...]


@dataclass(frozen=True)
class Batch:
    """`previous` is the SHA-256 of the file before it, so that a lost file shows."""

    number: int
    previous: str
    removals: tuple[Removal, ...]

    def encode(self, secret: bytes) -> bytes:
        body = dump_object({"format": REMOVALS_FORMAT, **to_object(self)})
        return _mac(secret, body) + b"\n" + body

    @classmethod
    def decode(cls, data: bytes, secret: bytes) -> Self:
        """A replay erases, so only the installation's own word counts."""
        mac, _, body = data.partition(b"\n")
        if not hmac.compare_digest(mac, _mac(secret, body)):
            raise InvalidBatch("This installation did not write it.")
        document = load_object(body)
        if document.get("format") != REMOVALS_FORMAT:
            raise InvalidBatch("A newer release of ReviewHub wrote it.")
        return from_object(cls, document)


def _mac(secret: bytes, body: bytes) -> bytes:
    return hmac.digest(secret, body, "sha256").hex().encode()
