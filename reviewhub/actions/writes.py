"""What a worker commits while it stores approved bytes and reads them back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.operations import Later, Stop, begin_request, finish, settle, still_leased
from reviewhub.actions.provisioning import request_provisioning
from reviewhub.formats.record import record_path
from reviewhub.models import Operation, Receipt, Record, Revision, Store
from reviewhub.provider.shapes import Memory
from reviewhub.queries.actors import SYSTEM
from reviewhub.queries.stores import store_with_room

WAIT_FOR_STORE = Later("Waiting for a store with room.", timedelta(seconds=0.5))


@dataclass(frozen=True)
class Write:
    operation: Operation
    revision: Revision

    @property
    def record(self) -> Record:
        return self.revision.record

    @property
    def store(self) -> Store:
        assert self.record.store is not None  # noqa: S101 - placed before any request
        return self.record.store

    @property
    def path(self) -> str:
        return record_path(self.revision.record_id)


@dataclass(frozen=True)
class Frozen:
    """A retrieved memory that matched the approval, and the hash of its snapshot."""

    memory: Memory
    snapshot_sha256: str


def writes_of(operations: Sequence[Operation]) -> list[Write]:
    revisions = (
        Revision.objects.select_related("record__store__workspace", "source_revision", "replaces")
        .prefetch_related("approvals")
        .in_bulk([each.revision_id for each in operations])
    )
    return [Write(each, revisions[each.revision_id]) for each in operations]


def _current(writes: Sequence[Write]) -> list[Write]:
    leased = {each.id for each in still_leased([write.operation for write in writes])}
    return [write for write in writes if write.operation.id in leased]


def begin_writes(writes: Sequence[Write], live_hashes: Mapping[str, str]) -> list[Write]:
    """Places new records in a store and journals each request. Returns those that may leave."""
    with scope_change(SYSTEM, writes[0].operation.scope_id, None) as change:
        current = _current(writes)
        _place(change, [write for write in current if write.record.store_id is None])
        leaving = [write for write in current if write.record.store_id]
        begin_request(change, [write.operation for write in leaving])
        for write in leaving:
            change.log(
                "write.attempted",
                write.revision.id,
                record_id=write.record.id,
                related=[write.operation.id, write.store.id, write.revision.source_revision_id],
                outcome="pending",
                approvers=[approval.approver_id for approval in write.revision.approvals.all()],
                store=write.store.provider_id,
                path=write.path,
                sha256=write.revision.sha256,
                live_sha256=live_hashes.get(write.operation.id),
            )
    return leaving


def _place(change: Change, writes: list[Write]) -> None:
    if not writes:
        return
    store, room = store_with_room(change.scope) or (None, 0)
    for write in writes[:room]:
        write.record.store = store
    Record.objects.filter(id__in=[write.record.id for write in writes[:room]]).update(store=store)
    for write in writes[room:]:
        settle(change, write.operation, WAIT_FOR_STORE)
    if writes[room:]:
        request_provisioning(change)


def receipt_for(
    change: Change, revision: Revision, frozen: Frozen, approval_id: str, delivery_id: str | None
) -> Receipt:
    """Journals the retrieval and returns its unsaved receipt."""
    memory = frozen.memory
    receipt = Receipt(
        revision=revision,
        approval_id=approval_id,
        delivery_id=delivery_id,
        store=revision.record.store,
        memory_id=memory.id,
        version_id=memory.version_id,
        provider_sha256=memory.sha256,
        snapshot_sha256=frozen.snapshot_sha256,
        retrieved_at=change.now,
    )
    change.log(
        "record.retrieved" if delivery_id else "write.confirmed",
        revision.id,
        record_id=revision.record_id,
        related=[
            receipt.id,
            approval_id,
            receipt.store_id,
            *([delivery_id] if delivery_id else []),
        ],
        workspace=change.scope.workspace_id,
        local=change.scope.workspace.is_local,
        store=memory.store_id,
        path=memory.path,
        memory=memory.id,
        version=memory.version_id,
        provider_sha256=memory.sha256,
        snapshot_sha256=frozen.snapshot_sha256,
    )
    return receipt


def settle_writes(outcomes: Sequence[tuple[Write, Frozen | Later | Stop]]) -> None:
    if not outcomes:
        return
    with scope_change(SYSTEM, outcomes[0][0].operation.scope_id, None) as change:
        current = {write.operation.id for write in _current([write for write, _ in outcomes])}
        confirmed, receipts = [], []
        for write, outcome in outcomes:
            if write.operation.id not in current:
                continue
            if not isinstance(outcome, Frozen):
                settle(change, write.operation, outcome)
                continue
            revision = write.revision
            Record.objects.filter(id=write.record.id).update(memory_id=outcome.memory.id)
            Revision.objects.filter(id=revision.id).update(
                version_id=outcome.memory.version_id, confirmed_at=change.now
            )
            approval_id = min(approval.id for approval in revision.approvals.all())
            receipts.append(receipt_for(change, revision, outcome, approval_id, None))
            confirmed.append(write.operation)
        Receipt.objects.bulk_create(receipts)
        finish(change, confirmed)
