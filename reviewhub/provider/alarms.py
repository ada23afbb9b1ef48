"""Which of a session's events are ordinary, which need an attestation, and which are an alarm."""

from reviewhub.provider.file_tools import is_enabled
from reviewhub.provider.shapes import Json, object_at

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
HARMLESS_UPDATE_KEYS = {"id", "type", "processed_at", "title", "metadata"}


def is_expected(event: Json) -> bool:
    if event["type"] == "session.updated":
        # A null budget says that the cap was removed.
        changed = {key for key, value in event.items() if value is not None or key == "budget"}
        return changed <= HARMLESS_UPDATE_KEYS
    return event["type"] in EXPECTED_EVENTS


def is_attested(event: Json, agent: Json) -> bool:
    """Whether the event comes from something that this agent has."""
    if event["type"] not in TOOL_EVENTS:
        return False
    team = object_at(agent, "multiagent")
    rosters = [team, object_at(team, "subagents"), object_at(team, "workflows")]
    # An agent that is defined during the session has no tools that could be listed ahead.
    if any(object_at(each, "inline_agents").get("type") == "enabled" for each in rosters):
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
            return bool(object_at(team, "workflows").get("type") == "enabled")
        case _:
            return bool(team)


def alarm_about(event: Json) -> str:
    match event["type"]:
        case "user.message":
            return "The session holds a message that ReviewHub did not send."
        case "session.updated":
            return "The session's configuration was changed after it was created."
        case kind if kind in TOOL_EVENTS:
            return f"The session used a tool or another agent that is not attested ({kind})."
        case kind:
            return f"The session holds an unexpected event ({kind})."
