"""An agent reaches a mounted store only through the built-in file tools."""

from reviewhub.provider.shapes import Json

TOOLSET = "agent_toolset_20260401"
FILE_TOOLS = ("read", "write", "edit", "glob", "grep")


def is_enabled(toolset: Json, name: object) -> bool:
    """By the tool's own setting, else the toolset's default. With neither, it is on."""
    own = [each for each in toolset.get("configs") or [] if each.get("name") == name]
    configs = (*own, toolset.get("default_config"))
    settings = [each.get("enabled") for each in configs if isinstance(each, dict)]
    return next((each for each in settings if each is not None), True) is True


def has_file_tools(agent: Json, *, writing: bool) -> bool:
    toolsets = [each for each in agent.get("tools") or [] if each.get("type") == TOOLSET]
    names = ("bash", *FILE_TOOLS)
    enabled = {name for name in names for each in toolsets if is_enabled(each, name)}
    return "bash" in enabled or enabled >= ({"read", "write"} if writing else {"read"})
