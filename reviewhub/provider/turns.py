"""Reads a session's events: whether our message arrived, and how its turn ended."""

from dataclasses import dataclass
from typing import Any, Literal

from reviewhub.formats.digests import sha256_hex
from reviewhub.provider.alarms import alarm_about, is_attested, is_expected
from reviewhub.provider.shapes import Json, object_at

State = Literal["running", "answered", "failed", "alarm"]

SESSION_ENDS = {"session.status_terminated": "terminated", "session.deleted": "deleted"}
MODEL_RAN = ("span.model_request_start", "agent.message")
FAILURES = {
    "refusal": "The model refused to answer",
    "retries_exhausted": "The provider gave up after repeated errors",
    "terminated": "The session was terminated before the turn ended",
    "deleted": "The session was deleted before the turn ended",
}
# Why an answer may not be all that the model had to say.
WITHHELD = "withheld"
CAVEATS = {
    "budget_reached": "The spending cap was reached, so the answer may be incomplete.",
    WITHHELD: "Part of the answer was withheld or is not text.",
}


@dataclass(frozen=True)
class Sent:
    state: Literal["sent", "absent", "ambiguous"]
    event_id: str


@dataclass(frozen=True)
class Turn:
    """`tool_events` also keeps any event that raised the alarm. `usage` omits unknown counts."""

    state: State
    answer: str
    stop_reason: str
    problem: str
    tool_events: list[Json]
    usage: Json
    cost_cents: int | None
    withheld: bool = False

    @property
    def ending(self) -> str:
        """The stop reason, unless something matters more to whoever reads the answer."""
        if self.state == "alarm":
            return "alarm"
        return WITHHELD if self.withheld else self.stop_reason


def find_message(events: list[Json], sha256: str) -> Sent:
    """A message that does not match is ambiguous too: it could be ours, altered in transit."""
    messages = _of_type(events, "user.message")
    matches = [event for event in messages if _has_hash(event, sha256)]
    if len(matches) == 1:
        return Sent("sent", matches[0]["id"])
    return Sent("ambiguous" if messages else "absent", "")


def first_message(events: list[Json]) -> bytes:
    """The text of the session's first `user.message`, if it has one."""
    messages = _of_type(events, "user.message")
    return _text(_blocks(messages[0])).encode(errors="surrogatepass") if messages else b""


def read_turn(
    events: list[Json],
    *,
    event_id: str,
    sha256: str,
    attested: Json | None = None,
    handed_over: bool = False,
) -> Turn:
    """Judges all of a session's events. An alarm anywhere outranks the turn's own outcome.

    `attested` is the agent as the isolation check passed it. In a session that is `handed_over`,
    the caller answers tool calls and may write after our message.
    """
    event_id = event_id or find_message(events, sha256).event_id
    ours = next((e for e in _of_type(events, "user.message") if e["id"] == event_id), None)
    events = _cause_first(events, ours)
    if handed_over and ours is not None:
        end = events.index(ours) + 1
        events = events[:end] + [event for event in events[end:] if not _is_for_caller(event)]
    turn, stop_reason = _our_turn(events, ours)
    messages = [_blocks(event) for event in _of_type(turn, "agent.message")]
    answer = "\n\n".join(filter(None, map(_text, messages)))
    notable = [event for event in events if event is not ours and not is_expected(event)]
    agent = attested or {}
    alarms = [event for event in notable if not is_attested(event, agent)]
    state, problem = _outcome(turn, stop_reason, answer, bool(agent.get("tools")))
    if alarms:
        state, problem = "alarm", alarm_about(alarms[0])
    withheld = state == "answered" and any(b.get("type") != "text" for m in messages for b in m)
    if withheld:
        problem = f"{problem} {CAVEATS[WITHHELD]}".lstrip()
    usage = _usage(events)
    return Turn(state, answer, stop_reason, problem, notable, usage, _cents(usage), withheld)


