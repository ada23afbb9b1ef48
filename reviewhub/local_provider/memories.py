"""Memories: text at a path in a store."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from sqlite3 import Connection, Row
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from . import documents, paths, texts, versions
from .call import Body, Call, Json, Query, Routes
from .clock import new_id, stamp, tick
from .errors import ApiError, invalid, not_found
from .paging import decode_cursor, encode_cursor
from .versions import BasicByDefault, FullByDefault, View, ViewPage

routes = Routes("/v1/memory_stores/<store_id>/memories")

CONTENT_BYTES = 102_400
SELECT = """
SELECT m.*, v.id AS version, v.size, d.bytes AS digest FROM memories m
JOIN versions v ON v.created = m.head JOIN digests d ON d.created = m.head
"""


def _small_enough(content: str) -> str:
    if len(content.encode()) > CONTENT_BYTES:
        raise ValueError(f"a memory holds at most {CONTENT_BYTES} bytes")
    return content


Content = Annotated[str, AfterValidator(_small_enough)]
MemoryPath = Annotated[str, AfterValidator(paths.well_formed)]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class NewMemory(Body):
    path: MemoryPath
    content: Content


class Precondition(Body):
    type: Literal["content_sha256"]
    content_sha256: Sha256


class MemoryChange(Body):
    path: MemoryPath | None = None
    content: Content | None = None
    precondition: Precondition | None = None


class Deletion(Query):
    expected_content_sha256: Sha256 | None = None


class MemoryPage(ViewPage):
    path_prefix: str = Field("/", pattern="^/(.*/)?$")
    depth: int = Field(0, ge=0, le=1)


@routes.on("POST", query=BasicByDefault, body=NewMemory)
def create(call: Call, store_id: str) -> Json:
    documents.get_unarchived(call.db, "memory_store", store_id)
    return retrieve(call, store_id, _add(call, store_id, call.body.path, call.body.content))


def contents(db: Connection, store_id: str) -> dict[str, str]:
    rows = db.execute("SELECT path, head FROM memories WHERE store = ? ORDER BY path", (store_id,))
    return {row["path"]: texts.read(db, row["head"]) for row in rows.fetchall()}


def text_at(db: Connection, store_id: str, path: str) -> str:
    memory = _at(db, store_id, path)
    return texts.read(db, memory["head"]) if memory else ""


def put(call: Call, store_id: str, path: str, content: str, session_id: str) -> None:
    """A session's write to a mounted store."""
    if len(content.encode()) > CONTENT_BYTES:
        raise invalid(f"A memory holds at most {CONTENT_BYTES} bytes.")
    if memory := _at(call.db, store_id, path):
        head = versions.append(
            call.db, store_id, memory["id"], "modified", path, content, session_id
        )
        call.db.execute("UPDATE memories SET head = ? WHERE id = ?", (head, memory["id"]))
    else:
        _add(call, store_id, path, content, session_id)


def _at(db: Connection, store_id: str, path: str) -> Row | None:
    found = db.execute("SELECT * FROM memories WHERE store = ? AND path = ?", (store_id, path))
    row: Row | None = found.fetchone()
    return row


def _add(call: Call, store_id: str, path: str, content: str, session_id: str = "") -> str:
    db = call.db
    paths.require_vacant(db, store_id, path)
    admit = "UPDATE occupancy SET memories = memories + 1 WHERE store = ? AND memories < ?"
    if not db.execute(admit, (store_id, call.memories_per_store)).rowcount:
        raise invalid(f"The store is full: it holds at most {call.memories_per_store} memories.")
    memory_id = new_id("mem", tick(db))
    head = versions.append(db, store_id, memory_id, "created", path, content, session_id)
    db.execute(
        "INSERT INTO memories VALUES (?, ?, ?, ?, ?)", (store_id, path, memory_id, head, head)
    )
    return memory_id


