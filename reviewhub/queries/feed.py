"""What a consumer that keeps copies must hear of, read from the journal's headers.

On "replaced", "held" or "withdrawn" it drops what the event names: the record, or with none the
source's records, or with neither the scope's. Pulling again returns whatever is still good.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from reviewhub.models import Entry, JournalHead, Permission
from reviewhub.queries.journal import Line, about, lines_of, unindexed

Type = Literal["approved", "replaced", "held", "withdrawn"]
MAX_EVENTS = 500
_BEATS = ("source.confirmed", "source.revised", "source.heartbeat_missed")
# Each journal action, as the type and cause of its event.
EVENTS: dict[str, tuple[Type, str]] = {
    "write.confirmed": ("approved", "stored"),
    "record.dispute_resolved": ("approved", "dispute_resolved"),
    "hold.cleared": ("approved", "hold_cleared"),
    "permission.granted": ("approved", "permission_granted"),
    "source.confirmed": ("approved", "heartbeat_resumed"),
    "revision.accepted": ("replaced", "new_revision"),
    "revision.reverted": ("replaced", "reverted"),
    "record.superseded": ("replaced", "superseded"),
    "record.disputed": ("held", "disputed"),
    "record.expired": ("held", "expired"),
    "hold.opened": ("held", "hold"),
    "source.revised": ("held", "source_changed"),
    "source.heartbeat_set": ("held", "heartbeat_changed"),
    "source.heartbeat_missed": ("held", "heartbeat_missed"),
    "permission.revoked": ("held", "permission_revoked"),
    "policy.set": ("held", "policy_changed"),
    "record.withdrawn": ("withdrawn", "withdrawn"),
    "source.withdrawn": ("withdrawn", "withdrawn"),
    "scope.withdrawn": ("withdrawn", "withdrawn"),
    "erasure.requested": ("withdrawn", "erased"),
}


@dataclass(frozen=True)
class FeedEvent:
    cursor: int
    time: datetime
    type: Type
    cause: str
    record_id: str
    revision_id: str
    source_id: str


@dataclass(frozen=True)
class Feed:
    events: list[FeedEvent]
    # The next call's `after`.
    cursor: int
    more: bool


def feed(scope_id: str, *, after: int = -1, limit: int = 100) -> Feed:
    limit = max(1, min(limit, MAX_EVENTS))
    # Entries commit in order, so below this size nothing can appear between two of the queries.
    size = JournalHead.objects.get().size
    entries = Entry.objects.filter(scope_id=scope_id, index__gt=after, index__lt=size)
    indexes = entries.order_by("index").values_list("index", flat=True)
    # One short index range for each action, however much else the journal holds.
    found = sorted(each for action in EVENTS for each in indexes.filter(action=action)[: limit + 1])
    more = len(found) > limit
    lines = lines_of(Entry.objects.filter(index__in=found[:limit]).order_by("index"))
    firsts = _firsts(lines, "revision.accepted", "record_id")
    for action in ("source.revised", "policy.set"):
        firsts |= _firsts(lines, action, "subject_id")
    permissions = Permission.objects.filter(id__in=[line.subject_id for line in lines])
    sources = dict(permissions.values_list("id", "source"))
    events = [
        FeedEvent(
            line.index,
            line.time,
            *EVENTS[line.action],
            record_id=line.record_id,
            revision_id=_subject(line, "rev"),
            source_id=_subject(line, "src") or sources.get(line.subject_id) or "",
        )
        for line in lines
        if line.index not in firsts and _concerns_copies(line)
    ]
    return Feed(events, found[limit - 1] if more else max(size - 1, after), more)


def _subject(line: Line, prefix: str) -> str:
    return line.subject_id if line.subject_id.startswith(f"{prefix}_") else ""


def _firsts(lines: list[Line], action: str, column: str) -> set[int]:
    """The first revision of a record, a source or a policy replaces nothing."""
    ids = [getattr(line, column) for line in lines if line.action == action]
    earliest = {getattr(each, column): each.index for each in reversed(about(column, ids, action))}
    return set(earliest.values())


def _concerns_copies(line: Line) -> bool:
    match line.action:
        case "hold.opened" | "hold.cleared":
            return bool(line.record_id)
        case "permission.revoked":
            # One that names its successor was only reissued.
            return not line.related
        case "source.confirmed":
            earlier = Entry.objects.alias(kind=unindexed("action")).filter(
                subject_id=line.subject_id, kind__in=_BEATS, index__lt=line.index
            )
            last = earlier.order_by("-index").values_list("action", flat=True).first()
            return last == "source.heartbeat_missed"
        case "erasure.requested":
            return not _subject(line, "prp")
        case _:
            return True
