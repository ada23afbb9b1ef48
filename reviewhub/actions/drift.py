"""Scheduling drift checks, and committing what one has found."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from django.conf import settings
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.operations import (
    UNFINISHED,
    Stop,
    add_operation,
    clear_holds,
    finish,
    leased_change,
    open_hold,
    resume,
)
from reviewhub.actions.placement import close_store
from reviewhub.actions.storable import for_database
from reviewhub.formats.digests import sha256_hex
from reviewhub.models import Hold, Operation, Revision, Scope, Store
from reviewhub.models.stores import KeptVersion, StoreState
from reviewhub.provider.shapes import MemoryVersion
from reviewhub.queries.access import Right
from reviewhub.queries.actors import SYSTEM, User
from reviewhub.queries.drift import Expected, expectations
from reviewhub.queries.refusals import Refusal

# Scopes at each call, so that a backlog reaches the provider gradually.
SCHEDULED_AT_ONCE = 300


def schedule_drift_checks() -> None:
    """A withdrawn scope's checks never end, but each waits as long as it has been withdrawn."""
    now = timezone.now()
    since = now - settings.DRIFT_CHECK_EVERY
    lately = Q(finished_at__gt=since) | Q(
        finished_at__gt=now - (F("finished_at") - OuterRef("withdrawn_at"))
    )
    checks = Operation.objects.filter(scope=OuterRef("id"), kind=Operation.Kind.CHECK_DRIFT)
    recent = checks.exclude(plan__has_key="foreign").filter(
        Q(state__in=UNFINISHED) | Q(lately, state=Operation.State.CONFIRMED)
    )
    due = Scope.objects.filter(~Exists(recent), created_at__lte=since)
    for scope_id in due.values_list("id", flat=True)[:SCHEDULED_AT_ONCE]:
        with scope_change(SYSTEM, scope_id, None) as change:
            if due.filter(id=scope_id).exists():  # another scheduler may have come first
                queue_check(change)


def check_now(user: User, *, scope_id: str) -> None:
    with scope_change(user, scope_id, Right.OPERATE) as change:
        if change.scope.withdrawn_at or change.scope.erased_at:
            raise Refusal("This scope has been withdrawn, so it has no record left to check.")
        change.log("store.check_requested", scope_id)
        queue_check(change)


def queue_check(change: Change) -> None:
    """One row serves every check of a scope, so the table does not grow by the hour."""
    checks = change.scope.operations.filter(kind=Operation.Kind.CHECK_DRIFT)
    check = checks.exclude(plan__has_key="foreign").order_by("id").first()
    if check is None:
        add_operation(change, Operation.Kind.CHECK_DRIFT)
        return
    clear_holds(change, check.holds.all(), "retry")
    # An attempt under way may have read the store already, so it loses its lease.
    check.lease, check.finished_at = "", None
    resume(change, check)


def foreign_target(memory_id: str) -> str:
    """A provider's ID in the shape of ours, to be the target of a hold."""
    return f"mem_{sha256_hex(memory_id.encode())[:24]}"


def record_findings(
    operation: Operation,
    store: Store,
    paths: Mapping[str, set[str]],
    expected: Mapping[str, Expected],
    stops: Mapping[str, Stop],
    versions: Sequence[MemoryVersion],
) -> set[str]:
    """Keeps the versions and opens the holds. Returns the memories to look at again next time."""
    with leased_change(operation) as change:
        if change.scope.withdrawn_at or change.scope.erased_at:
            return set(paths)
        now = expectations(store, paths)
        unsettled = {
            memory_id
            for memory_id in paths
            if now.get(memory_id) != expected.get(memory_id)
            or (memory_id in now and now[memory_id].in_flight)
        }
        _keep(store, [each for each in versions if each.memory_id not in unsettled], now)
        for memory_id, stop in stops.items():
            if memory_id in unsettled:
                continue
            if stop.reason == Hold.Reason.FOREIGN_MEMORY:
                hold_foreign(change, stop)
            else:
                record_id, head_id = now[memory_id].record_id, now[memory_id].revision_id
                open_hold(
                    change, stop, target_id=record_id, record_id=record_id, revision_id=head_id
                )
    return unsettled


def hold_foreign(change: Change, stop: Stop) -> None:
    target_id = foreign_target(stop.found["memory_id"])
    open_hold(change, stop, target_id=target_id, record_id=None, revision_id=None)


def _keep(
    store: Store, versions: Sequence[MemoryVersion], expected: Mapping[str, Expected]
) -> None:
    matching = Revision.objects.filter(sha256__in={each.sha256 for each in versions})
    approved = {(each.record_id, each.sha256): each for each in matching}
    rows = []
    for version in versions:
        row = kept_stub(store, version)
        if (owner := expected.get(version.memory_id)) and owner.revision_id:
            revision = approved.get((owner.record_id, version.sha256 or ""))
            row.revision_id = revision.id if revision else owner.revision_id
            row.content = revision.content if revision else version.content
            row.path = for_database(version.path or "")
        rows.append(row)
    KeptVersion.objects.bulk_create(rows, batch_size=50, ignore_conflicts=True)


def kept_stub(store: Store, version: MemoryVersion) -> KeptVersion:
    return KeptVersion(
        store=store,
        version_id=version.id,
        memory_id=version.memory_id,
        operation=version.operation,
        created_at=version.created_at,
        created_by=version.created_by,
        redacted=version.redacted,
    )


def note_checked(
    operation: Operation, store: Store, watermark: datetime | None, *, archived: bool
) -> None:
    with leased_change(operation) as change:
        StoreState.objects.update_or_create(
            store_id=store.id, defaults={"watermark": watermark, "checked_at": change.now}
        )
        if archived:
            close_store(change, store)


def finish_check(operation: Operation, foreign: Stop | None = None) -> None:
    with leased_change(operation) as change:
        if foreign:
            hold_foreign(change, foreign)
        finish(change, [operation])


def begin_foreign_delete(operation: Operation) -> bool:
    """False if a legal hold has been placed since the owner asked."""
    with leased_change(operation) as change:
        if change.scope.legal_holds.exists():
            return False
        _log_foreign(change, operation, "pending")
    return True


def note_foreign_gone(operation: Operation) -> None:
    with leased_change(operation) as change:
        _log_foreign(change, operation, "done")
        target_id = foreign_target(operation.plan["foreign"]["memory_id"])
        clear_holds(change, Hold.objects.filter(target_id=target_id), "delete_foreign")


def _log_foreign(change: Change, operation: Operation, outcome: str) -> None:
    shown = operation.plan["foreign"]
    if shown["version_id"]:
        change.log(
            "memory.delete",
            shown["store"],
            related=[operation.id],
            outcome=outcome,
            memory=shown["memory_id"],
            version=shown["version_id"],
        )
