"""The last four links of a chain: read-back, snapshot, sessions and answers."""

from collections import defaultdict

from reviewhub.formats.record import record_path
from reviewhub.formats.statements import ApprovalStatement
from reviewhub.formats.verifier.history import Event, History
from reviewhub.formats.verifier.results import Step, require
from reviewhub.formats.verifier.review import Review, Signed

_STORED, _SNAPSHOT = "Write and read-back", "Snapshot"
_SESSIONS, _ANSWERS = "Two isolated sessions", "Two checked answers"
# A delivery's ID begins with its kind.
_WORK, _PULL = "wrk_", "pul_"


def storage_links(history: History, signed: ApprovalStatement) -> list[Step]:
    confirmed = history.all("write.confirmed", signed.revision_id)
    approved = (record_path(signed.record_id), signed.sha256, signed.sha256)
    for entry in (*confirmed, *history.all("record.retrieved", signed.revision_id)):
        found = entry.detail or {}
        require(
            (found.get("path"), found.get("provider_sha256"), found.get("snapshot_sha256"))
            == approved,
            entry.where,
            "What was retrieved is not what was approved.",
        )
    unfrozen = Step(_SNAPSHOT, "missing", "It follows a read-back.")
    for hold in history.all("hold.opened", signed.record_id):
        # A held write also stops the revisions that wait behind it.
        behind = not confirmed and any(each.startswith("opn_") for each in hold.related)
        stops = behind or signed.revision_id in hold.related
        if stops and not history.last("hold.cleared", hold.subject_id):
            sentence = (hold.detail or {}).get("sentence", "")
            return [Step(_STORED, "failed", f"On hold. {sentence}"), unfrozen]
    if not confirmed:
        return [Step(_STORED, "missing", "Not stored."), unfrozen]
    found = confirmed[-1].detail or {}
    place = f"Store {found['store']}, memory {found['memory']}, version {found['version']}"
    return [
        Step(_STORED, "ok", f"{place} returned the approved bytes."),
        Step(_SNAPSHOT, "ok", "Frozen with the approved SHA-256."),
    ]


def deciding_sends(history: History, revision_id: str) -> list[Event]:
    """The live sends of the run that got furthest with this revision; of equals, the latest.

    Unless that run reached both agents or was checked, the latest work session or pull stands in.
    """
    runs = defaultdict(list)
    for send in history.all("send.marked", revision_id):
        if not history.last("send.abandoned", send.subject_id):
            runs[send.related[0]].append(send)
    checked = {each.subject_id for each in history.all("answer.checked", revision_id)}

    def progress(run_id: str) -> tuple[int, int, str]:
        ids = {each.subject_id for each in runs[run_id]}
        sent = sum(bool(history.last("send.confirmed", each)) for each in ids)
        return len(ids & checked), sent, run_id

    routine = [each for each in runs if _is_routine(each) and progress(each)[1]]
    best = max((each for each in runs if not _is_routine(each)), key=progress, default=None)
    if routine and (best is None or progress(best)[:2] < (0, 2)):
        return runs[max(routine, key=lambda each: each.partition("_")[2])]
    return runs[best] if best else []


def _is_routine(delivery_id: str) -> bool:
    return delivery_id.startswith((_WORK, _PULL))


def _supply_link(history: History, send: Event) -> Step:
    if send.related[0].startswith(_PULL):
        pulled = f"Consumer {send.related[1]} pulled these bytes."
        return Step("Pull", "ok", f"{pulled} Its isolation is attested by an admin, not checked.")
    name, answer = "Work session", history.last("answer.received", send.subject_id)
    if answer and answer.outcome == "alarm":
        return Step(name, "failed", "The session did something unexpected.")
    if send.detail is None:
        return Step(name, "ok", "The journal shows the send. Message erased.")
    if not send.detail["isolated"]:
        return Step(name, "failed", "The session is not shown to be without a memory store.")
    return Step(name, "ok", f"The message to {send.detail['session']} holds the exact bytes.")


def check_messages(review: Review, approvals: list[Signed]) -> None:
    """Every message that is said to carry the revision holds its exact bytes, and was allowed."""
    history, signed = review.history, approvals[0].statement
    allowed = {(signed.sha256, each.entry.subject_id) for each in approvals}
    for send in history.all("send.marked", signed.revision_id):
        require(
            send.detail is None or send.detail["held"].get(signed.record_id) in allowed,
            send.where,
            f"Its message does not hold the approved bytes of {signed.record_id}.",
        )
        require(
            any(review.allows(each, send.related[1], send) for each in approvals),
            send.where,
            f"No approval or extension lets its consumer receive {signed.record_id}.",
        )
        require(
            not history.withdrawn(
                signed.record_id, signed.source_revision_id, signed.scope_id, before=send.index
            ),
            send.where,
            f"It sends {signed.record_id} after its withdrawal.",
        )


def sessions_link(history: History, sends: list[Event]) -> Step:
    sent = [each for each in sends if history.last("send.confirmed", each.subject_id)]
    if not sends:
        return Step(_SESSIONS, "missing", "It has not been sent to the agents.")
    if _is_routine(sends[0].related[0]):
        return _supply_link(history, sends[0])
    answers = [history.last("answer.received", each.subject_id) for each in sent]
    if any(answer and answer.outcome == "alarm" for answer in answers):
        return Step(_SESSIONS, "failed", "A session did something unexpected.")
    if len({each.related[1] for each in sent}) < 2:
        return Step(_SESSIONS, "missing", f"Sent to {len(sent)} of 2.")
    details = [each.detail for each in sent if each.detail]
    if not all(each["isolated"] for each in details):
        return Step(_SESSIONS, "failed", "A session is not shown to be without a memory store.")
    if any(
        len({str(each[key]) for each in details}) < len(details) for key in ("session", "agent")
    ):
        return Step(_SESSIONS, "failed", "The sessions or their agents are not distinct.")
    if len(details) < len(sent):
        return Step(_SESSIONS, "ok", "The journal shows both sends. Message erased.")
    sessions = " and ".join(str(each["session"]) for each in details)
    return Step(_SESSIONS, "ok", f"The messages to {sessions} hold the exact bytes.")


def verdicts_on(history: History, revision_id: str, sends: list[Event]) -> list[bool]:
    latest = {each.subject_id: each for each in history.all("answer.checked", revision_id)}
    verdicts = []
    for send in sends:
        if check := latest.get(send.subject_id):
            answer = history.last("answer.received", send.subject_id)
            answered = answer and answer.outcome == "answered" and answer.index < check.index
            require(answered, check.where, "It checks an answer that the journal does not have.")
            verdicts.append(check.outcome == "supported")
    return verdicts


def answers_link(verdicts: list[bool]) -> Step:
    if False in verdicts:
        return Step(_ANSWERS, "failed", "A reviewer found an answer not supported by the source.")
    if len(verdicts) == 2:
        return Step(_ANSWERS, "ok", "A reviewer found both answers supported by the source.")
    return Step(_ANSWERS, "missing", f"{len(verdicts)} of 2 answers checked against the source.")
