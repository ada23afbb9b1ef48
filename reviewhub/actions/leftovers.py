"""Removal stops waiting for a worker whose lease has run out. What it does later is undone here."""

from collections.abc import Collection, Mapping

from django.db.models import QuerySet

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.drift import foreign_target
from reviewhub.actions.operations import add_operation, finish, leased_change
from reviewhub.actions.purges import purge_holds
from reviewhub.models import Hold, Operation, Record
from reviewhub.models.erasures import Erasure
from reviewhub.queries.actors import SYSTEM
from reviewhub.queries.compiled import compiled
from reviewhub.queries.removal import erasure_of

_NOTHING_DELETED_YET = (Erasure.Step.STOP, Erasure.Step.AWAIT_WRITERS)


def clear_up_after(scope_id: str, stores: Mapping[str, str | None]) -> set[str]:
    """Call after touching records, each with the store that was written to, if one was.

    Returns those that have been removed. Any other's removal is still to come, and will find
    what was done. Needs no lease: it is for the attempt that has lost its own.
    """
    if not _withdrawn(scope_id, list(stores)):
        return set()
    with scope_change(SYSTEM, scope_id, None) as change:
        records = _withdrawn(scope_id, list(stores))
        for record in records:
            if erasure := erasure_of(record.id):
                if erasure.step not in _NOTHING_DELETED_YET:
                    _add_once(change, Operation.Kind.ERASE, None, {"again": erasure.id})
            elif store_id := stores[record.id]:
                plan = {} if store_id == record.store_id else {"store": store_id}
                _add_once(change, Operation.Kind.DELETE_MEMORY, record.id, plan)
    return {record.id for record in records}


@compiled
def _withdrawn(scope_id: str, record_ids: list[str]) -> QuerySet[Record]:
    return Record.objects.filter(id__in=record_ids, scope=scope_id).exclude(withdrawn_at=None)


def _add_once(
    change: Change, kind: Operation.Kind, record_id: str | None, plan: dict[str, str]
) -> None:
    """One that a worker has in hand may have looked already, so it does not count."""
    waiting = change.scope.operations.filter(kind=kind, state=Operation.State.PENDING, lease="")
    if not waiting.filter(record=record_id, plan=plan).exists():
        add_operation(change, kind, record_id=record_id, plan=plan)


def finish_erasing_again(
    operation: Operation, erasure: Erasure, memory_ids: Collection[str]
) -> None:
    """The receipt is signed already, so its counts stay as they are."""
    with leased_change(operation) as change:
        targets = [foreign_target(each) for each in memory_ids]
        purge_holds(change, erasure, Hold.objects.filter(target_id__in=targets))
        change.log("erasure.repeated", erasure.id)
        finish(change, [operation])
