"""Hands a moved scope's records to the usual write and read-back, a chunk at a time."""

from datetime import timedelta

from reviewhub.actions.moves import move_next_records
from reviewhub.actions.operations import UNFINISHED, Later
from reviewhub.actions.provisioning import SET_UP_HELD
from reviewhub.jobs.connections import provider_for
from reviewhub.jobs.deletion import delete_memories, store_exists
from reviewhub.models import Operation, Store
from reviewhub.queries.holds import set_up_hold


def move(operation: Operation) -> Later | None:
    if set_up_hold(operation.scope_id):
        return SET_UP_HELD
    if operation.scope.operations.filter(
        kind=Operation.Kind.PROVISION, state__in=UNFINISHED
    ).exists():
        return Later("Waiting for the new workspace to be set up.", timedelta(seconds=1))
    _delete_left_behind(operation)
    # Each chunk is a task of its own, so that other scopes' work gets its turn.
    return Later("Moving the records.", timedelta(0)) if move_next_records(operation) else None


def _delete_left_behind(operation: Operation) -> None:
    """The last chunk's old memories, which a later withdrawal would no longer know of."""
    for store_id, memory_ids in operation.plan.get("left", {}).items():
        store = Store.objects.get(id=store_id)
        provider = provider_for(store.workspace)
        if store_exists(provider, store):
            for error in delete_memories(provider, store, memory_ids).values():
                raise error
