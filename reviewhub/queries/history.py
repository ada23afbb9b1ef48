"""Questions about the past, answered from the journal."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from reviewhub.models import Entry, Revision
from reviewhub.queries.journal import (
    Filter,
    Line,
    Reader,
    about,
    index_at,
    lines_of,
    naming,
    newest_of_scope,
    search,
    unindexed,
)
from reviewhub.queries.standing import Standing
from reviewhub.queries.wording import names

SENT = "send.marked"


@dataclass(frozen=True)
class Supplied:
    """One message that passed the gate."""

    line: Line
    run_id: str
    consumer_id: str
    consumer: str
    scope: str
    # Record and revision IDs.
    records: list[tuple[str, str]]
    state: str


def revisions_of(record_id: str) -> tuple[str, ...]:
    accepted = about("record_id", [record_id], "revision.accepted")
    return tuple({line.subject_id for line in accepted})


def supplied(reader: Reader, terms: tuple[str, ...], limit: int, before: int) -> list[Supplied]:
    """The messages that name any of these revisions, agents or sessions, newest first."""
    sends = search(reader, Filter(terms, action=SENT), limit, before) if terms else []
    revision_ids = {key for line in sends for key in line.related[2:]}
    accepted = about("subject_id", revision_ids, "revision.accepted")
    record_of = {line.subject_id: line.record_id for line in accepted}
    ends = about("subject_id", [s.subject_id for s in sends], "send.confirmed", "send.abandoned")
    states = {
        line.subject_id: "received" if line.action == "send.confirmed" else line.outcome
        for line in reversed(ends)
    }
    known = names(key for line in sends for key in (line.related[1], line.scope_id))
    return [
        Supplied(
            line,
            run_id=line.related[0],
            consumer_id=line.related[1],
            consumer=known.get(line.related[1], line.related[1]),
            scope=known.get(line.scope_id, ""),
            records=[(record_of[key], key) for key in line.related[2:] if key in record_of],
            state=states.get(line.subject_id, "pending"),
        )
        for line in sends
    ]


@dataclass(frozen=True)
class Then:
    """A revision that had been accepted by some moment, and its standing at that moment."""

    line: Line
    # None if all that the journal shows was in order, but its dates have since been erased.
    standing: Standing | None
    claim: str


def deliverable_at(
    reader: Reader, scope_id: str, moment: datetime, limit: int, before: int
) -> list[Then]:
    """The gate's rule, replayed over the entries written before the moment."""
    wanted = Filter(scope_id=scope_id, action="revision.accepted", until=moment)
    accepted = search(reader, wanted, limit, before)
    rows = Revision.objects.select_related("proposal").defer("content")
    revisions = rows.in_bulk([line.subject_id for line in accepted])
    past = _Past(scope_id, moment, accepted)
    return [
        Then(
            line,
            past.standing(line, revision := revisions.get(line.subject_id)),
            revision.proposal.claim if revision and scope_id in reader.scopes else "",
        )
        for line in accepted
    ]


def _silent(source_ids: set[str], moment: datetime, end: int) -> set[str]:
    """The sources whose heartbeat was overdue. It counts from the last push, or from its start."""
    beating: dict[str, tuple[datetime, int]] = {}
    for line in about("subject_id", source_ids, "source.heartbeat_set", before=end):
        began, _ = beating.pop(line.subject_id, (line.time, 0))
        if seconds := (line.detail or {}).get("seconds"):
            beating[line.subject_id] = began, seconds
    silent = set()
    for source_id, (began, seconds) in beating.items():
        pushes = Entry.objects.alias(kind=unindexed("action")).filter(
            subject_id=source_id, kind__in=["source.confirmed", "source.revised"], index__lt=end
        )
        last = max([began, *(line.time for line in lines_of(pushes.order_by("-index")[:1]))])
        if last + timedelta(seconds=seconds) <= moment:
            silent.add(source_id)
    return silent