def _cause_first(events: list[Json], ours: Json | None) -> list[Json]:
    """Lists go by `processed_at`, which for a message may be when the agent finished with it.

    No model runs before a session's first message, so that message belongs ahead of any that did.
    """
    if ours is None or ours is not _of_type(events, "user.message")[0]:
        return events
    listed = events.index(ours)
    started = next((at for at, e in enumerate(events[:listed]) if e["type"] in MODEL_RAN), listed)
    return [*events[:started], ours, *events[started:listed], *events[listed + 1 :]]


def _is_for_caller(event: Json) -> bool:
    waiting = object_at(event, "stop_reason").get("type") == "requires_action"
    return waiting or event["type"] == "user.message"


def _our_turn(events: list[Json], ours: Json | None) -> tuple[list[Json], str]:
    """The events from our message to the end of its turn, and the stop reason ("" if none)."""
    turn: list[Json] = []
    if ours is not None:
        for event in events[events.index(ours) + 1 :]:
            if event["type"] == "session.status_idle":
                reason = str(object_at(event, "stop_reason").get("type") or "unstated")
                # A queued message may be listed ahead of the idle event of a new session.
                queued = ours.get("processed_at") is None
                if reason == "end_turn" and queued and not _has_started(turn):
                    continue
                return turn, reason
            if event["type"] in SESSION_ENDS:
                break
            turn.append(event)
    ends = (SESSION_ENDS[event["type"]] for event in events if event["type"] in SESSION_ENDS)
    return turn, next(ends, "")


def _has_started(turn: list[Json]) -> bool:
    signs = ("session.status_running", "agent.message", "user.interrupt")
    return any(event["type"] in signs for event in turn)


def _outcome(
    turn: list[Json], stop_reason: str, answer: str, tools_attested: bool
) -> tuple[State, str]:
    match stop_reason:
        case "":
            return "running", ""
        case "requires_action":
            state: State = "failed" if tools_attested else "alarm"
            return state, "The agent is waiting on a tool call, which ReviewHub does not answer."
        case _ if stop_reason in FAILURES:
            errors = [object_at(e, "error").get("type") for e in _of_type(turn, "session.error")]
            cause = f" ({errors[-1]})" if errors and errors[-1] else ""
            return "failed", f"{FAILURES[stop_reason]}{cause}."
        case "end_turn" | "budget_reached" if _of_type(turn, "user.interrupt"):
            return "failed", "The turn was interrupted."
        case "end_turn" if answer:
            return "answered", ""
        case "end_turn":
            return "failed", "The turn ended without an answer."
        case "budget_reached" if answer:
            return "answered", CAVEATS[stop_reason]
        case "budget_reached":
            return "failed", "The spending cap was reached before any answer."
        case _:
            return "alarm", f"The turn stopped for an unknown reason ({stop_reason})."


def _usage(events: list[Json]) -> Json:
    """The last running total, with its gaps filled by summing the model requests."""
    requests = [object_at(e, "model_usage") for e in _of_type(events, "span.model_request_end")]
    usage: Json = {
        key: sum(request[key] for request in requests)
        for key in (requests[0] if requests else ())
        if all(type(request.get(key)) is int for request in requests)
    }
    for event in _of_type(events, "session.usage")[-1:]:
        usage |= {
            key: value for key, value in object_at(event, "usage").items() if value is not None
        }
    return usage


def _cents(usage: Json) -> int | None:
    cost = object_at(usage, "list_cost")
    amount = str(cost.get("amount"))
    return int(amount) if cost.get("currency") == "USD" and amount.isdecimal() else None


def _has_hash(message: Json, sha256: str) -> bool:
    blocks = _blocks(message)
    text = _text(blocks).encode(errors="surrogatepass")
    only_text = all(block.get("type") == "text" for block in blocks)
    return only_text and sha256_hex(text) == sha256


def _of_type(events: list[Json], kind: str) -> list[Json]:
    return [event for event in events if event["type"] == kind]


def _blocks(message: Json) -> list[Json]:
    content: Any = message.get("content")
    blocks = content if isinstance(content, list) else [content]
    return [block if isinstance(block, dict) else {} for block in blocks]


def _text(blocks: list[Json]) -> str:
    texts = (block.get("text") for block in blocks if block.get("type") == "text")
    return "".join(text for text in texts if isinstance(text, str))
