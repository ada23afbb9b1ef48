"""Agents and their versions."""

from sqlite3 import Connection
from typing import Annotated, Literal

from pydantic import Field

from . import capabilities, documents
from .call import Body, Call, Json, Query, Routes
from .capabilities import Capabilities, Identity, ModelConfig, Text
from .clock import tick
from .documents import DatedArchivablePage, Metadata, MetadataPatch, Name
from .errors import ApiError
from .paging import Page

routes = Routes("/v1/agents")

Version = Annotated[int, Field(ge=1, lt=2**31)]
BLANK: Json = {
    "description": None,
    "system": None,
    "tools": [],
    "mcp_servers": [],
    "skills": [],
    "multiagent": None,
    "execution_identity": {"type": "service_account"},
}
NOT_IN_SESSIONS = {"metadata", "archived_at", "created_at", "updated_at"}


class AgentReference(Body):
    type: Literal["agent"]
    id: Text
    version: Version | None = None


class Coordinator(Body):
    type: Literal["coordinator"]
    agents: list[Text | AgentReference] = Field(min_length=1, max_length=20)


class Definition(Capabilities):
    description: str | None = None
    execution_identity: Identity | None = None
    multiagent: Coordinator | None = None


class NewAgent(Definition):
    name: Name
    model: Text | ModelConfig = Field()
    metadata: Metadata = {}


class AgentChange(Definition):
    name: Name = ""
    metadata: MetadataPatch = None
    version: Version | None = None


class AtVersion(Query):
    version: Version | None = None


def for_session(db: Connection, reference: str | Json) -> Json:
    """The agent as a session holds it: one version, with any overrides and sub-agents filled in."""
    reference = {"id": reference} if isinstance(reference, str) else reference
    agent = capabilities.apply(_pinned(db, reference), reference)
    if roster := agent["multiagent"]:
        members = [_pinned(db, member) for member in roster["agents"]]
        for member in members:
            del member["multiagent"]
        agent["multiagent"] = roster | {"agents": members}
    return agent


@routes.on("POST", body=NewAgent)
def create(call: Call) -> Json:
    fields = _redefine(call.db, BLANK | {"version": 1, "metadata": {}}, call.body.given())
    return _keep_version(call.db, documents.create(call.db, "agent", fields))


@routes.on("GET", query=DatedArchivablePage)
def list_agents(call: Call) -> Json:
    return documents.page(call.db, "agent", call.query)


@routes.on("GET", "/<agent_id>", query=AtVersion)
def retrieve(call: Call, agent_id: str) -> Json:
    return _at_version(call.db, documents.get(call.db, "agent", agent_id), call.query.version)


@routes.on("POST", "/<agent_id>", body=AgentChange)
def update(call: Call, agent_id: str) -> Json:
    agent = documents.get_unarchived(call.db, "agent", agent_id)
    if call.body.version not in (None, agent["version"]):
        raise ApiError(409, "conflict_error", f"The agent is at version {agent['version']}.")
    changed = _redefine(call.db, agent, call.body.given())
    if changed == agent:
        return agent
    changed["version"] += 1
    return _keep_version(call.db, documents.update(call.db, agent, changed))


@routes.on("GET", "/<agent_id>/versions", query=Page)
def list_versions(call: Call, agent_id: str) -> Json:
    archived_at = documents.get(call.db, "agent", agent_id)["archived_at"]
    page = documents.page(call.db, "agent_version", call.query, {"agent = ?": agent_id})
    return page | {"data": [version | {"archived_at": archived_at} for version in page["data"]]}


@routes.on("POST", "/<agent_id>/archive")
def archive(call: Call, agent_id: str) -> Json:
    return documents.archive(call.db, "agent", agent_id)


def _redefine(db: Connection, agent: Json, given: Json) -> Json:
    if "model" in agent and "model" in given:
        # The rest of the model is replaced whole, but an effort that is left out stays.
        model = given["model"] if isinstance(given["model"], dict) else {"id": given["model"]}
        given = given | {"model": {"effort": agent["model"]["effort"]} | model}
    agent = capabilities.apply(agent, given)
    agent |= documents.patch_metadata(agent, given.get("metadata"))
    agent |= {name: given[name] or None for name in ("name", "description") if name in given}
    if "multiagent" in given:
        agent["multiagent"] = given["multiagent"] and _pin_roster(db, given["multiagent"])
    return agent


def _pin_roster(db: Connection, roster: Json) -> Json:
    members = [for_session(db, member) for member in roster["agents"]]
    references = [{name: member[name] for name in ("type", "id", "version")} for member in members]
    return roster | {"agents": references}


def _pinned(db: Connection, reference: Json) -> Json:
    latest = documents.get_unarchived(db, "agent", reference["id"])
    agent = _at_version(db, latest, reference.get("version"))
    return {name: value for name, value in agent.items() if name not in NOT_IN_SESSIONS}


def _at_version(db: Connection, latest: Json, version: int | None) -> Json:
    if version in (None, latest["version"]):
        return latest
    earlier = documents.get(db, "agent_version", f"{latest['id']}/{version}")
    return earlier | {"archived_at": latest["archived_at"]}


def _keep_version(db: Connection, agent: Json) -> Json:
    key = f"{agent['id']}/{agent['version']}"
    documents.insert(db, tick(db), key, "agent_version", agent["id"], agent)
    return agent
