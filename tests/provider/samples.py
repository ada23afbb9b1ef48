"""Replies for a sealed agent. A test checks them against the SDK's models."""

import copy

NOW = "2026-01-02T03:04:05Z"
TIMES = {"created_at": NOW, "updated_at": NOW}
SESSION_AGENT = {
    "type": "agent",
    "id": "agent_1",
    "version": 1,
    "name": "Reader",
    "description": None,
    "system": "Answer briefly.",
    "model": {"id": "claude-haiku-5-5", "speed": "standard"},
    "tools": [],
    "mcp_servers": [],
    "skills": [],
    "multiagent": None,
    "execution_identity": {"type": "service_account"},
}
AGENT = {**SESSION_AGENT, **TIMES, "metadata": {}, "archived_at": None}
SESSION = {
    **TIMES,
    "type": "session",
    "id": "sesn_1",
    "status": "idle",
    "agent": SESSION_AGENT,
    "environment_id": "env_1",
    "resources": [],
    "vault_ids": [],
    "async_tools": {"type": "disabled"},
    "outcome_evaluations": [],
    "budget": {"type": "limit", "max_list_cost": {"amount": "50", "currency": "USD"}},
    "archived_at": None,
    "metadata": {},
    "stats": {},
    "usage": {},
}
ENVIRONMENT = {
    **TIMES,
    "type": "environment",
    "id": "env_1",
    "name": "Sealed",
    "metadata": {},
    "archived_at": None,
    "config": {
        "type": "cloud",
        "networking": {
            "type": "limited",
            "allowed_hosts": [],
            "allow_mcp_servers": False,
            "allow_package_managers": False,
        },
        "packages": {"apt": [], "cargo": [], "gem": [], "go": [], "npm": [], "pip": []},
    },
}
MEMORY = {
    **TIMES,
    "type": "memory",
    "id": "mem_1",
    "memory_store_id": "memstore_1",
    "memory_version_id": "memver_1",
    "path": "/a.json",
    "content": "{}",
    "content_sha256": "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a",
    "content_size_bytes": 2,
}
ABSENT = object()


def changed(original, path, value):
    """A copy with the value at a dotted path replaced, or removed if it is ABSENT."""
    result = holder = copy.deepcopy(original)
    *parents, key = path.split(".")
    for parent in parents:
        holder = holder[parent]
    if value is ABSENT:
        del holder[key]
    else:
        holder[key] = value
    return result
