"""What the verifier is given to trust, and what it reports."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from reviewhub.formats.bundle import BundleStatement
from reviewhub.formats.erasure import ErasureStatement
from reviewhub.formats.passkeys import ReviewerKey

LOCAL = "This holds Local evidence: it comes from ReviewHub's own stores and scripted agents."


@dataclass(frozen=True)
class Trust:
    keys: Sequence[Ed25519PublicKey]
    reviewer_keys: Sequence[ReviewerKey]
    # Decodes a text source, as ReviewHub did to find its quotes.
    decode: Callable[[bytes], str]


class State(StrEnum):
    VERIFIED = "verified"
    SUPPLIED_ONLY = "supplied_only"
    INCOMPLETE = "incomplete"
    ERASED = "erased"
    TAMPERED = "tampered"

    @property
    def label(self) -> str:
        return self.replace("_", " ").capitalize()


class Tampered(Exception):
    def __init__(self, where: str, sentence: str) -> None:
        super().__init__(f"{where}: {sentence}")


def require(holds: object, where: str, sentence: str) -> None:
    if not holds:
        raise Tampered(where, sentence)


@contextmanager
def at(where: str) -> Iterator[None]:
    """Every reader in `formats` refuses with a ValueError; this says where."""
    try:
        yield
    except ValueError as problem:
        raise Tampered(where, str(problem)) from None


@dataclass(frozen=True, slots=True)
class Step:
    """One line of the checklist. `result` is ok, missing, failed or tampered."""

    name: str
    result: str
    sentence: str


@dataclass(slots=True)
class RevisionResult:
    revision_id: str
    state: State = State.INCOMPLETE
    claim: str = ""
    quote: str = ""
    sha256: str = ""
    local: bool = False
    message_erased: bool = False
    links: list[Step] = field(default_factory=list)

    @property
    def gap(self) -> Step | None:
        return next((link for link in self.links if link.result != "ok"), None)


@dataclass(slots=True)
class RecordResult:
    """`state` is its head revision's, unless any revision is tampered."""

    record_id: str
    state: State
    withdrawn: bool
    disputed: bool
    superseded: bool
    full_exercise: bool
    revisions: list[RevisionResult]

    @property
    def notes(self) -> list[str]:
        notes = {
            "withdrawn": self.withdrawn,
            "disputed": self.disputed,
            "superseded": self.superseded,
            "full exercise complete": self.full_exercise,
        }
        return [note for note, applies in notes.items() if applies]


@dataclass
class Findings:
    manifest: BundleStatement | None = None
    receipt: ErasureStatement | None = None
    steps: list[Step] = field(default_factory=list)
    records: list[RecordResult] = field(default_factory=list)

    @property
    def tampered(self) -> list[str]:
        links = (link for r in self.records for each in r.revisions for link in each.links)
        found = (step.sentence for step in (*self.steps, *links) if step.result == "tampered")
        return list(dict.fromkeys(found))

    @property
    def local(self) -> bool:
        if self.receipt:
            return self.receipt.local
        return any(each.local for record in self.records for each in record.revisions)

    @property
    def counts(self) -> dict[State, int]:
        return {state: sum(each.state == state for each in self.records) for state in State}

    @property
    def summary(self) -> str:
        counts = [f"{n:,} {state.label.lower()}" for state, n in self.counts.items() if n]
        return f"Records: {', '.join(counts) or 'none'}."
