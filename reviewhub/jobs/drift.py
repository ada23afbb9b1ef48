"""Finds what was done to a scope's reviewed stores behind ReviewHub's back."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

from django.utils import timezone

from reviewhub.actions.change import CHUNK
from reviewhub.actions.drift import finish_check, note_checked, record_findings
from reviewhub.actions.leftovers import clear_up_after
from reviewhub.actions.operations import Later, Stop
from reviewhub.formats.record import record_path
from reviewhub.jobs.connections import Item, Result, each, provider_for
from reviewhub.jobs.foreign import ADDED, delete_foreign, foreign_memory
from reviewhub.jobs.leftovers import look_for_late_copies, remove_erased_snapshots
from reviewhub.jobs.readback import difference, retrieve_or_none
from reviewhub.models import Hold, Operation, Revision, Store
from reviewhub.provider.errors import NotFound, ProviderError
from reviewhub.provider.shapes import MemoryVersion
from reviewhub.queries.drift import Expected, expectations
from reviewhub.queries.stores import reviewed_stores, state_of

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider

# A day short of the 30 for which the provider keeps versions.
HISTORY_LASTS = timedelta(days=29)
# A version may be listed later than a newer one, so the watermark stays this far in the past.
LISTING_LAG = timedelta(minutes=1)


def check_drift(operation: Operation) -> Later | Stop | None:
    scope, gone = operation.scope, None
    if "foreign" in operation.plan:
        finish_check(operation, delete_foreign(provider_for(scope.workspace), operation))
        return None
    if scope.operations.filter(kind=Operation.Kind.MOVE, state=Operation.State.PENDING).exists():
        return Later("Waiting for the scope's move to finish.")
    if scope.erasures.exclude(finished_at=None).exists():
        remove_erased_snapshots(scope.id)
    look_for_late_copies(scope)
    for store in () if scope.withdrawn_at else reviewed_stores(scope).select_related("state"):
        # Only here, since a withdrawn scope may outlive its workspace's key.
        provider = provider_for(scope.workspace)
        try:
            archived = provider.stores.retrieve(store.provider_id).archived
        except NotFound:
            sentence = "A reviewed store was deleted, or this workspace's key can no longer see it."
            gone = Stop(Hold.Reason.STORE_GONE, sentence, {"store": store.id})
        else:
            _check_store(provider, operation, store, archived)
    if gone is None:
        finish_check(operation)
    return gone


def _check_store(provider: "Provider", operation: Operation, store: Store, archived: bool) -> None:
    state, started = state_of(store), timezone.now()
    history: dict[str, list[MemoryVersion]] = defaultdict(list)
    paths: dict[str, set[str]] = defaultdict(set)
    # The version that each memory seems to be at. Only a surprise costs a retrieve.
    latest: dict[str, str] = {}
    for version in provider.versions.list(store.provider_id, since=state.watermark):
        history[version.memory_id].append(version)
        paths[version.memory_id].update(filter(None, [version.path]))
        latest.setdefault(version.memory_id, version.id)
    compare_all = (state.checked_at or operation.scope.created_at) < started - HISTORY_LASTS
    if compare_all:
        for memory_id in store.records.exclude(memory_id="").values_list("memory_id", flat=True):
            paths.setdefault(memory_id, set())
        for memory in provider.memories.list(store.provider_id):
            paths[memory.id].add(memory.path)
            latest[memory.id] = memory.version_id

    memory_ids, unsettled = list(paths), set[str]()
    for first in range(0, len(memory_ids), CHUNK):
        some = {memory_id: paths[memory_id] for memory_id in memory_ids[first : first + CHUNK]}
        expected = expectations(store, some)
        stops = _judge(provider, store, {each: latest.get(each) for each in some}, expected)
        stops = _without_leftovers(store, stops, expected)
        versions = [version for memory_id in some for version in history[memory_id]]
        new = _to_keep(provider, store, versions, expected)
        unsettled |= record_findings(operation, store, some, expected, stops, new)

    watermark = state.watermark
    if seen := [version.created_at for versions in history.values() for version in versions]:
        again = [version.created_at for memory_id in unsettled for version in history[memory_id]]
        reached = min(max(seen), started - LISTING_LAG, *again)
        watermark = max(reached, watermark or reached)
    note_checked(operation, store, watermark, archived=archived)


def _judge(
    provider: "Provider",
    store: Store,
    latest: Mapping[str, str | None],
    expected: Mapping[str, Expected],
) -> dict[str, Stop]:
    owners = {memory_id: owner for memory_id, owner in expected.items() if owner.is_its_memory}
    suspects = [
        memory_id
        for memory_id, version_id in latest.items()
        if memory_id not in owners or owners[memory_id].version_id not in ("", version_id)
    ]
    heads = Revision.objects.select_related("source_revision").in_bulk(
        [owners[each].revision_id for each in suspects if each in owners]
    )

    def judge(memory_id: str) -> Stop | None:
        live = retrieve_or_none(provider, store.provider_id, memory_id)
        if memory_id not in owners:
            return foreign_memory(ADDED, store, live) if live else None
        head = heads.get(owners[memory_id].revision_id)
        return difference(head, live, store.provider_id, memory_id) if head else None

    judged = zip(suspects, _all(judge, suspects), strict=True)
    return {memory_id: stop for memory_id, stop in judged if stop}


def _without_leftovers(
    store: Store, stops: Mapping[str, Stop], expected: Mapping[str, Expected]
) -> dict[str, Stop]:
    """A memory at a removed record's path is from a worker that died before it could clear up."""
    owners = {
        memory_id: owner.record_id
        for memory_id, stop in stops.items()
        if (owner := expected.get(memory_id))
        and stop.found.get("path") == record_path(owner.record_id)
    }
    removed = clear_up_after(store.scope_id, dict.fromkeys(owners.values(), store.id))
    return {key: stop for key, stop in stops.items() if owners.get(key) not in removed}


def _to_keep(
    provider: "Provider",
    store: Store,
    versions: Sequence[MemoryVersion],
    expected: Mapping[str, Expected],
) -> list[MemoryVersion]:
    """Those not kept yet. Text is fetched only where it is a record's and was never approved."""
    kept = store.kept.filter(memory_id__in={each.memory_id for each in versions})
    known = set(kept.values_list("version_id", flat=True))
    new = [each for each in versions if each.id not in known]
    revisions = Revision.objects.filter(record__in=[each.record_id for each in expected.values()])
    approved = set(revisions.values_list("record", "sha256"))

    def with_text(version: MemoryVersion) -> MemoryVersion:
        owner = expected.get(version.memory_id)
        if owner and version.sha256 and (owner.record_id, version.sha256) not in approved:
            return provider.versions.retrieve(store.provider_id, version.id)
        return version

    return _all(with_text, new)


def _all(call: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    results = []
    for result in each(call, items):
        if isinstance(result, ProviderError):
            raise result
        results.append(result)
    return results
