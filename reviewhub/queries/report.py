"""What happened in a period, for a compliance officer. Headers give all but the roles."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from heapq import merge

from reviewhub.queries.batches import batched
from reviewhub.queries.journal import Filter, Line, Reader, about, index_at, search, search_all
from reviewhub.queries.wording import Worded, names, worded

LISTED = 200
# Each is looked up to see who proposed it, so more are read only when asked for.
MOST_APPROVALS = 2_000
EXPORTS = ("bundle.exported", "journal.exported", "store.exported")


@dataclass
class Section:
    """Everything is counted, and the newest are listed, each with when it ended, if it has."""

    title: str
    action: str
    ends_with: str = ""
    count: int = 0
    rows: list[tuple[Worded, datetime | None, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Stint:
    person: str
    scope: str
    roles: str
    began: datetime
    ended: datetime | None


@dataclass(frozen=True)
class Report:
    approvals: int
    # The oldest approval that was read, if the period has earlier ones that were not.
    approvals_from: Line | None
    # Name, approvals, and self-approvals among them.
    approvers: list[tuple[str, int, int]]
    sections: list[Section]
    access: list[Stint]


def report(
    reader: Reader, scope_id: str, since: datetime, until: datetime, *, whole: bool = False
) -> Report:
    period = Filter(scope_id=scope_id, since=since, until=until)

    def during(action: str) -> Iterator[Line]:
        return search_all(reader, replace(period, action=action))

    def section(title: str, action: str, lines: Iterable[Line], ended_by: str = "") -> Section:
        made = Section(title, action, ended_by.partition(".")[2])
        for batch in batched(lines, LISTED):
            if not made.count:
                keys = [_erasure_id(line) or line.subject_id for line in batch]
                ends = {line.subject_id: line.time for line in about("subject_id", keys, ended_by)}
                for key, row in zip(keys, worded(reader, batch), strict=True):
                    end = ends.get(key)
                    took = str(end - row.line.time).partition(".")[0] if end else ""
                    made.rows.append((row, end, took))
            made.count += len(batch)
        return made

    approvals: Counter[str] = Counter()
    own: Counter[str] = Counter()
    signed: Iterable[Line] = during("approval.signed")
    approvals_from = None
    if not whole:
        newest = search(reader, replace(period, action="approval.signed"), MOST_APPROVALS + 1)
        signed = newest[:MOST_APPROVALS]
        approvals_from = newest[-2] if len(newest) > MOST_APPROVALS else None

    def self_approvals() -> Iterator[Line]:
        for batch in batched(signed):
            proposals = [line.related[1] for line in batch]
            written = about("subject_id", proposals, "proposal.made", "proposal.edited")
            authors = {(line.subject_id, line.actor_id) for line in written}
            for line in batch:
                approvals[line.actor_id] += 1
                if (line.related[1], line.actor_id) in authors:
                    own[line.actor_id] += 1
                    yield line

    sections = [
        section("Self-approvals", "approval.signed", self_approvals()),
        section(
            "Attestations", "attestation.given", during("attestation.given"), "attestation.revoked"
        ),
        section("Holds", "hold.opened", during("hold.opened"), "hold.cleared"),
        section("Refused deliveries", "delivery.refused", during("delivery.refused")),
        section("Tokens", "token.made", during("token.made"), "token.revoked"),
        section(
            "Exports",
            ", ".join(EXPORTS),
            merge(*map(during, EXPORTS), key=lambda line: -line.index),
        ),
        section(
            "Erasures",
            "erasure.requested",
            _one_per_erasure(during("erasure.requested")),
            "erasure.completed",
        ),
    ]
    known = names(approvals)
    approvers = [(known.get(key, key), count, own[key]) for key, count in approvals.most_common()]
    access = _access(reader, scope_id, since, until)
    return Report(approvals.total(), approvals_from, approvers, sections, access)


def _erasure_id(line: Line) -> str:
    return line.related[0] if line.action == "erasure.requested" and line.related else ""


def _one_per_erasure(lines: Iterator[Line]) -> Iterator[Line]:
    """An erasure has an entry for each thing that it takes. The first names its target."""
    yield from {_erasure_id(line): line for line in lines}.values()


def _access(reader: Reader, scope_id: str, since: datetime, until: datetime) -> list[Stint]:
    """Each stretch for which someone held a set of roles, if it touches the period."""
    end = index_at(until)
    changes = list(search_all(reader, Filter(scope_id=scope_id, action="member.changed"), end))
    if reader.site:
        for action in ("account.created", "account.changed"):
            found = search_all(Reader(True, frozenset()), Filter(action=action), end)
            changes += [replace(line, scope_id="") for line in found]
    known = names(key for line in changes for key in (line.subject_id, line.scope_id))
    stints = []
    next_change: dict[tuple[str, str], datetime] = {}
    for line in sorted(changes, key=lambda each: -each.index):
        ended = next_change.get(key := (line.subject_id, line.scope_id))
        next_change[key] = line.time
        for roles, lapses in _held(line):
            last = min(filter(None, (ended, lapses)), default=None)
            if last is None or last > since:
                person = known.get(line.subject_id, line.subject_id)
                stints.append(Stint(person, known.get(line.scope_id, ""), roles, line.time, last))
    return sorted(stints, key=lambda each: (each.scope, each.person, each.began))


def _held(line: Line) -> list[tuple[str, datetime | None]]:
    if not line.scope_id:
        site = line.detail or {}
        roles = [f"site {role}" for role in ("admin", "auditor") if site.get(role)]
        if not site.get("active", True):
            roles = ["deactivated: no role applies"]
        return [(", ".join(roles), None)] if roles else []
    if line.detail is None:
        return [("set or removed; only members see which", None)]
    # Only the auditor role can have an end.
    ends_at = line.detail.get("ends_at")
    lasting = [role for role in line.detail["roles"] if not (ends_at and role == "auditor")]
    held: list[tuple[str, datetime | None]] = [(", ".join(lasting), None)] if lasting else []
    return held + ([("auditor", datetime.fromisoformat(ends_at))] if ends_at else [])
