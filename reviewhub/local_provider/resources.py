"""What a session has mounted. Files and repositories are recorded, never fetched."""

import re
from sqlite3 import Connection
from typing import Annotated, Literal

from pydantic import Field

from . import documents
from .call import Body, Call, Json, Routes, overlay
from .capabilities import Text
from .clock import new_id, stamp, tick
from .errors import invalid
from .paging import Page, decode_cursor, encode_cursor

routes = Routes("/v1/sessions/<session_id>/resources")


class StoreResource(Body):
    type: Literal["memory_store"]
    memory_store_id: Text
    access: Literal["read_write", "read_only"] | None = None
    instructions: Annotated[str, Field(max_length=4096)] | None = None


class FileResource(Body):
    type: Literal["file"]
    file_id: Text
    mount_path: str | None = None


class Branch(Body):
    type: Literal["branch"]
    name: Text


class Commit(Body):
    type: Literal["commit"]
    sha: Text


class RepositoryResource(Body):
    type: Literal["github_repository"]
    url: Text
    authorization_token: str = Field("", exclude=True)
    checkout: Branch | Commit | None = None
    mount_path: str | None = None


Resource = Annotated[StoreResource | FileResource | RepositoryResource, Field(discriminator="type")]


class ResourcePage(Page):
    limit: int = Field(1000, ge=1, le=1000)


def mount(db: Connection, mounted: list[Json], wanted: list[Json]) -> list[Json]:
    resources = mounted + [_resolve(db, resource) for resource in wanted]
    if len({resource["mount_path"] for resource in resources}) < len(resources):
        raise invalid("Two resources would have the same mount path.")
    return resources


@routes.on("GET", query=ResourcePage)
def list_resources(call: Call, session_id: str) -> Json:
    resources = documents.get(call.db, "session", session_id)["resources"]
    start = int(decode_cursor(call.query.page, lambda key: int(key) > 0)) if call.query.page else 0
    end = start + call.query.limit
    cursor = encode_cursor(str(end)) if end < len(resources) else None
    return {"data": resources[start:end], "next_page": cursor}


@routes.on("POST", body=FileResource)
def add(call: Call, session_id: str) -> Json:
    session = documents.get_unarchived(call.db, "session", session_id)
    resources = mount(call.db, session["resources"], [call.body.given()])
    documents.update(call.db, session, {"resources": resources})
    return resources[-1]


def _resolve(db: Connection, resource: Json) -> Json:
    if resource["type"] == "memory_store":
        store = documents.get_unarchived(db, "memory_store", resource["memory_store_id"])
        directory = re.sub("[^a-z0-9]+", "-", store["name"].lower())
        defaults = {
            "access": "read_write",
            "instructions": None,
            "name": store["name"],
            "description": store["description"],
            "mount_path": f"/mnt/memory/{directory}",
        }
        return overlay(defaults, resource)
    if resource["type"] == "file":
        path = f"/mnt/session/uploads/{resource['file_id']}"
    else:
        path = f"/workspace/{resource['url'].rstrip('/').rpartition('/')[2]}"
    created = tick(db)
    times = {"created_at": stamp(created), "updated_at": stamp(created)}
    return overlay({"id": new_id("sesrsc", created), "mount_path": path, **times}, resource)
