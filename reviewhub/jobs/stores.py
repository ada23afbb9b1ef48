"""Changes that a person makes to a store, each journaled before its request leaves and after."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from reviewhub.actions.stores import (
    begin_store_request,
    end_store_request,
    forget_version,
    log_store_creation,
)
from reviewhub.formats.digests import sha256_hex
from reviewhub.jobs.browse import live_memory, reading
from reviewhub.jobs.connections import provider_for
from reviewhub.models import Scope, Workspace
from reviewhub.models.fields import random_id
from reviewhub.provider.errors import (
    NotFound,
    PathTaken,
    PreconditionFailed,
    ProviderError,
    Unknown,
)
from reviewhub.provider.shapes import TOKEN_KEY, Memory, MemoryVersion, StoreInfo
from reviewhub.queries.access import Right
from reviewhub.queries.actors import User
from reviewhub.queries.refusals import Refusal, Stale
from reviewhub.queries.stores import Opened

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider

CHANGED = "The memory has changed since you opened it. Compare with what it says now."


def _outcome(error: ProviderError) -> str:
    return "unknown" if isinstance(error, Unknown) else "refused"


def _refusal(error: ProviderError) -> Refusal:
    match error:
        case Unknown():
            return Refusal(f"{error} The change may have been made: look before you repeat it.")
        case PreconditionFailed():
            return Stale(CHANGED)
        case PathTaken():
            return Refusal("Another memory is at, above or below that path.", field="path")
        case _:
            return Refusal(f"{error} {error.explanation}".strip())


@contextmanager
def _request(store: Opened, action: str, right: Right, **detail: Any) -> Iterator["Provider"]:
    begin_store_request(store, action, right, **detail)
    try:
        yield provider_for(store.workspace)
    except ProviderError as error:
        end_store_request(store, action, _outcome(error), error=str(error), **detail)
        raise _refusal(error) from None
    end_store_request(store, action, "done", **detail)


def create_store(
    user: User, workspace: Workspace, scope: Scope | None, *, name: str, description: str
) -> StoreInfo:
    log_store_creation(user, workspace.id, scope, "pending")
    token = random_id("tok")
    try:
        made = provider_for(workspace).stores.create(name, description, {TOKEN_KEY: token})
    except ProviderError as error:
        found = _find_by_token(workspace, token) if isinstance(error, Unknown) else None
        if found is None:
            log_store_creation(user, workspace.id, scope, _outcome(error))
            raise _refusal(error) from None
        made = found
    log_store_creation(user, workspace.id, scope, "done", made.id)
    return made


def _find_by_token(workspace: Workspace, token: str) -> StoreInfo | None:
    with suppress(ProviderError):
        listed = provider_for(workspace).stores.list()
        return next((each for each in listed if each.metadata.get(TOKEN_KEY) == token), None)
    return None


def describe_store(store: Opened, *, name: str, description: str) -> None:
    with _request(store, "store.describe", Right.OWN, name=name) as provider:
        provider.stores.update(store.provider_id, name, description)


def archive_store(store: Opened) -> None:
    with _request(store, "store.archive", Right.OWN) as provider:
        provider.stores.archive(store.provider_id)


def delete_store(store: Opened) -> None:
    with _request(store, "store.delete", Right.OWN) as provider, suppress(NotFound):
        provider.stores.delete(store.provider_id)


def _require_unreviewed(store: Opened) -> None:
    if store.is_reviewed:
        raise Refusal("A reviewed store changes only through approved proposals.")


def create_memory(store: Opened, *, path: str, content: bytes) -> Memory:
    _require_unreviewed(store)
    detail = {"path": path, "sha256": sha256_hex(content)}
    with _request(store, "memory.create", Right.OPERATE, **detail) as provider:
        return provider.memories.create(store.provider_id, path, content)


def _as_seen(store: Opened, memory_id: str, seen: str) -> Memory:
    """The precondition covers content alone, so the version is compared first."""
    _require_unreviewed(store)
    live = live_memory(store, memory_id)
    if live is None:
        raise Stale("The memory has been deleted since you opened it.")
    if live.version_id != seen:
        raise Stale(CHANGED)
    return live


def change_memory(
    store: Opened, memory_id: str, *, seen: str, path: str | None, content: bytes | None
) -> None:
    """What is None stays as it is."""
    live = _as_seen(store, memory_id, seen)
    with _request(
        store,
        "memory.rename" if content is None else "memory.edit",
        Right.OPERATE,
        memory=live.id,
        path=path or live.path,
        live_sha256=live.sha256,
        sha256=live.sha256 if content is None else sha256_hex(content),
    ) as provider:
        provider.memories.update(
            store.provider_id, live.id, expected_sha256=live.sha256, content=content, path=path
        )


def delete_memory(store: Opened, memory_id: str, *, seen: str) -> None:
    live = _as_seen(store, memory_id, seen)
    detail = {"memory": live.id, "version": live.version_id}
    with _request(store, "memory.delete", Right.OPERATE, **detail) as provider:
        provider.memories.delete(store.provider_id, live.id, live.sha256)


def redact_version(store: Opened, version: MemoryVersion) -> None:
    live = live_memory(store, version.memory_id)
    if live and live.version_id == version.id:
        raise Refusal("The current version cannot be redacted. Change or delete the memory first.")
    detail = {"memory": version.memory_id, "version": version.id}
    # A version that the provider has forgotten is still removed from the kept history.
    with _request(store, "version.redact", Right.OWN, **detail) as provider, suppress(NotFound):
        if not version.redacted:
            provider.versions.redact(store.provider_id, version.id)
    forget_version(store, version)
    with reading(store.workspace) as provider, suppress(NotFound):
        if not provider.versions.retrieve(store.provider_id, version.id).redacted:
            raise Refusal("The provider accepted the redaction but still shows the text.")
