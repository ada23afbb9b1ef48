"""Takes an erasure through its steps. Each commits its place, so any of them can be resumed.

To erase something more, add an `Erasure.Step` where it should run, and its case in `_advance`.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import assert_never

from django.db.models import Exists, OuterRef, QuerySet

from reviewhub.actions import purges
from reviewhub.actions.blanking import tally
from reviewhub.actions.change import CHUNK
from reviewhub.actions.drift import foreign_target
from reviewhub.actions.erasure_receipts import compact_database, flush_database_log, sign_receipt
from reviewhub.actions.erasures import enrol_next, erasure_change
from reviewhub.actions.operations import Later
from reviewhub.jobs.connections import each, provider_for
from reviewhub.jobs.deletion import UNDER_WAY
from reviewhub.jobs.inbox_erasure import erase_origins
from reviewhub.jobs.leftovers import erase_again
from reviewhub.jobs.reach import require_workspace
from reviewhub.jobs.redaction import erase_from_store, stores_of
from reviewhub.jobs.sessions import delete_sessions_of, workspace_of
from reviewhub.models import Hold, Operation, Revision, Send, Workspace
from reviewhub.models.erasures import Erasure
from reviewhub.provider.errors import ProviderError
from reviewhub.queries.attempts import may_still_land, open_attempts
from reviewhub.queries.installation import files, snapshot_folder
from reviewhub.queries.removal import proposals_of, sends_with
from reviewhub.queries.restores import found_with

Step = Erasure.Step
READER_IN_THE_WAY = Later("Waiting for a reader of the database to finish.", timedelta(seconds=1))


def run_erasure(operation: Operation) -> Later | None:
    if "again" in operation.plan:
        erase_again(operation)
        return None
    while not (erasure := Erasure.objects.get(id=operation.plan["erasure"])).finished_at:
        more = _advance(operation, erasure)
        if isinstance(more, Later):
            return more
        if not more:
            steps = list(Step)
            with erasure_change(operation, erasure):
                erasure.step = steps[steps.index(Step(erasure.step)) + 1]
                erasure.cursor, erasure.awaited = "", None
    return None


def _advance(operation: Operation, erasure: Erasure) -> Later | bool:
    """Does one piece of the current step. False if the step has nothing left to do."""
    step = Step(erasure.step)
    match step:
        case Step.STOP:
            return enrol_next(operation, erasure)
        case Step.AWAIT_WRITERS | Step.AWAIT_READERS:
            return _await_attempts(operation, erasure)
        case Step.STORES:
            return _next_store(operation, erasure)
        case Step.SESSIONS:
            return _next_sessions(operation, erasure)
        case Step.INBOXES:
            return erase_origins(operation, erasure)
        case Step.SNAPSHOTS:
            return _next_snapshots(operation, erasure)
        case Step.IMPORTS:
            with erasure_change(operation, erasure) as change:
                purges.purge_imports(change, erasure)
            return False
        case Step.ROWS:
            return _next_rows(operation, erasure)
        case Step.SOURCES:
            return _next_source(operation, erasure)
        case Step.SCOPE:
            return erasure.kind == Erasure.Kind.SCOPE and _rest_of_scope(operation, erasure)
        case Step.COMPACT:
            compact_database(erasure)
            return True
        case Step.FLUSH:
            return False if flush_database_log() else READER_IN_THE_WAY
        case Step.RECEIPT:
            sign_receipt(operation, erasure)
            return True
        case _:
            assert_never(step)


def _await_attempts(operation: Operation, erasure: Erasure) -> Later | bool:
    """Waits for the scope's attempts that were open when the step began, not for later ones."""
    attempts = open_attempts().filter(scope=erasure.scope_id).exclude(kind=Operation.Kind.ERASE)
    leases = set(attempts.values_list("lease", flat=True))
    if erasure.awaited is None and leases:
        with erasure_change(operation, erasure):
            erasure.awaited = sorted(leases)
    items = erasure.items.values("target_id")
    late = may_still_land().filter(scope=erasure.scope_id)
    if (
        leases.intersection(erasure.awaited or ())
        or late.filter(record__in=items).exists()
        or late.filter(delivery__items__revision__record__in=items).exists()
    ):
        return UNDER_WAY
    return False


