"""Finds every route by which an agent could reach more than the message it is sent.

It reads raw JSON and fails closed: what is missing, malformed or unknown is a finding.
"""

from collections.abc import Generator, Iterable, Iterator
from typing import Any

from reviewhub.provider import known_keys as known
from reviewhub.provider.findings import Finding, without_secrets
from reviewhub.provider.setup import Setup
from reviewhub.provider.shapes import Json, budget

Findings = Iterator[Finding]

NAMING_KEYS = (
    "name",
    "mcp_server_name",
    "skill_id",
    "url",
    "file_id",
    "memory_store_id",
    "role_arn",
    "outcome_id",
    "type",
)
PER_SESSION_KEYS = ("id", "created_at", "updated_at")


def pin(agent: Json) -> Json:
    """What an admin approves, and what each session's agent must then equal."""
    pinned = {key: agent.get(key) for key in ("id", "version", "model", "system")}
    if isinstance(model := pinned["model"], dict):
        pinned["model"] = {key: value for key, value in model.items() if value is not None}
    return pinned


def inspect_agent(agent: Json) -> list[Finding]:
    return [*_agent(agent, known.AGENT), *_archived("agent", agent)]


def inspect_environment(environment: Json) -> list[Finding]:
    return list(_environment(environment))


def inspect_setup(setup: Setup) -> list[Finding]:
    """What its sessions will be found to have."""
    return [*_resources(setup.resources()), *_listed("vault_ids", "vault", setup.vault_ids)]


def inspect_gains(pinned: Json, latest: Json) -> list[Finding]:
    """Routes that the agent has gained since its version was pinned."""
    before = {each.digest for each in inspect_agent(pinned)}
    return [
        _block(
            "agent.version",
            f"Version {latest.get('version')} is not accepted yet. {each.summary}",
            each.item,
        )
        for each in inspect_agent(latest)
        if each.digest not in before
    ]


def inspect_session(
    session: Json, environment: Json, *, pinned: Json, environment_id: str, cap_cents: int
) -> list[Finding]:
    """Judges the session's effective agent, what is attached to it, and its environment."""
    found = [*_session(session), *_budget(session.get("budget"), cap_cents)]
    if isinstance(agent := session.get("agent"), dict):
        found += _agent(agent, known.SESSION_AGENT)
        found += [
            _block(f"agent.{key}", f"The agent's {key} is not the approved one.", value)
            for key, value in pin(agent).items()
            if value != pin(pinned)[key]
        ]
    for key, actual in (
        ("session.environment_id", session.get("environment_id")),
        ("environment.id", environment.get("id")),
    ):
        if actual != environment_id:
            found.append(_block(key, f"The environment {actual} is not the approved one.", actual))
    return [*found, *_environment(environment)]


def _agent(agent: Json, keys: known.Keys) -> Findings:
    yield from _keys("agent", agent, keys, kind="agent")
    if (model := (yield from _value("agent", agent, "model", dict))) is not None:
        yield from _keys("agent.model", model, known.MODEL)
    for key, noun in (("tools", "tool"), ("mcp_servers", "MCP server"), ("skills", "skill")):
        for item in (yield from _value("agent", agent, key, list)) or []:
            yield _route(f"agent.{key}", f"The agent has the {noun} {{}}.", item)
    if agent.get("multiagent") is not None:
        team = _as_references(agent["multiagent"])
        yield _route("agent.multiagent", "The agent can call other agents ({}).", team)
    identity = yield from _value("agent", agent, "execution_identity", dict)
    if identity not in (None, {"type": "service_account"}):
        yield _route("agent.execution_identity", "The agent runs as {}.", identity)


def _session(session: Json) -> Findings:
    yield from _keys("session", session, known.SESSION, kind="session")
    yield from _archived("session", session)
    yield from _value("session", session, "agent", dict)
    status = yield from _value("session", session, "status", str)
    if status not in (None, "idle", "running", "rescheduling"):
        yield _block("session.status", f"The session is {status}.", status)
    yield from _resources((yield from _value("session", session, "resources", list)) or [])
    for key, noun in (("vault_ids", "vault"), ("outcome_evaluations", "outcome evaluation")):
        yield from _listed(key, noun, (yield from _value("session", session, key, list)) or [])
    async_tools = yield from _value("session", session, "async_tools", dict)
    if async_tools not in (None, {"type": "disabled"}):
        yield _route("session.async_tools", "Asynchronous tools are set to {}.", async_tools)


def _resources(resources: list[Any]) -> Findings:
    for resource in resources:
        if isinstance(resource, dict):
            resource = {
                key: value
                for key, value in resource.items()
                if key not in PER_SESSION_KEYS and value is not None
            }
        yield _route("session.resources", "The session has the resource {}.", resource)


def _listed(key: str, noun: str, items: Iterable[Any]) -> Findings:
    for item in items:
        yield _route(f"session.{key}", f"The session has the {noun} {{}}.", item)


