"""Memory stores."""

from sqlite3 import Connection
from typing import Annotated

from pydantic import Field

from . import documents, texts
from .call import Body, Call, Json, Routes, overlay
from .documents import DatedArchivablePage, Metadata, MetadataPatch, Name

routes = Routes("/v1/memory_stores")
Description = Annotated[str, Field(max_length=1024)]


class NewStore(Body):
    name: Name
    description: Description = ""
    metadata: Metadata = {}


class StoreChange(Body):
    name: Name | None = None
    description: Description | None = None
    metadata: MetadataPatch = None


@routes.on("POST", body=NewStore)
def create(call: Call) -> Json:
    return add(call.db, call.body)


def add(db: Connection, new: NewStore) -> Json:
    store = documents.create(db, "memory_store", new.model_dump())
    db.execute("INSERT INTO occupancy VALUES (?, 0)", (store["id"],))
    return store


@routes.on("GET", query=DatedArchivablePage)
def list_stores(call: Call) -> Json:
    return documents.page(call.db, "memory_store", call.query)


@routes.on("GET", "/<store_id>")
def retrieve(call: Call, store_id: str) -> Json:
    return documents.get(call.db, "memory_store", store_id)


@routes.on("POST", "/<store_id>", body=StoreChange)
def update(call: Call, store_id: str) -> Json:
    store = documents.get_unarchived(call.db, "memory_store", store_id)
    changes = overlay(store, call.body.given())
    metadata = documents.patch_metadata(store, call.body.metadata)
    return documents.update(call.db, store, changes | metadata)


@routes.on("POST", "/<store_id>/archive")
def archive(call: Call, store_id: str) -> Json:
    return documents.archive(call.db, "memory_store", store_id)


@routes.on("DELETE", "/<store_id>", erases=True)
def delete(call: Call, store_id: str) -> Json:
    db, key = call.db, (store_id,)
    confirmation = documents.delete(db, "memory_store", store_id)
    texts.erase(db, db.execute("SELECT created FROM versions WHERE store = ?", key))
    db.execute(
        "DELETE FROM authors WHERE created IN (SELECT created FROM versions WHERE store = ?)", key
    )
    db.execute("DELETE FROM versions WHERE store = ?", key)
    db.execute("DELETE FROM memories WHERE store = ?", key)
    db.execute("DELETE FROM occupancy WHERE store = ?", key)
    return confirmation