def _next_items(erasure: Erasure) -> list[str]:
    rest = erasure.items.filter(target_id__gt=erasure.cursor).order_by("target_id")
    return list(rest.values_list("target_id", flat=True)[:CHUNK])


def _revisions(ids: list[str]) -> QuerySet[Revision]:
    return Revision.objects.filter(proposal__in=proposals_of(ids))


def _next_store(operation: Operation, erasure: Erasure) -> bool:
    def progress(what: str, number: int) -> None:
        with erasure_change(operation, erasure):
            tally(erasure, what, number)

    for store in stores_of(erasure).filter(id__gt=erasure.cursor).order_by("id"):
        copies = [foreign_target(each) for each in erase_from_store(erasure, store, progress)]
        with erasure_change(operation, erasure) as change:
            purges.purge_holds(change, erasure, Hold.objects.filter(target_id__in=copies))
            erasure.cursor = store.id
    return False


def _next_sessions(operation: Operation, erasure: Erasure) -> Later | bool:
    ids = _next_items(erasure)
    rows = sends_with(_revisions(ids)) | found_with(ids)
    if not ids and erasure.kind == Erasure.Kind.SCOPE:
        rows = erasure.scope.sends.all()
    unsure = Operation.objects.filter(send=OuterRef("id"), unsure_since__isnull=False)
    sends = list(
        rows.filter(erased_at=None)
        .annotate(unsure=Exists(unsure))
        .select_related("consumer__workspace", "scope__workspace")
        .defer("message", "answer")[:CHUNK]
    )
    if not sends:
        if ids:
            with erasure_change(operation, erasure):
                erasure.cursor = ids[-1]
        return bool(ids)
    by_workspace = defaultdict(list)
    for send in sends:
        if send.session_id or send.unsure:
            by_workspace[workspace_of(send)].append(send)
    waits: dict[str, Later | ProviderError] = {}
    for workspace, made in by_workspace.items():
        waits |= _delete_sessions(erasure, workspace, made)
    with erasure_change(operation, erasure) as change:
        purges.purge_sends(change, erasure, [send for send in sends if send.id not in waits])
    for wait in waits.values():
        if isinstance(wait, ProviderError):
            raise wait
        return wait
    return True


def _delete_sessions(
    erasure: Erasure, workspace: Workspace, sends: Sequence[Send]
) -> dict[str, Later | ProviderError]:
    provider = provider_for(workspace)
    results = each(lambda send: delete_sessions_of(provider, send), sends)
    require_workspace(provider, erasure.scope, workspace.id)
    return {send.id: result for send, result in zip(sends, results, strict=True) if result}


def _next_snapshots(operation: Operation, erasure: Erasure) -> bool:
    if ids := _next_items(erasure):
        folder = snapshot_folder(erasure.scope_id)
        hashes = _revisions(ids).values_list("sha256", flat=True)
        removed = sum(files().remove(folder, sha256) for sha256 in hashes)
        with erasure_change(operation, erasure):
            tally(erasure, "Snapshots and quarantined files deleted", removed)
            erasure.cursor = ids[-1]
    return bool(ids)


def _next_rows(operation: Operation, erasure: Erasure) -> bool:
    if ids := _next_items(erasure):
        with erasure_change(operation, erasure) as change:
            purges.purge_items(change, erasure, ids)
            erasure.cursor = ids[-1]
    return bool(ids)


def _next_source(operation: Operation, erasure: Erasure) -> bool:
    for source in purges.sources_of(erasure).filter(id__gt=erasure.cursor).order_by("id"):
        with erasure_change(operation, erasure) as change:
            source.refresh_from_db()
            purges.purge_source(change, erasure, source)
            erasure.cursor = source.id
    return False


def _rest_of_scope(operation: Operation, erasure: Erasure) -> bool:
    files().remove_folder(snapshot_folder(erasure.scope_id))
    with erasure_change(operation, erasure) as change:
        return purges.purge_rest_of_scope(change, erasure)
