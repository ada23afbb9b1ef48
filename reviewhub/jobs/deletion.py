"""Deleting live memories, and reading back that they are gone."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING

from reviewhub.actions.operations import Later, Stop
from reviewhub.actions.withdrawals import settle_deletions
from reviewhub.formats.record import record_path
from reviewhub.jobs.connections import each, provider_for
from reviewhub.jobs.outcomes import after_error
from reviewhub.jobs.reach import require_workspace
from reviewhub.models import Operation, Record, Store
from reviewhub.models.stores import StoreState
from reviewhub.provider.errors import NotApplied, NotFound, ProviderError, Unknown
from reviewhub.queries.attempts import may_still_land

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider

UNDER_WAY = Later("Waiting for a request that is already under way.", timedelta(seconds=0.5))


def store_exists(provider: "Provider", store: Store) -> bool:
    if StoreState.objects.filter(store=store, deleted_at__isnull=False).exists():
        return False
    try:
        provider.stores.retrieve(store.provider_id)
    except NotFound:
        require_workspace(provider, store.scope, store.workspace_id)
        return False
    return True


def delete_memories(
    provider: "Provider", store: Store, memory_ids: Collection[str]
) -> dict[str, ProviderError]:
    """Returns why, for each memory that a read does not show to be gone."""

    def delete(memory_id: str) -> None:
        with suppress(NotFound, Unknown):
            provider.memories.delete(store.provider_id, memory_id)
        with suppress(NotFound):
            provider.memories.retrieve(store.provider_id, memory_id)
            raise NotApplied("The provider still shows the deleted memory")

    ids = list(memory_ids)
    results = each(delete, ids)
    # Only a store that this key still reaches makes those 404s count.
    provider.stores.retrieve(store.provider_id)
    return {key: error for key, error in zip(ids, results, strict=True) if error}


def delete_withdrawn(operations: Sequence[Operation]) -> None:
    """Deletes the live memories of a batch of withdrawn records."""
    ids = [each.record_id for each in operations]
    waiting = set(may_still_land().filter(record__in=ids).values_list("record", flat=True))
    outcomes: dict[str | None, Later | Stop] = dict.fromkeys(waiting, UNDER_WAY)
    by_store = defaultdict(list)
    # After a late write, the record no longer names the store.
    written_to = {each.record_id: each.plan.get("store") for each in operations}
    for record in Record.objects.filter(id__in=ids).exclude(id__in=waiting):
        for store_id in {record.store_id, written_to[record.id]} - {None}:
            by_store[store_id].append(record)
    for store in Store.objects.filter(id__in=by_store).select_related("workspace"):
        records = by_store[store.id]
        try:
            errors = _delete_from(store, records)
        except ProviderError as error:
            errors = {record.id: error for record in records}
        outcomes |= {key: after_error(error) for key, error in errors.items()}
    settle_deletions([(each, outcomes.get(each.record_id)) for each in operations])


def _delete_from(store: Store, records: Sequence[Record]) -> dict[str, ProviderError]:
    provider = provider_for(store.workspace)
    if not store_exists(provider, store):
        return {}
    by_path = {record_path(record.id): record.id for record in records}
    owners = {record.memory_id: record.id for record in records if record.memory_id}
    for memory in provider.memories.list(store.provider_id, "/records/"):
        if memory.path in by_path:
            owners[memory.id] = by_path[memory.path]
    if not all(record.memory_id for record in records):
        # A create that was never confirmed may be missing from one listing.
        for version in provider.versions.list(store.provider_id, operation="created"):
            if version.path and version.path in by_path:
                owners[version.memory_id] = by_path[version.path]
    errors = delete_memories(provider, store, owners)
    return {owners[memory_id]: error for memory_id, error in errors.items()}