class _Past:
    def __init__(self, scope_id: str, moment: datetime, accepted: Sequence[Line]) -> None:
        self._moment, end = moment, index_at(moment)
        self._of_record: dict[str, list[Line]] = defaultdict(list)
        for line in about(
            "record_id",
            [each.record_id for each in accepted],
            *("approval.signed", "revision.accepted", "revision.reverted", "write.confirmed"),
            *("record.withdrawn", "record.reinstated", "record.superseded", "record.disputed"),
            *("record.dispute_resolved", "record.moved", "record.displaced"),
            *("hold.opened", "hold.cleared"),
            before=end,
        ):
            self._of_record[line.record_id].append(line)
        self._cited = {
            line.related[0]: line.related[2]
            for lines in self._of_record.values()
            for line in lines
            if line.action == "approval.signed"
        }
        self._source_of = {
            line.related[0]: line.subject_id
            for line in naming(self._cited.values(), "source.revised", before=end)
        }
        sources = set(self._source_of.values())
        self._heads = {
            line.subject_id: line.related[0]
            for line in about("subject_id", sources, "source.revised", before=end)
        }
        self._silent = _silent(sources, moment, end)
        wholes = [scope_id, *sources]
        withdrawals = about("subject_id", wholes, "source.withdrawn", "scope.withdrawn", before=end)
        self._withdrawn = {line.subject_id for line in withdrawals}
        freezes = about("subject_id", [scope_id], "scope.frozen", "scope.reopened", before=end)
        self._frozen = bool(freezes) and freezes[-1].action == "scope.frozen"
        granted = naming(wholes, "permission.granted", before=end)
        revocations = about(
            "subject_id", [line.subject_id for line in granted], "permission.revoked", before=end
        )
        revoked = {line.subject_id for line in revocations}
        self._permitted = {line.related[0] for line in granted if line.subject_id not in revoked}
        policies = newest_of_scope(
            Entry.objects.filter(action="policy.set", index__lt=end), scope_id
        )
        self._policy = next((p.detail or {} for p in lines_of(policies[:1])), {})

    def standing(self, accepted: Line, revision: Revision | None) -> Standing | None:
        revision_id, lines = accepted.subject_id, self._of_record[accepted.record_id]
        cited = self._cited.get(revision_id, "")
        wholes = {accepted.scope_id, source := self._source_of.get(cited, "")}

        def last(*actions: str) -> Line | None:
            return next((line for line in reversed(lines) if line.action in actions), None)

        def stands(begun: str, *ended: str) -> bool:
            line = last(begun, *ended)
            return line is not None and line.action == begun

        head = last("revision.accepted", "revision.reverted") or accepted
        moved = last("record.moved", "record.displaced") or accepted
        opened = {
            line.subject_id
            for line in lines
            if line.action == "hold.opened" and accepted.record_id in line.related
        }
        reasons = {
            Standing.WITHDRAWN: stands("record.withdrawn", "record.reinstated")
            or wholes & self._withdrawn,
            Standing.REPLACED: head.subject_id != revision_id,
            Standing.SUPERSEDED: stands("record.superseded")
            or (revision and revision.status == "superseded"),
            Standing.DISPUTED: stands("record.disputed", "record.dispute_resolved"),
            Standing.SOURCE_CHANGED: self._heads.get(source) != cited,
            Standing.SOURCE_SILENT: source in self._silent,
            Standing.EXPIRED: revision and self._expired(revision),
            Standing.UNPERMITTED: not wholes & self._permitted,
            Standing.HELD: opened - {e.subject_id for e in lines if e.action == "hold.cleared"},
            Standing.STORING: not any(
                (e.action, e.subject_id) == ("write.confirmed", revision_id)
                and e.index > moved.index
                for e in lines
            ),
            Standing.NOT_YET_VALID: revision and revision.valid_from > self._moment,
            Standing.FROZEN: self._frozen,
        }
        otherwise = Standing.CURRENT if revision else None
        return next((reason for reason, applies in reasons.items() if applies), otherwise)

    def _expired(self, revision: Revision) -> bool:
        limit = timedelta(seconds=self._policy.get(f"fresh_{revision.kind}", 0))
        return min(revision.expires_at, revision.checked_at + limit) <= self._moment
