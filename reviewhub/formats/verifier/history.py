"""A bundle's journal entries, each proven against the checkpoint and then filed by subject."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from typing import Any

from reviewhub.formats.bundle import JOURNAL, JournalLine
from reviewhub.formats.canonical import dump_object, from_object, load_object, to_object
from reviewhub.formats.checkpoint import Checkpoint
from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.entry import Header, detail_hash
from reviewhub.formats.merkle import leaf_hash, verify_inclusion
from reviewhub.formats.message import read_message
from reviewhub.formats.verifier.results import Tampered, at, require

# The actions that a bundle carries, and what is kept in memory of each one's detail.
_RETRIEVAL = ("store", "path", "memory", "version", "provider_sha256", "snapshot_sha256")
EVIDENCE: dict[str, tuple[str, ...]] = {
    "permission.granted": ("envelope_sha256",),
    "permission.extended": ("envelope_sha256",),
    "permission.revoked": (),
    "source.revised": ("sha256", "media_type"),
    "source.staged": ("sha256", "media_type"),
    "proposal.edited": (),
    "approval.signed": ("sha256", "envelope_sha256", "assertion_sha256"),
    "approval.passkey_added": ("assertion_sha256",),
    "revision.accepted": (),
    "revision.reverted": (),
    "write.attempted": ("live_sha256",),
    "write.confirmed": (*_RETRIEVAL, "local"),
    "record.retrieved": _RETRIEVAL,
    "hold.opened": ("sentence",),
    "hold.cleared": (),
    "send.marked": ("agent", "session", "message_sha256", "local"),
    "send.confirmed": (),
    "send.abandoned": (),
    "answer.received": (),
    "answer.checked": (),
    "record.withdrawn": (),
    "record.reinstated": (),
    "record.disputed": (),
    "record.dispute_resolved": (),
    "record.superseded": (),
    "source.withdrawn": (),
    "scope.withdrawn": (),
    "erasure.blanked": (),
}
# These are also found by each ID that they relate to.
_BY_RELATED = {
    "source.revised",
    "source.staged",
    "approval.signed",
    "hold.opened",
    "send.marked",
    "answer.checked",
}
_RELATED = {"approval.signed": 4, "send.marked": 2}


@dataclass(frozen=True, slots=True)
class Event:
    index: int
    actor_id: str
    outcome: str
    record_id: str
    subject_id: str
    related: tuple[str, ...]
    # None once erased.
    detail: dict[str, Any] | None

    @property
    def where(self) -> str:
        return f"{JOURNAL}, entry {self.index}"


class History:
    def __init__(self, lines: Iterable[bytes], checkpoint: Checkpoint, scope_id: str) -> None:
        self._filed: dict[tuple[str, str], list[Event]] = defaultdict(list)
        self.approvals: list[Event] = []
        self.extensions: list[Event] = []
        self.count, last = 0, -1
        blank: dict[str, Event] = {}
        self.erased_details = 0
        for self.count, line in enumerate(lines, 1):
            with at(f"{JOURNAL}, line {self.count}"):
                header, event = _prove(line, checkpoint)
            require(event.index > last, event.where, "It is repeated or out of order.")
            require(header.scope_id == scope_id, event.where, "It belongs to another scope.")
            last = event.index
            if event.detail is None:
                blank[str(event.index)] = event
                self.erased_details += 1
            self._file(header.action, event)
            if header.action == "erasure.blanked":
                for index in event.related:
                    blank.pop(index, None)
        for event in blank.values():
            raise Tampered(event.where, "Its detail is blank, but no erasure lists it.")

    def _file(self, action: str, event: Event) -> None:
        for key in {event.subject_id, *(event.related if action in _BY_RELATED else ())}:
            self._filed[action, key].append(event)
        if action == "approval.signed":
            self.approvals.append(event)
        elif action == "permission.extended":
            self.extensions.append(event)

    def all(self, action: str, key: str) -> list[Event]:
        return self._filed.get((action, key), [])

    def last(self, action: str, key: str) -> Event | None:
        return next(reversed(self.all(action, key)), None)

    def source(self, revision_id: str) -> Event | None:
        """The entry that added this source revision."""
        entries = self.all("source.staged", revision_id) + self.all("source.revised", revision_id)
        return next(iter(entries), None)

    def index(self, action: str, key: str, before: float = inf) -> int:
        """Of the latest such entry, or -1."""
        indexes = (each.index for each in reversed(self.all(action, key)))
        return next((each for each in indexes if each < before), -1)

    def withdrawn(
        self, record_id: str, source_revision_id: str, scope_id: str, before: float = inf
    ) -> bool:
        source = self.source(source_revision_id)
        return (
            self.index("record.withdrawn", record_id, before)
            > self.index("record.reinstated", record_id, before)
            or (
                source is not None
                and self.index("source.withdrawn", source.subject_id, before) >= 0
            )
            or self.index("scope.withdrawn", scope_id, before) >= 0
        )


def _prove(data: bytes, checkpoint: Checkpoint) -> tuple[Header, Event]:
    line = from_object(JournalLine, load_object(data))
    if dump_object(to_object(line)) + b"\n" != data:
        raise ValueError("It is not in canonical form.")
    leaf = line.header.encode()
    header = Header.decode(leaf)
    if len(header.related) < _RELATED.get(header.action, 0):
        raise ValueError("It names too few IDs for its action.")
    proof = list(map(bytes.fromhex, line.proof))
    verify_inclusion(leaf_hash(leaf), header.index, checkpoint.size, proof, checkpoint.root)
    kept = None
    if line.detail is not None or line.salt is not None:
        text = (line.detail or "").encode()
        if detail_hash(bytes.fromhex(line.salt or ""), text) != header.detail_hash:
            raise ValueError("Its detail is not the one that its header commits to.")
        detail = load_object(text)
        kept = {key: detail.get(key) for key in EVIDENCE.get(header.action, ())}
        if header.action == "send.marked":
            kept |= _read_send(detail)
    ids = (header.actor_id, header.outcome, header.record_id, header.subject_id, header.related)
    return header, Event(header.index, *ids, kept)


def _read_send(detail: dict[str, Any]) -> dict[str, Any]:
    """What the message really held, and what the session could reach."""
    message = str(detail.get("message")).encode()
    if sha256_hex(message) != detail.get("message_sha256"):
        raise ValueError("Its message does not match its SHA-256.")
    match detail.get("isolation"):
        case {"session": {"id": session_id, "resources": list(resources)}}:
            kinds = [each.get("type") for each in resources if isinstance(each, dict)]
            isolated = session_id == detail.get("session") and "memory_store" not in kinds
        case _:
            isolated = False
    held = {
        each.record_id: (sha256_hex(each.content), each.approval_id)
        for each in read_message(message)
    }
    return {"held": held, "isolated": isolated}
