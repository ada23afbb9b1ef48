"""Stores, agents, environments, sessions and dreams, each kept as the JSON that the API returns."""

import json
from sqlite3 import Connection
from typing import Annotated

from pydantic import Field

from .call import Json
from .clock import new_id, stamp, tick
from .errors import invalid, not_found
from .paging import Conditions, DatedPage, Page, by_time

METADATA_PAIRS = 16
ID_PREFIXES = {
    "memory_store": "memstore",
    "agent": "agent",
    "environment": "env",
    "session": "sesn",
    "dream": "drm",
}

Name = Annotated[str, Field(min_length=1, max_length=255, pattern=r"^\P{Cc}*$")]
MetadataKey = Annotated[str, Field(min_length=1, max_length=64)]
MetadataValue = Annotated[str, Field(max_length=512)]
Metadata = Annotated[dict[MetadataKey, MetadataValue], Field(max_length=METADATA_PAIRS)]
MetadataPatch = dict[MetadataKey, MetadataValue | None] | None


class ArchivablePage(Page):
    include_archived: bool = False

    def conditions(self) -> Conditions:
        live = None if self.include_archived else True
        return super().conditions() | {"(json_extract(body, '$.archived_at') IS NULL) = ?": live}


class DatedArchivablePage(ArchivablePage, DatedPage):
    pass


def create(db: Connection, kind: str, fields: Json, agent_id: str | None = None) -> Json:
    created = tick(db)
    document = {
        "type": kind,
        "id": new_id(ID_PREFIXES[kind], created),
        **fields,
        "archived_at": None,
        "created_at": stamp(created),
        "updated_at": stamp(created),
    }
    insert(db, created, document["id"], kind, agent_id, document)
    return document


def insert(
    db: Connection, created: int, key: str, kind: str, agent_id: str | None, document: Json
) -> None:
    db.execute(
        "INSERT INTO documents VALUES (?, ?, ?, ?, ?)",
        (created, key, kind, agent_id, json.dumps(document)),
    )


def get(db: Connection, kind: str, key: str) -> Json:
    row = db.execute("SELECT body FROM documents WHERE id = ? AND kind = ?", (key, kind)).fetchone()
    if row is None:
        raise not_found(kind)
    document: Json = json.loads(row["body"])
    return document


def get_unarchived(db: Connection, kind: str, key: str) -> Json:
    document = get(db, kind, key)
    if document["archived_at"]:
        raise invalid(f"The {kind.replace('_', ' ')} is archived.")
    return document


def update(db: Connection, document: Json, changes: Json) -> Json:
    if document | changes == document:
        return document
    document = document | changes | {"updated_at": stamp(tick(db))}
    db.execute("UPDATE documents SET body = ? WHERE id = ?", (json.dumps(document), document["id"]))
    return document


def archive(db: Connection, kind: str, key: str) -> Json:
    document = get(db, kind, key)
    return update(db, document, {"archived_at": document["archived_at"] or stamp(tick(db))})


def delete(db: Connection, kind: str, key: str) -> Json:
    get(db, kind, key)
    db.execute("DELETE FROM documents WHERE id = ?", (key,))
    return {"id": key, "type": f"{kind}_deleted"}


def page(
    db: Connection, kind: str, query: Page, where: Conditions | None = None, order: str = "desc"
) -> Json:
    return by_time(
        db,
        "SELECT created, body FROM documents",
        {"kind = ?": kind, **(where or {})},
        query,
        lambda row: json.loads(row["body"]),
        order=order,
    )


def patch_metadata(document: Json, patch: MetadataPatch) -> Json:
    merged = document["metadata"] | (patch or {})
    metadata = {key: value for key, value in merged.items() if value is not None}
    if len(metadata) > METADATA_PAIRS:
        raise invalid(f"metadata: at most {METADATA_PAIRS} pairs.")
    return {"metadata": metadata}
