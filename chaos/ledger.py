"""What the people saw and were told. It is kept outside the product, and outlives every crash."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Decision(NamedTuple):
    """An acknowledgement, as the journal entry that must exist because of it."""

    action: str
    about: str


class Signed(NamedTuple):
    """Bytes that a page showed to someone who then pressed Approve."""

    proposal_id: str
    record_id: str
    source_id: str


@dataclass
class Ledger:
    acknowledged: list[Decision] = field(default_factory=list)
    # By SHA-256.
    signed: dict[str, Signed] = field(default_factory=dict)
    # Each made-up word, and the record or source whose erasure must remove it.
    words: dict[str, str] = field(default_factory=dict)
    refused: list[str] = field(default_factory=list)
    unanswered: list[str] = field(default_factory=list)
