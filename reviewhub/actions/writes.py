"""What a worker commits while it stores approved bytes and reads them back."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto

from django.db.models import QuerySet

from reviewhub.actions.bulk import insert_objects
from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.operations import (
    Later,
    Stop,
    begin_request,
    clear_holds,
    finish,
    settle,
    still_leased,
)
from reviewhub.actions.placement import close_store, note_state
from reviewhub.actions.provisioning import SET_UP_HELD, request_provisioning
from reviewhub.formats.record import record_path
from reviewhub.models import Approval, Hold, Operation, Receipt, Record, Revision, Store
from reviewhub.provider.shapes import Json, Memory
from reviewhub.queries.actors import SYSTEM
from reviewhub.queries.compiled import Update, compiled, compiled_update
from reviewhub.queries.holds import set_up_hold
from reviewhub.queries.stores import REMOVED, store_with_room

WAIT_FOR_STORE = Later("Waiting for a store with room.", timedelta(seconds=0.5))


@dataclass(frozen=True)
class Write:
    operation: Operation
    revision: Revision
    # Oldest first.
    approvals: list[Approval]
    # The hash and version of each text that ReviewHub may have left in the memory, newest first.
    # A revision that was never confirmed has no version.
    bases: list[tuple[str, str]]
    # The memory and version that an owner saw and chose to overwrite.
    shown: Json | None

    @property
    def is_update(self) -> bool:
        """A first attempt to put this revision over an earlier one, as opposed to a repair."""
        return bool(self.bases and self.record.memory_id and not self.revision.version_id)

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


class Displaced(Enum):
    """Why the record cannot stay in its store."""

    FULL = auto()
    ARCHIVED = auto()
    # Its memory in a closed store is gone.
    LEFT = auto()


Outcome = Frozen | Displaced | Later | Stop


def writes_of(operations: Sequence[Operation]) -> list[Write]:
    ids = [str(each.revision_id) for each in operations]
    revisions = {each.id: each for each in _revisions(ids)}
    approvals = defaultdict(list)
    for approval in _approvals(ids):
        approvals[approval.revision_id].append(approval)
    updated = [each.record_id for each in revisions.values() if each.replaces_id]
    earlier = {each.id: each for each in _revisions_of(updated)}
    merges = {
        found["merge"]["proposal"]: found["merge"]
        for found in _conflicts(updated)
        if "merge" in found
    }
    writes = []
    for operation, revision_id in zip(operations, ids, strict=True):
        revision = revisions[revision_id]
        shown = operation.plan.get("overwrite") or merges.get(revision.proposal_id)
        bases = _bases(revision, earlier)
        writes.append(Write(operation, revision, approvals[revision_id], bases, shown))
    return writes


@compiled
def _revisions(ids: list[str]) -> QuerySet[Revision]:
    return Revision.objects.filter(id__in=ids).select_related(
        "record__store__workspace", "record__store__state", "source_revision"
    )


@compiled
def _approvals(revision_ids: list[str]) -> QuerySet[Approval]:
    return Approval.objects.filter(revision__in=revision_ids).order_by("id")


@compiled
def _revisions_of(record_ids: list[str]) -> QuerySet[Revision]:
    return Revision.objects.filter(record__in=record_ids).defer("content")


@compiled
def _conflicts(record_ids: list[str]) -> QuerySet[Hold, Json]:
    holds = Hold.objects.filter(target_id__in=record_ids, reason=Hold.Reason.WRITE_CONFLICT)
    return holds.filter(cleared_at=None).values_list("found", flat=True)


def _bases(revision: Revision, earlier: Mapping[str, Revision]) -> list[tuple[str, str]]:
    bases = []
    while base := earlier.get(revision.replaces_id or ""):
        bases.append((base.sha256, base.version_id))
        if base.version_id:
            break
        revision = base
    return bases


def _removed(writes: Sequence[Write]) -> set[str]:
    return set(_removed_among([write.revision.id for write in writes]))


@compiled
def _removed_among(revision_ids: list[str]) -> QuerySet[Revision, str]:
    return Revision.objects.filter(REMOVED, id__in=revision_ids).values_list("id", flat=True)


def _current(writes: Sequence[Write]) -> list[Write]:
    leased = {each.id for each in still_leased([write.operation for write in writes])}
    return [write for write in writes if write.operation.id in leased]


def begin_writes(writes: Sequence[Write], live: Mapping[str, Memory]) -> list[Write]:
    """Places new records in a store and journals each request. Returns those that may leave."""
    with scope_change(SYSTEM, writes[0].operation.scope_id, None) as change:
        current = _current(writes)
        removed = _removed(current)
        unwanted = [write.operation for write in current if write.revision.id in removed]
        finish(change, unwanted, Operation.State.CANCELLED)
        current = [write for write in current if write.revision.id not in removed]
        _place(change, [write for write in current if write.record.store_id is None])
        leaving = [write for write in current if write.record.store_id]
        begin_request(change, [write.operation for write in leaving])
        for write in leaving:
            if over := live.get(write.operation.id):
                # Whichever attempt confirms the update checks the history from this version on.
                write.operation.plan["over"] = over.version_id
                write.operation.save(update_fields=["plan"])
            change.log(
                "write.attempted",
                write.revision.id,
                record_id=write.record.id,
                related=[write.operation.id, write.store.id, write.revision.source_revision_id],
                outcome="pending",
                approvers=[approval.approver_id for approval in write.approvals],
                store=write.store.provider_id,
                path=write.path,
                sha256=write.revision.sha256,
                live_sha256=over.sha256 if over else None,
            )
    return leaving


def _place(change: Change, writes: list[Write]) -> None:
    if not writes:
        return
    store, room = store_with_room(change.scope) or (None, 0)
    for write in writes[:room]:
        write.record.store = store
    if store:
        _set_store([write.record.id for write in writes[:room]], store.id)
    if writes[room:]:
        wait = SET_UP_HELD if set_up_hold(change.scope_id) else WAIT_FOR_STORE
        for write in writes[room:]:
            settle(change, write.operation, wait)
        request_provisioning(change)


@compiled_update
def _set_store(record_ids: list[str], store_id: str) -> Update:
    return Record.objects.filter(id__in=record_ids), {"store": store_id}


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


def settle_writes(outcomes: Sequence[tuple[Write, Outcome]]) -> None:
    if not outcomes:
        return
    with scope_change(SYSTEM, outcomes[0][0].operation.scope_id, None) as change:
        leased = _current([write for write, _ in outcomes])
        current, removed = {write.operation.id for write in leased}, _removed(leased)
        confirmed, receipts = [], []
        for write, outcome in outcomes:
            if write.operation.id not in current:
                continue
            if isinstance(outcome, Frozen):
                # Even of a removed record: its withdrawal has to find the memory.
                _set_memory(write.record.id, outcome.memory.id)
            if isinstance(outcome, Displaced):
                _displace(change, write, outcome)
            elif write.revision.id in removed and not isinstance(outcome, Later):
                finish(change, [write.operation], Operation.State.CANCELLED)
            elif isinstance(outcome, Frozen):
                receipts.append(_confirm(change, write, outcome))
                confirmed.append(write.operation)
            else:
                settle(change, write.operation, outcome)
        insert_objects(Receipt, receipts)
        finish(change, confirmed)
        if overtaken := _overtaken_holds([each.revision.record_id for each in receipts]):
            clear_holds(change, Hold.objects.filter(id__in=overtaken), "stored")


@compiled_update
def _set_memory(record_id: str, memory_id: str) -> Update:
    return Record.objects.filter(id=record_id), {"memory_id": memory_id}


@compiled
def _overtaken_holds(record_ids: list[str]) -> QuerySet[Hold, str]:
    reasons = (Hold.Reason.STORE_DIFFERS, Hold.Reason.WRITE_CONFLICT)
    holds = Hold.objects.filter(target_id__in=record_ids, reason__in=reasons, operation=None)
    return holds.filter(cleared_at=None).values_list("id", flat=True)


def _confirm(change: Change, write: Write, frozen: Frozen) -> Receipt:
    _mark_confirmed(write.revision.id, frozen.memory.version_id, change.now)
    return receipt_for(change, write.revision, frozen, write.approvals[0].id, None)


@compiled_update
def _mark_confirmed(revision_id: str, version_id: str, now: datetime) -> Update:
    return Revision.objects.filter(id=revision_id), {"version_id": version_id, "confirmed_at": now}


def _displace(change: Change, write: Write, why: Displaced) -> None:
    store, record_id = write.store, write.record.id
    if why is Displaced.ARCHIVED:
        # The next attempt finds the store closed, and deletes the old memory first.
        close_store(change, store)
    else:
        if why is Displaced.FULL and note_state(store, "full_at", change.now):
            change.log("store.full", store.id)
        Record.objects.filter(id=record_id).update(store=None, memory_id="")
        change.log("record.displaced", record_id, record_id=record_id, related=[store.id])
        write.operation.plan, write.operation.tries = {}, 0
    settle(change, write.operation, Later("Moving to another store.", timedelta(0), True))
