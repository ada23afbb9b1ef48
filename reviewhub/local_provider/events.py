"""A session's events. A turn is played whole, in the request that sends its message."""

import json
from sqlite3 import Connection
from typing import Annotated, Any, Literal

from pydantic import Field

from . import documents, script, texts
from .call import Body, Call, Json, Routes
from .capabilities import Text
from .clock import new_id, stamp, tick
from .paging import FinelyDatedPage, by_time

routes = Routes("/v1/sessions/<session_id>/events")

FREE = {"amount": "0", "currency": "USD"}


class TextBlock(Body):
    type: Literal["text"]
    text: Text


class UserMessage(Body):
    type: Literal["user.message"]
    content: list[TextBlock] = Field(min_length=1)


class UserInterrupt(Body):
    type: Literal["user.interrupt"]
    session_thread_id: None = None


class Sending(Body):
    events: list[Annotated[UserMessage | UserInterrupt, Field(discriminator="type")]] = Field(
        min_length=1, max_length=50
    )


class EventPage(FinelyDatedPage):
    limit: int = Field(100, ge=1, le=1000)
    order: Literal["asc", "desc"] = "asc"
    types: list[str] | None = Field(None, alias="types[]")


def record(db: Connection, session_id: str, event_type: str, /, **fields: Any) -> Json:
    created = tick(db)
    event = {"id": new_id("sevt", created), "processed_at": stamp(created), "type": event_type}
    event |= fields
    db.execute("INSERT INTO events VALUES (?, ?, ?)", (created, session_id, event_type))
    texts.keep(db, created, json.dumps(event, ensure_ascii=False))
    return event


def receive(db: Connection, session: Json, events: list[Json]) -> list[Json]:
    accepted = []
    for event in events:
        accepted.append(record(db, session["id"], event["type"], **event))
        if event["type"] == "user.message":
            session = _play_turn(db, session, "\n".join(part["text"] for part in event["content"]))
    return accepted


def erase(db: Connection, session_id: str) -> None:
    texts.erase(db, db.execute("SELECT created FROM events WHERE session = ?", (session_id,)))
    db.execute("DELETE FROM events WHERE session = ?", (session_id,))


@routes.on("POST", body=Sending)
def send(call: Call, session_id: str) -> Json:
    session = documents.get_unarchived(call.db, "session", session_id)
    return {"data": receive(call.db, session, call.body.given()["events"])}


@routes.on("GET", query=EventPage)
def list_events(call: Call, session_id: str) -> Json:
    documents.get(call.db, "session", session_id)
    query: EventPage = call.query
    where = {
        "session = ?": session_id,
        "type IN (SELECT value FROM json_each(?))": query.types and json.dumps(query.types),
    }
    return by_time(
        call.db,
        "SELECT created FROM events",
        where,
        query,
        lambda row: json.loads(texts.read(call.db, row["created"])),
        order=query.order,
    )


def _play_turn(db: Connection, session: Json, message: str) -> Json:
    reply = script.answer(message)
    tokens = {
        "input_tokens": script.estimate_tokens((session["agent"]["system"] or "") + message),
        "output_tokens": script.estimate_tokens(reply),
        "cache_read_input_tokens": 0,
    }
    usage: Json = {name: session["usage"].get(name, 0) + count for name, count in tokens.items()}
    usage["list_cost"] = FREE
    session_id = session["id"]
    record(db, session_id, "session.status_running")
    start = record(db, session_id, "span.model_request_start")
    record(db, session_id, "agent.message", content=[{"type": "text", "text": reply}])
    record(
        db,
        session_id,
        "span.model_request_end",
        model_request_start_id=start["id"],
        model_usage=tokens | {"cache_creation_input_tokens": 0},
    )
    record(db, session_id, "session.usage", usage=usage)
    record(db, session_id, "session.status_idle", stop_reason={"type": "end_turn"})
    return documents.update(db, session, {"usage": usage})
