"""What ReviewHub expects of the memories that a drift check has come across."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from django.db.models import Q

from reviewhub.formats.record import record_path
from reviewhub.models import Operation, Record, Revision, Store
from reviewhub.queries.stores import REMOVED


@dataclass(frozen=True)
class Expected:
    record_id: str
    revision_id: str | None
    # False once the record has been given another memory, or has left the store.
    is_its_memory: bool
    # The confirmed version; empty if the record is being removed, or its write waits for a person.
    version_id: str
    # ReviewHub itself may be changing the memory, so nothing can be said about it yet.
    in_flight: bool


def expectations(store: Store, paths: Mapping[str, Collection[str]]) -> dict[str, Expected]:
    """For each memory, given with the paths it has had, that is or was a record's."""
    named = {
        path: PurePosixPath(path).stem
        for each in paths.values()
        for path in each
        if path == record_path(PurePosixPath(path).stem)
    }
    records = {
        record.id: record
        for wanted in (Q(store=store, memory_id__in=paths), Q(id__in=named.values()))
        for record in Record.objects.filter(wanted)
        if record.scope_id == store.scope_id
    }
    heads = Revision.objects.filter(id__in=[each.head_id for each in records.values()])
    confirmed = dict(
        heads.exclude(REMOVED).exclude(confirmed_at=None).values_list("record", "version_id")
    )
    operations = Operation.objects.filter(record__in=records)
    pending = set(operations.filter(state="pending").values_list("record", flat=True))
    held = set(operations.filter(state="held").values_list("record", flat=True))
    by_memory = {each.memory_id: each for each in records.values() if each.store_id == store.id}

    expected = {}
    for memory_id, had in paths.items():
        by_path = (records.get(named.get(path, "")) for path in sorted(had))
        if record := by_memory.get(memory_id) or next(filter(None, by_path), None):
            settled = record.id not in pending and record.id not in held
            # A create that is not confirmed yet is known only by its path.
            is_its = record.store_id == store.id and (
                record.memory_id in (memory_id, "") or not settled
            )
            expected[memory_id] = Expected(
                record.id,
                None if record.erased_at else record.head_id,
                is_its,
                confirmed.get(record.id, "") if settled else "",
                record.id in pending and record.id not in held,
            )
    return expected
