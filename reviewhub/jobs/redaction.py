"""Erasing records from one store: delete each memory, redact each version, and read back."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.db.models import QuerySet

from reviewhub.actions.change import CHUNK
from reviewhub.formats.entry import Header
from reviewhub.formats.record import record_path
from reviewhub.jobs.connections import each, provider_for
from reviewhub.jobs.deletion import delete_memories, store_exists
from reviewhub.models import Entry, Receipt, Record, Revision, Store
from reviewhub.models.erasures import Erasure
from reviewhub.models.restores import Restore
from reviewhub.provider.errors import NotApplied, NotFound, ProviderError
from reviewhub.provider.shapes import Memory, MemoryVersion
from reviewhub.queries.batches import batched

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider

Progress = Callable[[str, int], None]


def _records(erasure: Erasure) -> QuerySet[Record]:
    return Record.objects.filter(id__in=erasure.items.values("target_id"))


def stores_of(erasure: Erasure) -> QuerySet[Store]:
    """Every store to which a write of these records was ever attempted."""
    if Restore.objects.exists():
        # The attempts made after the backup are lost.
        return erasure.scope.stores.filter(purpose=Store.Purpose.REVIEWED).select_related(
            "workspace", "scope"
        )
    records = _records(erasure)
    ids = {*records.values_list("store", flat=True)}
    ids.update(Receipt.objects.filter(revision__record__in=records).values_list("store", flat=True))
    entries = Entry.objects.filter(record_id__in=records.values("id"))
    for action, header in entries.values_list("action", "header").iterator():
        if action == "write.attempted":
            ids.update(Header.decode(header).related)
    used = ids.intersection(erasure.scope.stores.values_list("id", flat=True))
    return Store.objects.filter(id__in=used).select_related("workspace", "scope")


@dataclass(frozen=True)
class _Marks:
    """How the records are recognised, even renamed or copied behind ReviewHub's back."""

    paths: set[str]
    hashes: set[str]
    memory_ids: set[str]
    # The memories of records that stay.
    spared: set[str]

    def on(self, found: Memory | MemoryVersion) -> bool:
        return found.path in self.paths or found.sha256 in self.hashes


def _marks(erasure: Erasure, store: Store) -> _Marks:
    records = _records(erasure)
    receipts = Receipt.objects.filter(revision__record__in=records, store=store)
    return _Marks(
        # Of items without a row too: after a restore, a store may be ahead of the database.
        {record_path(each) for each in erasure.items.values_list("target_id", flat=True)},
        set(Revision.objects.filter(record__in=records).values_list("sha256", flat=True)),
        set(receipts.values_list("memory_id", flat=True)),
        set(store.records.filter(erased_at=None).values_list("memory_id", flat=True)),
    )


def erase_from_store(erasure: Erasure, store: Store, progress: Progress) -> set[str]:
    """Returns the memories' IDs, once a fresh listing shows nothing left. Safe to repeat."""
    provider = provider_for(store.workspace)
    if not store_exists(provider, store):
        return set()
    marks = _marks(erasure, store)
    live = list(provider.memories.list(store.provider_id))
    versions = list(provider.versions.list(store.provider_id))
    ours = marks.memory_ids | {memory.id for memory in live if marks.on(memory)}
    ours |= {version.memory_id for version in versions if marks.on(version)}
    ours -= marks.spared

    deleted = {version.memory_id for version in versions if version.operation == "deleted"}
    doomed = sorted((ours - deleted) | ours.intersection(memory.id for memory in live))
    for chunk in batched(doomed, CHUNK):
        errors = delete_memories(provider, store, chunk)
        progress("Live memories deleted", len(chunk) - len(errors))
        for error in errors.values():
            raise error

    def unredacted() -> list[MemoryVersion]:
        return [
            version
            for version in provider.versions.list(store.provider_id)
            if not version.redacted and (version.memory_id in ours or marks.on(version))
        ]

    left = unredacted()
    # The marked versions go last: after a restart they are how a renamed memory is found again.
    redact_all(provider, store, [version for version in left if not marks.on(version)], progress)
    redact_all(provider, store, [version for version in left if marks.on(version)], progress)
    if left and unredacted():
        raise NotApplied("The provider still shows a version that is not redacted")
    return ours


def redact_all(
    provider: "Provider", store: Store, versions: Sequence[MemoryVersion], progress: Progress
) -> None:
    def redact(version: MemoryVersion) -> bool:
        # A version may expire meanwhile. The listing afterwards decides.
        with suppress(NotFound):
            return provider.versions.redact(store.provider_id, version.id).redacted
        return False

    for chunk in batched(versions, CHUNK):
        results = each(redact, chunk)
        progress("Provider versions redacted", results.count(True))
        for result in results:
            if isinstance(result, ProviderError):
                raise result
