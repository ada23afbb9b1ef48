"""Environments. Nothing runs in one; it records what a real container would be allowed."""

from typing import Annotated, Literal

from pydantic import Field

from . import documents
from .call import Body, Call, Json, Routes, overlay
from .documents import ArchivablePage, Metadata, MetadataPatch, Name
from .errors import invalid

routes = Routes("/v1/environments")

MANAGERS = ("apt", "cargo", "gem", "go", "npm", "pip")
NO_PACKAGES: Json = {"type": "packages"} | {manager: [] for manager in MANAGERS}
OPEN: Json = {"type": "cloud", "networking": {"type": "unrestricted"}, "packages": NO_PACKAGES}
NO_NETWORK: Json = {
    "type": "limited",
    "allowed_hosts": [],
    "allow_mcp_servers": False,
    "allow_package_managers": False,
}


class Unrestricted(Body):
    type: Literal["unrestricted"]


class Limited(Body):
    type: Literal["limited"]
    allowed_hosts: list[str] | None = None
    allow_mcp_servers: bool | None = None
    allow_package_managers: bool | None = None


class Packages(Body):
    type: Literal["packages"] = "packages"
    apt: list[str] | None = None
    cargo: list[str] | None = None
    gem: list[str] | None = None
    go: list[str] | None = None
    npm: list[str] | None = None
    pip: list[str] | None = None


class Cloud(Body):
    type: Literal["cloud"]
    networking: Annotated[Unrestricted | Limited, Field(discriminator="type")] | None = None
    packages: Packages | None = None


class SelfHosted(Body):
    type: Literal["self_hosted"]


class Settings(Body):
    config: Annotated[Cloud | SelfHosted, Field(discriminator="type")] | None = None
    description: str | None = None
    scope: Literal["organization"] | None = None


class NewEnvironment(Settings):
    name: Name
    metadata: Metadata = {}


class EnvironmentChange(Settings):
    name: Name | None = None
    metadata: MetadataPatch = None


@routes.on("POST", body=NewEnvironment)
def create(call: Call) -> Json:
    fields = call.body.model_dump()
    fields |= {"config": _configure(OPEN, fields["config"]), "scope": "organization"}
    return documents.create(call.db, "environment", fields)


@routes.on("GET", query=ArchivablePage)
def list_environments(call: Call) -> Json:
    return documents.page(call.db, "environment", call.query)


@routes.on("GET", "/<environment_id>")
def retrieve(call: Call, environment_id: str) -> Json:
    return documents.get(call.db, "environment", environment_id)


@routes.on("POST", "/<environment_id>", body=EnvironmentChange)
def update(call: Call, environment_id: str) -> Json:
    environment = documents.get_unarchived(call.db, "environment", environment_id)
    given = call.body.given()
    # Here, unlike elsewhere, an empty string removes a metadata key too.
    patch = {key: value or None for key, value in (call.body.metadata or {}).items()}
    changes = {
        "name": call.body.name or environment["name"],
        "description": given.get("description", environment["description"]),
        "config": _configure(environment["config"], given.get("config")),
        **documents.patch_metadata(environment, patch),
    }
    return documents.update(call.db, environment, changes)


@routes.on("POST", "/<environment_id>/archive")
def archive(call: Call, environment_id: str) -> Json:
    return documents.archive(call.db, "environment", environment_id)


@routes.on("DELETE", "/<environment_id>")
def delete(call: Call, environment_id: str) -> Json:
    confirmation = documents.delete(call.db, "environment", environment_id)
    return confirmation | {"environment_id": environment_id}


def _configure(current: Json, given: Json | None) -> Json:
    if given is None or given["type"] == "self_hosted":
        return given or current
    current = current if current["type"] == "cloud" else OPEN
    networking = given.get("networking") or current["networking"]
    packages = overlay(current["packages"], given.get("packages"))
    if networking["type"] == "limited":
        was_limited = current["networking"]["type"] == "limited"
        networking = overlay(current["networking"] if was_limited else NO_NETWORK, networking)
        if packages != NO_PACKAGES and not networking["allow_package_managers"]:
            raise invalid("Packages need allow_package_managers under limited networking.")
    return {"type": "cloud", "networking": networking, "packages": packages}
