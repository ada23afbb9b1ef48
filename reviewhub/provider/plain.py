"""What an item of an agent's set-up lets it do, for the admin who is asked to attest it."""

from typing import Any

from reviewhub.provider.findings import Finding

_BY_KEY = {
    "agent.mcp_servers": "It can exchange data with this outside server.",
    "agent.skills": "It follows this skill's instructions and can run its scripts.",
    "agent.multiagent": "It can hand work, and the records, to other agents with their own tools.",
    "agent.execution_identity": "It acts with this identity's cloud permissions.",
    "session.vault_ids": "It can use each credential in this vault. None may be a workspace key.",
    "session.resources": "It can read and change these files. They must hold no workspace key.",
    "environment.config": "Its commands run on machines whose network the provider cannot report.",
    "environment.config.networking": "Its commands can reach any host, the provider's API too.",
    "environment.config.networking.allowed_hosts": "Its commands can exchange data with this host.",
    "environment.config.networking.allow_mcp_servers": "Its commands can reach its MCP servers.",
    "environment.config.networking.allow_package_managers": "It can download and run packages.",
}


def in_plain_words(finding: Finding) -> str:
    item = finding.item if isinstance(finding.item, dict) else {}
    words = _tool(item) if finding.key == "agent.tools" else _BY_KEY.get(finding.key, "")
    address = str(item.get("url", ""))
    return words if address in finding.summary else f"{words} Address: {address}"


def _tool(tool: dict[str, Any]) -> str:
    if tool.get("type") == "custom":
        does = tool.get("description") or "no description"
        return f"It can ask the calling application to run this tool: {does}"
    if tool.get("type") == "mcp_toolset":
        return f"It can call this MCP server's tools: {_switched_on(tool)}."
    if str(tool.get("type")).startswith("agent_toolset"):
        return f"Built-in tools, for a shell, files and the web: {_switched_on(tool)}."
    return "ReviewHub does not know this kind of tool. Read its settings below."


def _switched_on(toolset: dict[str, Any]) -> str:
    by_default = (toolset.get("default_config") or {}).get("enabled") is not False
    others = ", ".join(
        str(each.get("name"))
        for each in toolset.get("configs") or []
        if each.get("enabled") is (not by_default)
    )
    if by_default:
        return f"all except {others}" if others else "all of them"
    return f"only {others}" if others else "none is switched on"
