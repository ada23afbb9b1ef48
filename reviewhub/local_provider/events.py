"""A session's events. A turn is played whole, in the request that sends its message."""

import json
from sqlite3 import Connection
from typing import Annotated, Any, Literal

from pydantic import Field

from . import documents, notes, script, texts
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


def receive(call: Call, session: Json, events: list[Json]) -> list[Json]:
    accepted = []
    for event in events:
        accepted.append(record(call.db, session["id"], event["type"], **event))
        if event["type"] == "user.message":
            session = _play_turn(call, session, _text(event))
    return accepted


def user_messages(db: Connection, session_id: str) -> list[str]:
    select = "SELECT created FROM events WHERE session = ? AND type = 'user.message'"
    rows = db.execute(select, (session_id,)).fetchall()
    return [_text(json.loads(texts.read(db, row["created"]))) for row in rows]


def erase(db: Connection, session_id: str) -> None:
    texts.erase(db, db.execute("SELECT created FROM events WHERE session = ?", (session_id,)))
    db.execute("DELETE FROM events WHERE session = ?", (session_id,))


@routes.on("POST", body=Sending)
def send(call: Call, session_id: str) -> Json:
    session = documents.get_unarchived(call.db, "session", session_id)
    return {"data": receive(call, session, call.body.given()["events"])}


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


def _text(message: Json) -> str:
    return "\n".join(part["text"] for part in message["content"])


def _remember(call: Call, session: Json, message: str) -> str | None:
    """The reply, if the agent was asked to remember something and has somewhere to write it."""
    store, asked = notes.writable_store(session), notes.asked_to_remember(message)
    if not store or not asked:
        return None
    db, session_id, path = call.db, session["id"], store["mount_path"] + notes.PATH
    content, problem = notes.take(call, store["memory_store_id"], asked, session_id)
    written = {"file_path": path, "content": content}
    use = record(db, session_id, "agent.tool_use", name="write", input=written)
    record(db, session_id, "agent.tool_result", tool_use_id=use["id"], is_error=bool(problem))
    outcome = f"I could not write to {path}. {problem}" if problem else f"I noted it in {path}."
    return f"I am a scripted Local agent, not a model. {outcome}"


def _play_turn(call: Call, session: Json, message: str) -> Json:
    db, session_id = call.db, session["id"]
    record(db, session_id, "session.status_running")
    start = record(db, session_id, "span.model_request_start")
    reply = _remember(call, session, message) or script.answer(message)
    tokens = {
        "input_tokens": script.estimate_tokens((session["agent"]["system"] or "") + message),
        "output_tokens": script.estimate_tokens(reply),
        "cache_read_input_tokens": 0,
    }
    usage: Json = {name: session["usage"].get(name, 0) + count for name, count in tokens.items()}
    usage["list_cost"] = FREE
    record(db, session_id, "agent.message", content=[{"type": "text", "text": reply}])
    record(
        db,
        session_id,
        "span.model_request_end",
        model_request_start_id=start["id"],
        model_usage=tokens | {"cache_creation_input_tokens": 0},
    )
    record(db, session_id, "session.usage", usage=usage, budget=session["budget"])
    record(db, session_id, "session.status_idle", stop_reason={"type": "end_turn"})
    return documents.update(db, session, {"usage": usage})
