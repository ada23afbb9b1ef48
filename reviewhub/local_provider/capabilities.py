"""What an agent may be given, and the defaults that the service fills in."""

from typing import Annotated, Any, Literal

from pydantic import Field

from .call import Body, Json, overlay
from .errors import invalid

Text = Annotated[str, Field(min_length=1)]
Effort = Literal["low", "medium", "high", "xhigh", "max"]
BuiltInTool = Literal["bash", "edit", "read", "write", "glob", "grep", "web_fetch", "web_search"]
DEFAULT_EFFORT = "high"


class EffortLevel(Body):
    type: Effort


class ModelConfig(Body):
    id: Text
    effort: Effort | EffortLevel | None = None
    inference_geo: str | None = None
    speed: Literal["standard", "fast"] | None = None


class Policy(Body):
    type: Literal["always_allow", "always_ask", "auto"]


class ToolDefaults(Body):
    enabled: bool | None = None
    permission_policy: Policy | None = None


class McpToolConfig(ToolDefaults):
    name: Text


class BuiltInToolConfig(ToolDefaults):
    name: BuiltInTool
    type: BuiltInTool | None = None
    allowed_domains: list[str] | None = None
    blocked_domains: list[str] | None = None
    max_content_tokens: int | None = None


class BuiltInToolset(Body):
    type: Literal["agent_toolset_20260401"]
    configs: list[BuiltInToolConfig] = []
    default_config: ToolDefaults | None = None


class McpToolset(Body):
    type: Literal["mcp_toolset"]
    mcp_server_name: Text
    configs: list[McpToolConfig] = []
    default_config: ToolDefaults | None = None


class CustomTool(Body):
    type: Literal["custom"]
    name: Text
    description: str
    input_schema: dict[str, Any]
    permission_policy: Policy | None = None


class McpServer(Body):
    type: Literal["url"]
    name: Text
    url: Text


class Skill(Body):
    type: Literal["anthropic", "custom"]
    skill_id: Text
    version: str | None = None


class ServiceAccount(Body):
    type: Literal["service_account"]


class AwsRole(Body):
    type: Literal["aws_role"]
    role_arn: Text


Tool = Annotated[BuiltInToolset | McpToolset | CustomTool, Field(discriminator="type")]
Identity = Annotated[ServiceAccount | AwsRole, Field(discriminator="type")]


class Tooling(Body):
    """The part of an agent that can change in mid-session."""

    tools: Annotated[list[Tool], Field(max_length=256)] | None = None
    mcp_servers: Annotated[list[McpServer], Field(max_length=20)] | None = None


class Capabilities(Tooling):
    """The part of an agent that a session can override."""

    model: Text | ModelConfig = ""
    system: Annotated[str, Field(max_length=100_000)] | None = None
    skills: list[Skill] | None = None


def apply(agent: Json, given: Json) -> Json:
    """The agent with each capability named in `given` replaced."""
    agent = agent | {name: _RESOLVERS[name](given[name]) for name in _RESOLVERS if name in given}
    servers = [server["name"] for server in agent["mcp_servers"]]
    used = {tool["mcp_server_name"] for tool in agent["tools"] if tool["type"] == "mcp_toolset"}
    if sorted(servers) != sorted(used):
        raise invalid("Each MCP server needs its own name, and an mcp_toolset that refers to it.")
    return agent


def _model(given: str | Json) -> Json:
    config = {"id": given} if isinstance(given, str) else given
    effort = config.get("effort") or DEFAULT_EFFORT
    return {
        "id": config["id"],
        "effort": {"type": effort} if isinstance(effort, str) else effort,
        "inference_geo": config.get("inference_geo"),
        "speed": config.get("speed") or "standard",
    }


def _tool(tool: Json) -> Json:
    if tool["type"] == "custom":
        if tool["input_schema"].get("type") != "object":
            raise invalid("A custom tool's input_schema must have the type object.")
        return tool
    built_in = tool["type"] != "mcp_toolset"
    policy = {"type": "always_allow" if built_in else "always_ask"}
    defaults = overlay({"enabled": True, "permission_policy": policy}, tool.get("default_config"))
    configs = [
        overlay(defaults, config) | ({"type": config["name"]} if built_in else {})
        for config in tool.get("configs", [])
    ]
    return tool | {"default_config": defaults, "configs": configs}


_RESOLVERS: Json = {
    "model": _model,
    "system": lambda system: system or None,
    "tools": lambda tools: [_tool(tool) for tool in tools or []],
    "mcp_servers": lambda servers: servers or [],
    "skills": lambda skills: [overlay({"version": "latest"}, skill) for skill in skills or []],
    "execution_identity": lambda identity: identity or {"type": "service_account"},
}
