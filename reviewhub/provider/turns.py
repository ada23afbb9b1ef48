"""Reads a session's events: whether our message arrived, and how its turn ended."""

import hashlib
from dataclasses import dataclass
from typing import Any, Literal

from reviewhub.provider.file_tools import is_enabled
from reviewhub.provider.shapes import Json

State = Literal["running", "answered", "failed", "alarm"]

EXPECTED_EVENTS = frozenset(
    {
        "agent.message",
        "agent.thinking",
        "agent.thread_context_compacted",
        "session.deleted",
        "session.error",
        "session.status_idle",
        "session.status_rescheduled",
        "session.status_running",
        "session.status_terminated",
        "session.thread_status_idle",
        "session.thread_status_rescheduled",
        "session.thread_status_running",
        "session.thread_status_terminated",
        "session.usage",
        "span.model_request_end",
        "span.model_request_start",
        "user.interrupt",
    }
)
TOOL_EVENTS = frozenset(
    {
        "agent.custom_tool_use",
        "agent.mcp_tool_result",
        "agent.mcp_tool_use",
        "agent.thread_message_received",
        "agent.thread_message_sent",
        "agent.tool_result",
        "agent.tool_use",
        "session.thread_created",
        "user.custom_tool_result",
        "user.tool_confirmation",
        "user.tool_result",
        "workflow_run.created",
        "workflow_run.error",
        "workflow_run.phase_ended",
        "workflow_run.phase_started",
        "workflow_run.status_ended",
        "workflow_run.status_idle",
        "workflow_run.status_running",
    }
)
SESSION_ENDS = {"session.status_terminated": "terminated", "session.deleted": "deleted"}
MODEL_RAN = ("span.model_request_start", "agent.message")
HARMLESS_UPDATE_KEYS = {"id", "type", "processed_at", "title", "metadata"}
FAILURES = {
    "refusal": "The model refused to answer",
    "retries_exhausted": "The provider gave up after repeated errors",
    "terminated": "The session was terminated before the turn ended",
    "deleted": "The session was deleted before the turn ended",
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
    notable = [event for event in events if event is not ours and not _expected(event)]
    agent = attested or {}
    alarms = [event for event in notable if not _is_attested(event, agent)]
    state, problem = _outcome(turn, stop_reason, answer, bool(agent.get("tools")))
    if alarms:
        state, problem = "alarm", _alarm(alarms[0])
    elif state == "answered" and any(b.get("type") != "text" for m in messages for b in m):
        problem = f"{problem} Part of the answer was withheld or is not text.".lstrip()
    usage = _usage(events)
    return Turn(state, answer, stop_reason, problem, notable, usage, _cents(usage))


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
    waiting = _object(event, "stop_reason").get("type") == "requires_action"
    return waiting or event["type"] == "user.message"


def _is_attested(event: Json, agent: Json) -> bool:
    """Whether the event comes from something that this agent has."""
    if event["type"] not in TOOL_EVENTS:
        return False
    team = _object(agent, "multiagent")
    rosters = [team, _object(team, "subagents"), _object(team, "workflows")]
    # An agent that is defined during the session has no tools that could be listed ahead.
    if any(_object(each, "inline_agents").get("type") == "enabled" for each in rosters):
        return True
    members = [
        member
        for roster in rosters
        for member in roster.get("agents") or roster.get("predefined_agents") or []
        if isinstance(member, dict)
    ]
    tools = [
        tool
        for each in (agent, *members)
        for tool in each.get("tools") or []
        if isinstance(tool, dict)
    ]
    built_in = [each for each in tools if str(each.get("type")).startswith("agent_toolset")]
    served = [each for each in tools if each.get("type") == "mcp_toolset"]
    custom = [each for each in tools if each.get("type") == "custom"]
    match event["type"]:
        case "agent.tool_use":
            return any(is_enabled(each, event.get("name")) for each in built_in)
        case "agent.mcp_tool_use":
            return any(
                each.get("mcp_server_name") == event.get("mcp_server_name")
                and is_enabled(each, event.get("name"))
                for each in served
            )
        case "agent.custom_tool_use":
            return any(each.get("name") == event.get("name") for each in custom)
        case "agent.tool_result" | "user.tool_result":
            return bool(built_in)
        case "agent.mcp_tool_result":
            return bool(served)
        case "user.custom_tool_result":
            return bool(custom)
        case "user.tool_confirmation":
            return bool(built_in or served)
        case kind if kind.startswith("workflow_run."):
            return bool(_object(team, "workflows").get("type") == "enabled")
        case _:
            return bool(team)


def _our_turn(events: list[Json], ours: Json | None) -> tuple[list[Json], str]:
    """The events from our message to the end of its turn, and the stop reason ("" if none)."""
    turn: list[Json] = []
    if ours is not None:
        for event in events[events.index(ours) + 1 :]:
            if event["type"] == "session.status_idle":
                reason = str(_object(event, "stop_reason").get("type") or "unstated")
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
            errors = [_object(e, "error").get("type") for e in _of_type(turn, "session.error")]
            cause = f" ({errors[-1]})" if errors and errors[-1] else ""
            return "failed", f"{FAILURES[stop_reason]}{cause}."
        case "end_turn" | "budget_reached" if _of_type(turn, "user.interrupt"):
            return "failed", "The turn was interrupted."
        case "end_turn" if answer:
            return "answered", ""
        case "end_turn":
            return "failed", "The turn ended without an answer."
        case "budget_reached" if answer:
            return "answered", "The spending cap was reached, so the answer may be incomplete."
        case "budget_reached":
            return "failed", "The spending cap was reached before any answer."
        case _:
            return "alarm", f"The turn stopped for an unknown reason ({stop_reason})."


def _expected(event: Json) -> bool:
    if event["type"] == "session.updated":
        # A null budget says that the cap was removed.
        changed = {key for key, value in event.items() if value is not None or key == "budget"}
        return changed <= HARMLESS_UPDATE_KEYS
    return event["type"] in EXPECTED_EVENTS


def _alarm(event: Json) -> str:
    match event["type"]:
        case "user.message":
            return "The session holds a message that ReviewHub did not send."
        case "session.updated":
            return "The session's configuration was changed after it was created."
        case kind if kind in TOOL_EVENTS:
            return f"The session used a tool or another agent that is not attested ({kind})."
        case kind:
            return f"The session holds an unexpected event ({kind})."


def _usage(events: list[Json]) -> Json:
    """The last running total, with its gaps filled by summing the model requests."""
    requests = [_object(e, "model_usage") for e in _of_type(events, "span.model_request_end")]
    usage: Json = {
        key: sum(request[key] for request in requests)
        for key in (requests[0] if requests else ())
        if all(type(request.get(key)) is int for request in requests)
    }
    for event in _of_type(events, "session.usage")[-1:]:
        usage |= {key: value for key, value in _object(event, "usage").items() if value is not None}
    return usage


def _cents(usage: Json) -> int | None:
    cost = _object(usage, "list_cost")
    amount = str(cost.get("amount"))
    return int(amount) if cost.get("currency") == "USD" and amount.isdecimal() else None


def _has_hash(message: Json, sha256: str) -> bool:
    blocks = _blocks(message)
    text = _text(blocks).encode(errors="surrogatepass")
    only_text = all(block.get("type") == "text" for block in blocks)
    return only_text and hashlib.sha256(text).hexdigest() == sha256


def _of_type(events: list[Json], kind: str) -> list[Json]:
    return [event for event in events if event["type"] == kind]


def _object(holder: Json, key: str) -> Json:
    value = holder.get(key)
    return value if isinstance(value, dict) else {}


def _blocks(message: Json) -> list[Json]:
    content: Any = message.get("content")
    blocks = content if isinstance(content, list) else [content]
    return [block if isinstance(block, dict) else {} for block in blocks]


def _text(blocks: list[Json]) -> str:
    texts = (block.get("text") for block in blocks if block.get("type") == "text")
    return "".join(text for text in texts if isinstance(text, str))
