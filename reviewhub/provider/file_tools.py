"""An agent reaches a mounted store only through the built-in file tools."""

from reviewhub.provider.shapes import Json

TOOLSET = "agent_toolset_20260401"
FILE_TOOLS = ("read", "write", "edit", "glob", "grep")


def has_file_tools(agent: Json, *, writing: bool) -> bool:
    enabled = set()
    for tool in agent.get("tools") or []:
        if tool.get("type") == TOOLSET:
            default = (tool.get("default_config") or {}).get("enabled", True)
            own = {each.get("name"): each.get("enabled") for each in tool.get("configs") or []}
            enabled |= {name for name in ("bash", *FILE_TOOLS) if own.get(name, default)}
    return "bash" in enabled or enabled >= ({"read", "write"} if writing else {"read"})
