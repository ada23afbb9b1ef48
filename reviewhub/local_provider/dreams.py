"""Dreams. One moves a step each time it is retrieved, so that each status can be seen.

The script drops lines that the store repeats, and notes what the sessions were told and the
store does not say.
"""

from sqlite3 import Connection
from typing import Annotated, Literal

from pydantic import Field

from . import documents, events, memories, notes, script, stores
from .call import Body, Call, Json, Routes
from .capabilities import Text
from .clock import stamp, tick
from .documents import ArchivablePage
from .errors import ApiError, invalid
from .paging import Moment

routes = Routes("/v1/dreams")

ACTIVE = ("pending", "running")
LEARNED = "/from-sessions.md"
NO_USAGE = {
    "input_tokens": 0,
    "output_tokens": 0,
    "cache_read_input_tokens": 0,
    "cache_creation_input_tokens": 0,
}
Status = Literal["pending", "running", "completed", "failed", "canceled"]


class StoreInput(Body):
    type: Literal["memory_store"]
    memory_store_id: Text


class SessionsInput(Body):
    type: Literal["sessions"]
    session_ids: list[Text] = Field(min_length=1, max_length=100)


class Model(Body):
    id: str = Field(min_length=1, max_length=256)
    speed: Literal["standard"] | None = None


class CreateNew(Body):
    type: Literal["create_new"]


class NewDream(Body):
    inputs: list[Annotated[StoreInput | SessionsInput, Field(discriminator="type")]]
    model: Text | Model
    instructions: Annotated[str, Field(min_length=1, max_length=4096)] | None = None
    output_behavior: CreateNew = CreateNew(type="create_new")


class DreamPage(ArchivablePage):
    after: Moment | None = Field(None, alias="created_at[gt]")
    before: Moment | None = Field(None, alias="created_at[lt]")
    statuses: list[Status] | None = Field(None, alias="statuses[]")


@routes.on("POST", body=NewDream)
def create(call: Call) -> Json:
    given = call.body.model_dump()
    inputs = sorted(given["inputs"], key=lambda entry: entry["type"])
    if [entry["type"] for entry in inputs] != ["memory_store", "sessions"]:
        raise invalid("inputs: exactly one memory_store entry and one sessions entry.")
    inputs[1]["session_ids"].sort()
    if len(set(inputs[1]["session_ids"])) < len(inputs[1]["session_ids"]):
        raise invalid("inputs: a session is named twice.")
    _require_inputs(call.db, inputs)
    model = given["model"] if isinstance(given["model"], str) else given["model"]["id"]
    fields = given | {"inputs": inputs, "model": {"id": model, "speed": "standard"}}
    fields |= {"status": "pending", "outputs": [], "usage": NO_USAGE}
    fields |= {"session_id": None, "ended_at": None, "error": None}
    return _render(documents.create(call.db, "dream", fields))


@routes.on("GET", query=DreamPage)
def list_dreams(call: Call) -> Json:
    query: DreamPage = call.query
    where = {
        "created > ?": query.after,
        "created < ?": query.before,
        "instr(?, json_extract(body, '$.status'))": query.statuses and " ".join(query.statuses),
    }
    page = documents.page(call.db, "dream", query, where)
    return page | {"data": [_render(dream) for dream in page["data"]]}


@routes.on("GET", "/<dream_id>", writes=True)
def retrieve(call: Call, dream_id: str) -> Json:
    dream = documents.get(call.db, "dream", dream_id)
    if dream["status"] not in ACTIVE:
        return _render(dream)
    try:
        _require_inputs(call.db, dream["inputs"])
        changes = (_begin if dream["status"] == "pending" else _complete)(call, dream)
    except ApiError as error:
        failure = {"type": "internal_error", "message": str(error)}
        changes = _ended(call.db, "failed") | {"error": failure}
    return _render(documents.update(call.db, dream, changes))


@routes.on("POST", "/<dream_id>/cancel")
def cancel(call: Call, dream_id: str) -> Json:
    dream = documents.get(call.db, "dream", dream_id)
    if dream["status"] in ("completed", "failed"):
        raise invalid("The dream has already ended.")
    changes = _ended(call.db, "canceled") if dream["status"] in ACTIVE else {}
    return _render(documents.update(call.db, dream, changes))


@routes.on("POST", "/<dream_id>/archive")
def archive(call: Call, dream_id: str) -> Json:
    if documents.get(call.db, "dream", dream_id)["status"] in ACTIVE:
        raise invalid("The dream has not ended.")
    return _render(documents.archive(call.db, "dream", dream_id))


def _render(dream: Json) -> Json:
    return {name: value for name, value in dream.items() if name != "updated_at"}


def _ended(db: Connection, status: Status) -> Json:
    return {"status": status, "ended_at": stamp(tick(db))}


def _require_inputs(db: Connection, inputs: list[Json]) -> None:
    documents.get_unarchived(db, "memory_store", inputs[0]["memory_store_id"])
    for session_id in inputs[1]["session_ids"]:
        documents.get(db, "session", session_id)


def _begin(call: Call, dream: Json) -> Json:
    db = call.db
    source = documents.get(db, "memory_store", dream["inputs"][0]["memory_store_id"])
    output = stores.add(
        db, stores.NewStore(name=f"{source['name']:.230} (dream {dream['id'][-6:]})")
    )
    # The dream's own session borrows an input's set-up, and has nothing mounted.
    like = documents.get(db, "session", dream["inputs"][1]["session_ids"][0])
    fields = {name: value for name, value in like.items() if name != "id"}
    fields |= {"resources": [], "metadata": {}, "usage": {}, "budget": None, "title": "Dream"}
    session = documents.create(db, "session", fields)
    for path, text in memories.contents(db, source["id"]).items():
        memories.put(call, output["id"], path, text, session["id"])
    outputs = [{"type": "memory_store", "memory_store_id": output["id"]}]
    return {"status": "running", "outputs": outputs, "session_id": session["id"]}


def _complete(call: Call, dream: Json) -> Json:
    db, store_id, session_id = call.db, dream["outputs"][0]["memory_store_id"], dream["session_id"]
    documents.get_unarchived(db, "memory_store", store_id)
    documents.get(db, "session", session_id)
    before = memories.contents(db, store_id)
    told = [
        f"- {next(iter(notes.asked_to_remember(line)), line.strip())}"
        for each in dream["inputs"][1]["session_ids"]
        for message in events.user_messages(db, each)
        for line in message.splitlines()
        if line.strip()
    ]
    files = {path: text.splitlines() for path, text in before.items()}
    files[LEARNED] = files.pop(LEARNED, []) + told
    seen: set[str] = set()
    for path, lines in files.items():
        kept = []
        for line in lines:
            if not line.startswith("- ") or line not in seen:
                kept.append(line)
            seen.add(line)
        if kept != before.get(path, "").splitlines():
            memories.put(call, store_id, path, "\n".join([*kept, ""]), session_id)
    result = "\n".join(memories.contents(db, store_id).values())
    events.record(db, session_id, "agent.message", content=[{"type": "text", "text": result}])
    usage = {
        "input_tokens": script.estimate_tokens("".join([*before.values(), *told])),
        "output_tokens": script.estimate_tokens(result),
    }
    return _ended(db, "completed") | {"usage": NO_USAGE | usage}
