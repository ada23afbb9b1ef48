"""From links to the state of each revision and record."""

from collections import defaultdict
from itertools import pairwise
from typing import Any

from reviewhub.formats.verifier import supply
from reviewhub.formats.verifier.history import Event, History
from reviewhub.formats.verifier.results import RecordResult, RevisionResult, State, Step, Tampered
from reviewhub.formats.verifier.review import Review


def judge_records(review: Review) -> list[RecordResult]:
    history = review.history
    # An approval.signed entry relates to its revision, proposal, source revision and permission.
    by_revision = defaultdict(list)
    for entry in history.approvals:
        by_revision[entry.related[0]].append(entry)
    by_source = sorted(by_revision.values(), key=lambda entries: entries[0].related[2])
    judged = {entries[0].related[0]: _judge_revision(review, entries) for entries in by_source}
    by_record = defaultdict(list)
    for revision_id, entries in by_revision.items():
        by_record[entries[0].record_id].append(judged[revision_id])
    return [_judge_record(history, review.manifest.scope_id, *each) for each in by_record.items()]


def _judge_revision(review: Review, entries: list[Event]) -> RevisionResult:
    result = RevisionResult(entries[0].related[0])
    if any(entry.detail is None for entry in entries):
        result.state = State.ERASED
        return result
    try:
        _follow_links(review, entries, result)
    except Tampered as problem:
        result.links.append(Step("Evidence", "tampered", str(problem)))
        result.state = State.TAMPERED
    return result


def _follow_links(review: Review, entries: list[Event], result: RevisionResult) -> None:
    history, links = review.history, result.links
    approvals = [review.approval(entry) for entry in entries]
    record, signed = review.record(approvals), approvals[0].statement
    result.claim, result.quote, result.sha256 = record.claim, record.quote, signed.sha256
    links.append(review.permission_link(approvals))
    links.append(review.source_link(signed, record))
    links.append(review.approval_link(approvals))
    links.extend(supply.storage_links(history, signed))
    supply.check_messages(review, approvals)
    sends = supply.deciding_sends(history, signed.revision_id)
    links.append(supply.sessions_link(history, sends))
    supplied = result.gap is None
    verdicts = supply.verdicts_on(history, signed.revision_id, sends)
    links.append(supply.answers_link(verdicts))
    if result.gap is None:
        result.state = State.VERIFIED
    elif supplied and not verdicts:
        result.state = State.SUPPLIED_ONLY

    result.message_erased = any(each.detail is None for each in sends)
    evidence = (*sends, *history.all("write.confirmed", signed.revision_id)[-1:])
    places = [each.detail["local"] for each in evidence if each.detail]
    result.local = any(places or [signed.local])


def _full_exercise(history: History, revisions: list[RevisionResult]) -> bool:
    def details(action: str, revision: RevisionResult) -> list[dict[str, Any]]:
        return [each.detail for each in history.all(action, revision.revision_id) if each.detail]

    def memories(revision: RevisionResult) -> set[str]:
        return {
            f"{each['store']} {each['memory']}" for each in details("write.confirmed", revision)
        }

    return any(
        old.state == new.state == State.VERIFIED
        and memories(old) & memories(new)
        and any(each["live_sha256"] for each in details("write.attempted", new))
        for old, new in pairwise(filter(memories, revisions))
    )


def _judge_record(
    history: History, scope_id: str, record_id: str, revisions: list[RevisionResult]
) -> RecordResult:
    def became_head(revision: RevisionResult) -> int:
        actions = ("revision.accepted", "revision.reverted")
        return max(history.index(action, revision.revision_id) for action in actions)

    head = max(reversed(revisions), key=became_head)
    source_revision_id = history.all("approval.signed", head.revision_id)[0].related[2]
    return RecordResult(
        record_id,
        State.TAMPERED if any(each.state == State.TAMPERED for each in revisions) else head.state,
        withdrawn=history.withdrawn(record_id, source_revision_id, scope_id),
        disputed=history.index("record.disputed", record_id)
        > history.index("record.dispute_resolved", record_id),
        superseded=bool(history.last("record.superseded", record_id)),
        full_exercise=_full_exercise(history, revisions),
        revisions=revisions,
    )
