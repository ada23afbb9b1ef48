"""Memory versions. They hold the content; a memory points at its latest one."""

import hashlib
from sqlite3 import Connection, Row
from typing import Literal, Self

from pydantic import model_validator

from . import documents, texts
from .call import Call, Json, Query, Routes
from .clock import new_id, stamp, tick
from .errors import invalid, not_found
from .paging import DatedPage, Page, by_time

routes = Routes("/v1/memory_stores/<store_id>/memory_versions")

API_KEY_ID = "apikey_local"
ACTOR = {"type": "api_actor", "api_key_id": API_KEY_ID}
FULL_PAGE = 20
SELECT = """
SELECT versions.*, bytes AS digest, session FROM versions
LEFT JOIN digests USING (created) LEFT JOIN authors USING (created)
"""

View = Literal["basic", "full"]
Operation = Literal["created", "modified", "deleted"]


class BasicByDefault(Query):
    view: View = "basic"


class FullByDefault(Query):
    view: View = "full"


class ViewPage(Page, BasicByDefault):
    @model_validator(mode="after")
    def cap_full_pages(self) -> Self:
        if self.view == "full":
            self.limit = min(self.limit, FULL_PAGE)
        return self


class VersionPage(ViewPage, DatedPage):
    memory_id: str | None = None
    operation: Operation | None = None
    api_key_id: str | None = None
    session_id: str | None = None
    service_account_id: str | None = None


def append(
    db: Connection,
    store_id: str,
    memory_id: str,
    operation: Operation,
    path: str,
    text: str | None,
    session_id: str = "",
) -> int:
    created, size = tick(db), None
    if session_id:
        db.execute("INSERT INTO authors VALUES (?, ?)", (created, session_id))
    if text is not None:
        content = text.encode()
        size = len(content)
        texts.keep(db, created, text)
        texts.keep_digest(db, created, hashlib.sha256(content).hexdigest())
    db.execute(
        "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, NULL)",
        (created, new_id("memver", created), store_id, memory_id, operation, path, size),
    )
    return created


def content_fields(db: Connection, row: Row, version: int, view: View) -> Json:
    present = row["size"] is not None
    return {
        "path": row["path"],
        "content": texts.read(db, version) if present and view == "full" else None,
        "content_sha256": row["digest"].hex() if present else None,
        "content_size_bytes": row["size"],
    }


@routes.on("GET", query=VersionPage)
def list_versions(call: Call, store_id: str) -> Json:
    documents.get(call.db, "memory_store", store_id)
    query: VersionPage = call.query
    # Sessions and the one API key write every version.
    if query.service_account_id or query.api_key_id not in (None, API_KEY_ID):
        return {"data": [], "next_page": None}
    where = {"store = ?": store_id, "memory = ?": query.memory_id, "operation = ?": query.operation}
    where |= {"session = ?": query.session_id, "(session IS NULL) = (? != '')": query.api_key_id}
    return by_time(call.db, SELECT, where, query, lambda row: _render(call.db, row, query.view))


@routes.on("GET", "/<version_id>", query=FullByDefault)
def retrieve(call: Call, store_id: str, version_id: str) -> Json:
    return _render(call.db, _get(call.db, store_id, version_id), call.query.view)


@routes.on("POST", "/<version_id>/redact", erases=True)
def redact(call: Call, store_id: str, version_id: str) -> Json:
    db = call.db
    version = _get(db, store_id, version_id)
    is_head = "SELECT 1 FROM memories WHERE id = ? AND head = ?"
    if db.execute(is_head, (version["memory"], version["created"])).fetchone():
        raise invalid("The current version of a memory cannot be redacted.")
    if not version["redacted"]:
        texts.erase(db, [(version["created"],)])
        db.execute(
            "UPDATE versions SET path = NULL, size = NULL, redacted = ? WHERE id = ?",
            (tick(db), version_id),
        )
    return _render(db, _get(db, store_id, version_id), "basic")


def _get(db: Connection, store_id: str, version_id: str) -> Row:
    found = db.execute(f"{SELECT} WHERE id = ? AND store = ?", (version_id, store_id))
    row: Row | None = found.fetchone()
    if row is None:
        raise not_found("memory_version")
    return row


def _render(db: Connection, row: Row, view: View) -> Json:
    return {
        "type": "memory_version",
        "id": row["id"],
        "memory_id": row["memory"],
        "memory_store_id": row["store"],
        "operation": row["operation"],
        **content_fields(db, row, row["created"], view),
        "created_at": stamp(row["created"]),
        "created_by": {"type": "session_actor", "session_id": row["session"]}
        if row["session"]
        else ACTOR,
        "redacted_by": ACTOR if row["redacted"] else None,
        "redacted_at": stamp(row["redacted"]) if row["redacted"] else None,
    }
