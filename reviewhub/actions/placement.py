"""A store fills up, is archived or goes, and its scope carries on in another."""

from datetime import datetime

from reviewhub.actions.change import Change
from reviewhub.actions.operations import UNFINISHED, add_operations, clear_holds, resume
from reviewhub.models import Hold, Operation, Revision, Store
from reviewhub.models.stores import StoreState
from reviewhub.queries.stores import REMOVED


def note_state(store: Store, field: str, moment: datetime) -> bool:
    """Sets a moment that is set only once. Returns whether this call did."""
    StoreState.objects.get_or_create(store_id=store.id)
    return bool(StoreState.objects.filter(store=store, **{field: None}).update(**{field: moment}))


def close_store(change: Change, store: Store, *, deleted: bool = False) -> None:
    """Queues a write for each live record, which takes it out of this store and into another."""
    newly_deleted = deleted and note_state(store, "deleted_at", change.now)
    if not note_state(store, "closed_at", change.now) and not newly_deleted:
        return
    change.log("store.closed", store.id, deleted=deleted)
    writes = Operation.objects.filter(record__store=store, kind=Operation.Kind.WRITE)
    refused = writes.filter(
        state=Operation.State.HELD,
        holds__reason=Hold.Reason.PROVIDER_REFUSED,
        holds__cleared_at=None,
    )
    for operation in refused:
        clear_holds(change, operation.holds.all(), "store_closed")
        resume(change, operation)
    heads = (
        Revision.objects.filter(id__in=store.records.values("head"))
        .exclude(REMOVED)
        .exclude(record__in=writes.filter(state__in=UNFINISHED).values("record"))
    )
    moving = [
        Operation(kind=Operation.Kind.WRITE, record_id=record_id, revision_id=revision_id)
        for revision_id, record_id in heads.values_list("id", "record")
    ]
    heads.update(confirmed_at=None)
    add_operations(change, moving)