def _budget(actual: Any, cap_cents: int) -> Findings:
    wanted = budget(cap_cents)
    money = actual.get("max_list_cost") if isinstance(actual, dict) else None
    if (
        isinstance(money, dict)
        and actual.get("type") == wanted["type"]
        and all(money.get(key) == value for key, value in wanted["max_list_cost"].items())
    ):
        yield from _keys("session.budget", actual, known.BUDGET)
        yield from _keys("session.budget.max_list_cost", money, known.MONEY)
    else:
        yield _block("session.budget", f"The session is not capped at {cap_cents} cents.", actual)


def _environment(environment: Json) -> Findings:
    yield from _keys("environment", environment, known.ENVIRONMENT, kind="environment")
    yield from _archived("environment", environment)
    config = yield from _value("environment", environment, "config", dict)
    if config is None:
        return
    where = "environment.config"
    if config.get("type") != "cloud":
        yield _other_type(where, "The environment is {}, so its network is not checked.", config)
        return
    yield from _keys(where, config, known.CLOUD)
    if (network := (yield from _value(where, config, "networking", dict))) is not None:
        yield from _network(f"{where}.networking", network)
    if (packages := (yield from _value(where, config, "packages", dict))) is not None:
        yield from _packages(f"{where}.packages", packages)


def _network(where: str, network: Json) -> Findings:
    if network.get("type") != "limited":
        yield _other_type(where, "The environment's network access is {}.", network)
        return
    yield from _keys(where, network, known.LIMITED_NETWORK)
    for host in (yield from _value(where, network, "allowed_hosts", list)) or []:
        yield _route(f"{where}.allowed_hosts", "The environment can reach {}.", host)
    for key, noun in (
        ("allow_mcp_servers", "MCP servers"),
        ("allow_package_managers", "package registries"),
    ):
        if (yield from _value(where, network, key, bool)):
            yield _route(f"{where}.{key}", f"The environment can reach {noun}.", True)


def _packages(where: str, packages: Json) -> Findings:
    yield from _keys(where, packages, known.PACKAGES)
    if packages.get("type") not in (None, "packages"):
        yield _block(f"{where}.type", f"{where} has an unexpected type.", packages["type"])
    for manager in known.PACKAGE_MANAGERS:
        if names := (yield from _value(where, packages, manager, list)):
            yield _route(f"{where}.{manager}", f"The environment installs {{}} ({manager}).", names)


def _keys(where: str, holder: Json, keys: known.Keys, kind: str = "") -> Findings:
    for key in sorted(keys.required):
        if holder.get(key) is None:
            yield _block(f"{where}.{key}", f"The provider did not report {where}.{key}.", None)
    if kind and holder.get("type") not in (None, kind):
        yield _block(f"{where}.type", f"{where} has an unexpected type.", holder["type"])
    for key in sorted(holder.keys() - keys.required - keys.optional):
        yield Finding(
            f"{where}.{key}",
            f"The provider reports {where}.{key}, which ReviewHub does not know.",
            without_secrets(holder[key], key),
            attestable="memory_store" not in key and not _holds_store(holder[key]),
        )


def _value(where: str, holder: Json, key: str, kind: type) -> Generator[Finding, None, Any]:
    """Returns a required value, or None if it is absent (which `_keys` reports) or malformed."""
    value = holder.get(key)
    if value is None or isinstance(value, kind):
        return value
    yield _block(f"{where}.{key}", f"{where}.{key} has an unexpected form.", value)
    return None


def _archived(where: str, holder: Json) -> Findings:
    if holder.get("archived_at") is not None:
        yield _block(f"{where}.archived_at", f"The {where} is archived.", holder["archived_at"])


def _other_type(where: str, sentence: str, item: Json) -> Finding:
    if item.get("type") is None:
        return _block(f"{where}.type", f"The provider did not report {where}.type.", None)
    return _route(where, sentence, item)


def _block(key: str, summary: str, item: Any) -> Finding:
    return Finding(key, summary, without_secrets(item), attestable=False)


def _route(key: str, sentence: str, item: Any) -> Finding:
    """A finding that an admin may attest. `sentence` has a slot for the item's name."""
    shown = without_secrets(item)
    if _holds_store(item):
        return _block(key, f"A memory store is attached: {_name(shown)}.", item)
    return Finding(key, sentence.format(_name(shown)), shown, attestable=True)


def _name(item: Any) -> str:
    if isinstance(item, dict):
        return next((str(item[key]) for key in NAMING_KEYS if item.get(key)), "(unnamed)")
    return ", ".join(map(_name, item)) if isinstance(item, list) else str(item)


def _holds_store(item: Any) -> bool:
    if isinstance(item, dict):
        return (
            item.get("type") == "memory_store"
            or isinstance(item.get("memory_store_id"), str)
            or _holds_store(list(item.values()))
        )
    return isinstance(item, list) and any(map(_holds_store, item))


def _as_references(team: Any) -> Any:
    """A session spells out each sub-agent that its agent names only by ID and version."""
    if isinstance(team, list):
        return [_as_references(member) for member in team]
    if not isinstance(team, dict):
        return team
    if team.get("type") == "agent":
        spelled_out = known.SUB_AGENT.required | known.SUB_AGENT.optional
        spelled_out -= {"type", "id", "version"}
        return {key: value for key, value in team.items() if key not in spelled_out}
    return {key: _as_references(value) for key, value in team.items()}
