"""The signed receipt of an erasure."""

from dataclasses import dataclass
from datetime import datetime

from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.statements import Statement


@dataclass(frozen=True)
class ErasureStatement(Statement):
    """What is gone and what is out of reach. It holds no erased text, and no hash of any."""

    PREDICATE_TYPE = "urn:reviewhub:erasure:v1"

    erasure_id: str
    scope_id: str
    kind: str
    target_id: str | None
    # Records, proposals and sources.
    erased_ids: tuple[str, ...]
    requested_by: str
    requested_at: datetime
    finished_at: datetime
    local: bool
    gone: tuple[str, ...]
    out_of_reach: tuple[str, ...]

    def subject(self) -> tuple[str, str]:
        return self.erasure_id, sha256_hex(self.erasure_id.encode())
