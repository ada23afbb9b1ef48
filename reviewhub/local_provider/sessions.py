"""Sessions. One is always idle between requests, since a turn ends before its send returns."""

import json
from typing import Literal

from pydantic import Field

from . import agents, capabilities, documents, events, resources
from .agents import AgentReference, Version
from .call import Body, Call, Json, Routes
from .capabilities import Capabilities, Text, Tooling
from .documents import ArchivablePage, Metadata, MetadataPatch
from .errors import invalid
from .events import UserMessage
from .paging import FinelyDatedPage
from .resources import Resource

routes = Routes("/v1/sessions")

Status = Literal["rescheduling", "running", "idle", "terminated"]
MOUNTS_STORE = """EXISTS (SELECT 1 FROM json_each(body, '$.resources')
    WHERE json_extract(value, '$.memory_store_id') = ?)"""


class AgentWithOverrides(Capabilities):
    type: Literal["agent_with_overrides"]
    id: Text
    version: Version | None = None


class Money(Body):
    amount: str = Field(pattern="^[1-9][0-9]{0,17}$")
    currency: Literal["USD"]


class Budget(Body):
    type: Literal["limit"]
    max_list_cost: Money


class AsyncTools(Body):
    type: Literal["enabled", "disabled"]


class NewSession(Body):
    agent: Text | AgentReference | AgentWithOverrides
    environment_id: Text
    async_tools: AsyncTools | None = None
    budget: Budget | None = None
    initial_events: list[UserMessage] = Field([], max_length=50)
    metadata: Metadata = {}
    resources: list[Resource] = Field([], max_length=100)
    title: str | None = None
    vault_ids: list[Text] = []


class SessionChange(Body):
    agent: Tooling | None = None
    budget: Budget | None = None
    metadata: MetadataPatch = None
    title: str | None = None


class SessionPage(ArchivablePage, FinelyDatedPage):
    agent_id: str | None = None
    agent_version: Version | None = None
    deployment_id: str | None = None
    memory_store_id: str | None = None
    order: Literal["asc", "desc"] = "desc"
    statuses: list[Status] | None = Field(None, alias="statuses[]")


@routes.on("POST", body=NewSession)
def create(call: Call) -> Json:
    db, given = call.db, call.body.given()
    agent = agents.for_session(db, given["agent"])
    documents.get_unarchived(db, "environment", given["environment_id"])
    fields = {
        "status": "idle",
        "agent": agent,
        "environment_id": given["environment_id"],
        "resources": resources.mount(db, [], given.get("resources", [])),
        "vault_ids": call.body.vault_ids,
        "async_tools": given.get("async_tools") or {"type": "disabled"},
        "outcome_evaluations": [],
        "budget": given.get("budget"),
        "title": call.body.title,
        "deployment_id": None,
        "metadata": call.body.metadata,
        "stats": {},
        "usage": {},
    }
    session = documents.create(db, "session", fields, agent["id"])
    events.receive(call, session, given.get("initial_events", []))
    return retrieve(call, session["id"])


@routes.on("GET", query=SessionPage)
def list_sessions(call: Call) -> Json:
    query: SessionPage = call.query
    where = {
        "agent = ?": query.agent_id,
        "json_extract(body, '$.agent.version') = ?": query.agent_id and query.agent_version,
        "json_extract(body, '$.deployment_id') = ?": query.deployment_id,
        "json_extract(body, '$.status') IN (SELECT value FROM json_each(?))": (
            query.statuses and json.dumps(query.statuses)
        ),
        MOUNTS_STORE: query.memory_store_id,
    }
    return documents.page(call.db, "session", query, where, query.order) | {"prev_page": None}


@routes.on("GET", "/<session_id>")
def retrieve(call: Call, session_id: str) -> Json:
    return documents.get(call.db, "session", session_id)


@routes.on("POST", "/<session_id>", body=SessionChange)
def update(call: Call, session_id: str) -> Json:
    session = documents.get_unarchived(call.db, "session", session_id)
    given = call.body.given()
    if given.get("budget") and not session["budget"]:
        raise invalid("A budget can only be set when a session is created.", "budget_create_only")
    wanted = given | documents.patch_metadata(session, call.body.metadata)
    wanted["agent"] = capabilities.apply(session["agent"], given.get("agent") or {})
    changes = {name: value for name, value in wanted.items() if value != session[name]}
    if changes:
        # The event leaves out metadata that was cleared.
        told = {name: value for name, value in changes.items() if value != {}}
        events.record(call.db, session_id, "session.updated", **told)
    return documents.update(call.db, session, changes)


@routes.on("POST", "/<session_id>/archive")
def archive(call: Call, session_id: str) -> Json:
    return documents.archive(call.db, "session", session_id)


@routes.on("DELETE", "/<session_id>", erases=True)
def delete(call: Call, session_id: str) -> Json:
    events.erase(call.db, session_id)
    return documents.delete(call.db, "session", session_id)
