"""The seven things that must hold after a run."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from chaos.evidence import Evidence
from chaos.history import History

SETTLED_SHARE = 0.99
EXAMPLES = 5
_BLOCK = re.compile(r"^BEGIN RECORD (\w+)\n.*?\n\n(.*?)\nEND RECORD \1$", re.DOTALL | re.MULTILINE)


def check(evidence: Evidence) -> dict[str, dict[str, Any]]:
    """Each row has its count, whether that is acceptable, and a few of the cases."""
    history = History(evidence.journal)
    needed_a_person = history.unexplained_holds + evidence.unsettled
    share = max(1 - len(needed_a_person) / max(evidence.faults, 1), 0)
    return {
        "acknowledged_decisions_lost": _row([*_lost(evidence, history)]),
        "created_or_sent_twice": _row([*_twice(evidence)]),
        "delivered_without_right": _row([*_wrongly_delivered(evidence, history)]),
        "erased_text_left": _row([*_left_behind(evidence, history)]),
        "operations_unsettled": _row(evidence.unsettled),
        "faults_settled_without_a_person": {
            "percent": round(100 * share, 2),
            "needed_a_person": len(needed_a_person),
            "ok": share >= SETTLED_SHARE,
            "examples": needed_a_person[:EXAMPLES],
        },
        "audit_failures": _row(evidence.audit_problems),
    }


def _row(cases: list[str]) -> dict[str, Any]:
    return {"count": len(cases), "ok": not cases, "examples": cases[:EXAMPLES]}


def _applied(evidence: Evidence, what: str) -> list[tuple[str, str]]:
    return [(each.key, each.text) for each in evidence.applied if each.what == what]


def _path_of(record_id: str) -> str:
    return f"/records/{record_id}.json"


def _lost(evidence: Evidence, history: History) -> Iterator[str]:
    """A decision is kept if the journal has it, and the provider shows its effect or a hold."""
    named = {(e.action, each) for e in evidence.journal for each in (e.subject, *e.related)}
    for decision in evidence.ledger.acknowledged:
        if decision not in named:
            yield f"no {decision.action} for {decision.about}"

    live = defaultdict(list)
    for path, sha256 in evidence.memories:
        live[path].append(evidence.ledger.signed.get(sha256))
    held = {target for target, _ in evidence.holds}
    for record_id, head in history.heads.items():
        stored = [each and each.proposal_id for each in live[_path_of(record_id)]]
        if record_id in held or record_id in history.erased:
            continue
        if history.is_withdrawn(head):
            if stored:
                yield f"{record_id} was withdrawn, but is still stored"
        elif stored != [history.revisions[head].proposal_id]:
            yield f"the store lacks the approved bytes of {record_id}"

    sends = dict(_applied(evidence, "session"))
    reached = defaultdict(set)
    for session_id, _ in _applied(evidence, "message"):
        if mark := history.marks.get(sends[session_id]):
            reached[mark[0]].add(mark[1])
    for action, run_id in evidence.ledger.acknowledged:
        stopped = ("run.cancelled", run_id) in named or ("hold.opened", run_id) in named
        if action == "run.requested" and not stopped and len(reached[run_id]) < 2:
            yield f"{run_id} did not reach both agents"


def _twice(evidence: Evidence) -> Iterator[str]:
    reinstated = Counter(
        _path_of(entry.record) for entry in evidence.journal if entry.action == "record.reinstated"
    )
    for path, times in Counter(path for _, path in _applied(evidence, "memory")).items():
        if times > 1 + reinstated[path]:
            yield f"{path} was created {times} times"
    for session_id, times in Counter(key for key, _ in _applied(evidence, "message")).items():
        if times > 1:
            yield f"{session_id} got {times} messages"


def _wrongly_delivered(evidence: Evidence, history: History) -> Iterator[str]:
    sends = dict(_applied(evidence, "session"))
    revision_of = {revision.proposal_id: key for key, revision in history.revisions.items()}
    served = set()
    for what, key, text in evidence.applied:
        if what == "read":
            served.add(text)
        if what != "message":
            continue
        if sends[key] not in history.marks:
            yield f"{key} got a message that was never marked"
            continue
        _, _, objections = history.marks[sends[key]]
        blocks = _BLOCK.findall(text)
        if len(blocks) != len(objections):
            yield f"{key} got {len(blocks)} records, but {len(objections)} were marked"
        for _, content in blocks:
            sha256 = hashlib.sha256(content.encode()).hexdigest()
            if not (signed := evidence.ledger.signed.get(sha256)):
                yield f"{key} got bytes that nobody approved"
            elif why := objections.get(revision_of.get(signed.proposal_id, ""), "not marked"):
                yield f"{key} got {signed.record_id}: {why}"
            elif sha256 not in served:
                yield f"{key} got {signed.record_id}: never read from the store"


def _left_behind(evidence: Evidence, history: History) -> Iterator[str]:
    owners = {
        **evidence.ledger.words,
        **{sha256: signed.record_id for sha256, signed in evidence.ledger.signed.items()},
        **{record_id: record_id for record_id in history.heads},
    }
    for place, traces in evidence.traces.items():
        for trace in sorted(traces):
            if owners.get(trace) in history.erased:
                yield f"{trace} of {owners[trace]} is in {place}"
