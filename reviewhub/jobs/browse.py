"""What a page reads from a store while its visitor waits."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from reviewhub.jobs.catalog import refusing
from reviewhub.jobs.connections import each, provider_for
from reviewhub.models import Store, Workspace
from reviewhub.provider.errors import NotFound
from reviewhub.provider.shapes import Memory, MemoryVersion, StoreInfo
from reviewhub.queries.refusals import NotVisible
from reviewhub.queries.stores import Fullness, Opened, kept_versions, state_of

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider


@contextmanager
def reading(workspace: Workspace) -> Iterator["Provider"]:
    with refusing():
        try:
            yield provider_for(workspace)
        except NotFound:
            raise NotVisible from None


def unassigned_stores(workspace: Workspace) -> Iterator[StoreInfo]:
    taken = set(Store.objects.values_list("provider_id", flat=True))
    with reading(workspace) as provider:
        listed = provider.stores.list(include_archived=True)
        yield from (store for store in listed if store.id not in taken)


def info_of(workspace: Workspace, provider_id: str) -> StoreInfo | None:
    with reading(workspace) as provider, suppress(NotFound):
        return provider.stores.retrieve(provider_id)
    return None


def infos_of(stores: Sequence[Store]) -> tuple[dict[str, StoreInfo], str]:
    """Those that the provider has, by ReviewHub's ID, and why any other could not be read."""

    def retrieve(store: Store) -> StoreInfo:
        return provider_for(store.workspace).stores.retrieve(store.provider_id)

    infos, problem = {}, ""
    for store, result in zip(stores, each(retrieve, stores), strict=True):
        if isinstance(result, StoreInfo):
            infos[store.id] = result
        elif not isinstance(result, NotFound):
            problem = str(result)
    return infos, problem


def fullness_of(store: Opened) -> Fullness:
    if store.registered and store.is_reviewed:
        refused = state_of(store.registered).full_at is not None
        return Fullness(store.registered.records.count(), refused)
    with reading(store.workspace) as provider:
        return Fullness(sum(1 for _ in provider.memories.list(store.provider_id)))


def children_of(store: Opened, folder: str) -> Iterator[Memory | str]:
    with reading(store.workspace) as provider:
        yield from provider.memories.children(store.provider_id, folder)


def live_memory(store: Opened, memory_id: str) -> Memory | None:
    with reading(store.workspace) as provider, suppress(NotFound):
        return provider.memories.retrieve(store.provider_id, memory_id)
    return None


def versions_of(
    store: Opened, memory_id: str | None = None, *, full: bool = True
) -> Iterator[MemoryVersion]:
    """Newest first: the provider's versions, and then those that only ReviewHub still has."""
    seen = set()
    with reading(store.workspace) as provider, suppress(NotFound):
        for version in provider.versions.list(store.provider_id, memory_id=memory_id, full=full):
            seen.add(version.id)
            yield version
    if store.registered:
        kept = kept_versions(store.registered, **({"memory_id": memory_id} if memory_id else {}))
        yield from (version for version in kept if version.id not in seen)


def version_of(store: Opened, memory_id: str, version_id: str) -> MemoryVersion:
    with reading(store.workspace) as provider, suppress(NotFound):
        version = provider.versions.retrieve(store.provider_id, version_id)
        if version.memory_id == memory_id:
            return version
    if store.registered:
        for version in kept_versions(store.registered, memory_id=memory_id, version_id=version_id):
            return version
    raise NotVisible