@routes.on("GET", query=MemoryPage)
def list_memories(call: Call, store_id: str) -> Json:
    documents.get(call.db, "memory_store", store_id)
    query: MemoryPage = call.query
    start = query.path_prefix
    if query.page:
        start = decode_cursor(query.page, lambda path: path.startswith(query.path_prefix))
    items = list(islice(_walk(call.db, store_id, start, query), query.limit + 1))
    # The cursor is the first path left out.
    cursor = encode_cursor(items.pop()["path"]) if len(items) > query.limit else None
    return {"data": items, "next_page": cursor}


@routes.on("GET", "/<memory_id>", query=FullByDefault)
def retrieve(call: Call, store_id: str, memory_id: str) -> Json:
    return _render(call.db, _get(call.db, store_id, memory_id), call.query.view)


@routes.on("POST", "/<memory_id>", query=BasicByDefault, body=MemoryChange)
def update(call: Call, store_id: str, memory_id: str) -> Json:
    db = call.db
    change: MemoryChange = call.body
    documents.get_unarchived(db, "memory_store", store_id)
    memory = _get(db, store_id, memory_id)
    if change.precondition:
        _require_hash(memory, change.precondition.content_sha256)
    stored = texts.read(db, memory["head"])
    path = change.path or memory["path"]
    content = stored if change.content is None else change.content
    if (path, content) != (memory["path"], stored):
        paths.require_vacant(db, store_id, path, mover=memory_id)
        head = versions.append(db, store_id, memory_id, "modified", path, content)
        db.execute("UPDATE memories SET path = ?, head = ? WHERE id = ?", (path, head, memory_id))
    return retrieve(call, store_id, memory_id)


@routes.on("DELETE", "/<memory_id>", query=Deletion)
def delete(call: Call, store_id: str, memory_id: str) -> Json:
    db = call.db
    memory = _get(db, store_id, memory_id)
    if call.query.expected_content_sha256:
        _require_hash(memory, call.query.expected_content_sha256)
    versions.append(db, store_id, memory_id, "deleted", memory["path"], None)
    db.execute("DELETE FROM memories WHERE id = ?", (memory_id,))
    db.execute("UPDATE occupancy SET memories = memories - 1 WHERE store = ?", (store_id,))
    return {"id": memory_id, "type": "memory_deleted"}


def _walk(db: Connection, store_id: str, start: str, query: MemoryPage) -> Iterator[Json]:
    """Items in path order from `start`. With a depth, each directory is named and jumped over."""
    select = f"{SELECT} WHERE m.store = ? AND m.path >= ? AND m.path < ? ORDER BY m.path LIMIT ?"
    prefix = query.path_prefix
    while True:
        bounds = (store_id, start, paths.beyond(prefix), query.limit + 1)
        with closing(db.execute(select, bounds)) as rows:
            for row in rows:
                child, slash, _ = row["path"].removeprefix(prefix).partition("/")
                if query.depth and slash:
                    break
                yield _render(db, row, query.view)
            else:
                return
        directory = f"{prefix}{child}/"
        yield {"type": "memory_prefix", "path": directory}
        start = paths.beyond(directory)


def _get(db: Connection, store_id: str, memory_id: str) -> Row:
    found = db.execute(f"{SELECT} WHERE m.id = ? AND m.store = ?", (memory_id, store_id))
    row: Row | None = found.fetchone()
    if row is None:
        raise not_found("memory")
    return row


def _require_hash(memory: Row, expected: str) -> None:
    if memory["digest"].hex() != expected:
        raise ApiError(409, "memory_precondition_failed_error", "The memory's content has changed.")


def _render(db: Connection, row: Row, view: View) -> Json:
    return {
        "type": "memory",
        "id": row["id"],
        "memory_store_id": row["store"],
        "memory_version_id": row["version"],
        **versions.content_fields(db, row, row["head"], view),
        "created_at": stamp(row["created"]),
        "updated_at": stamp(row["head"]),
    }
