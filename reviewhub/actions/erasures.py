"""Asking for an erasure, and its first step: tombstones, and an end to all pending work."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from django.db.models import Q

from reviewhub.actions.change import CHUNK, Change, scope_change
from reviewhub.actions.operations import UNFINISHED, add_operation, finish, leased_change
from reviewhub.actions.proposal_rows import close_proposals
from reviewhub.actions.removal_log import require_logged
from reviewhub.actions.withdrawals import mark_records_withdrawn, mark_withdrawn, stop_work_on
from reviewhub.models import Delivery, Operation, Proposal, Record, Revision, Scope, Source
from reviewhub.models.erasures import ErasedFingerprint, Erasure, ErasureItem
from reviewhub.models.imports import FormerWording
from reviewhub.queries.access import Right
from reviewhub.queries.actors import User
from reviewhub.queries.refusals import Refusal, Stale
from reviewhub.queries.removal import Target, erasure_of, item_for, proposals_of, twins_of


def erase(user: User, row: Record | Proposal | Source | Scope, *, confirmation: str) -> Erasure:
    """Asking again returns the erasure that is already under way."""
    with scope_change(user, Target.of(row).scope_id, Right.CONSENT) as change:
        target = Target.of(row)
        if not (erasure := erasure_of(target.id)):
            if confirmation.strip().lower() != target.confirmation:
                raise Refusal(f"Type “{target.confirmation}” to confirm.", field="confirmation")
            if target.legal_holds().exists():
                raise Stale("A legal hold covers this. An owner must release it first.")
            erasure = begin_erasure(change, target)
    require_logged()
    return erasure


def begin_erasure(change: Change, target: Target, *, asked_by: str = "") -> Erasure:
    """`asked_by` is for a restore, which repeats what somebody else had asked for."""
    erasure = Erasure.objects.create(
        scope=change.scope,
        kind=target.kind,
        target_id=target.id,
        requested_by=asked_by or change.actor.id,
        requested_at=change.now,
    )
    if target.items:
        enrol(change, erasure, target.items)
    else:
        tombstone(change, erasure, Source if target.kind == "source" else Scope, target.id)
    add_operation(change, Operation.Kind.ERASE, plan={"erasure": erasure.id})
    return erasure


def tombstone(change: Change, erasure: Erasure, model: type[Source | Scope], row_id: str) -> None:
    mark_withdrawn(change, model, row_id)
    if model.objects.filter(id=row_id, erased_at=None).update(erased_at=change.now):
        change.log("erasure.requested", row_id, related=[erasure.id])


def enrol(change: Change, erasure: Erasure, target_ids: Collection[str]) -> None:
    twins = twins_of(change.scope_id, proposals_of(target_ids)).only("record_key", "replaces")
    ids = sorted(
        {*target_ids, *(each.id if each.replaces_id else each.record_key for each in twins)}
    )
    ErasureItem.objects.bulk_create(
        (ErasureItem(erasure=erasure, target_id=each) for each in ids), ignore_conflicts=True
    )
    proposals, records = proposals_of(ids), Record.objects.filter(id__in=ids)
    mark_records_withdrawn(change, records, cause=[erasure.id])
    records.filter(erased_at=None).update(erased_at=change.now)
    stop_work_on(change, ids)
    close_proposals(change, list(proposals.filter(decided_at=None)), "It is being erased.")
    _cancel_runs(change, ids)

    keys = dict(proposals.values_list("id", "record_key"))
    for each in ids:
        change.log("erasure.requested", each, record_id=keys.get(each, each), related=[erasure.id])
    fingerprints = set(proposals.values_list("fingerprint", flat=True))
    former = FormerWording.objects.filter(proposal__in=keys)
    fingerprints |= set(former.values_list("fingerprint", flat=True))
    # A claim that a surviving record makes must still be renewable.
    standing = Proposal.objects.filter(fingerprint__in=fingerprints, revision__isnull=False)
    fingerprints -= set(standing.exclude(id__in=keys).values_list("fingerprint", flat=True))
    bar_claims(change, fingerprints)


def bar_claims(change: Change, fingerprints: Iterable[str]) -> None:
    ErasedFingerprint.objects.bulk_create(
        (ErasedFingerprint(scope=change.scope, fingerprint=each) for each in fingerprints),
        ignore_conflicts=True,
    )


def _cancel_runs(change: Change, record_ids: Collection[str]) -> None:
    """Even a marked send is dropped: its answer would only be one more copy."""
    runs = Delivery.objects.filter(items__revision__record__in=record_ids, items__left_out=False)
    unfinished = list(
        Operation.objects.filter(scope=change.scope, state__in=UNFINISHED, delivery__in=runs)
    )
    finish(change, unfinished, Operation.State.CANCELLED)
    stopped = Delivery.objects.filter(id__in={each.delivery_id for each in unfinished})
    for delivery_id in stopped.filter(cancelled_at=None).values_list("id", flat=True):
        change.log("run.cancelled", delivery_id)
    stopped.filter(cancelled_at=None).update(cancelled_at=change.now)


@contextmanager
def erasure_change(operation: Operation, erasure: Erasure) -> Iterator[Change]:
    """Commits a piece of work together with the erasure's place in it."""
    with leased_change(operation) as change:
        yield change
        erasure.save()
        if operation.failures:
            operation.failures = 0
            operation.save(update_fields=["failures"])


def enrol_next(operation: Operation, erasure: Erasure) -> bool:
    """Tombstones the next chunk of a source or scope. False once nothing is left."""
    if erasure.kind not in (Erasure.Kind.SOURCE, Erasure.Kind.SCOPE):
        return False
    with erasure_change(operation, erasure) as change:
        cited = Q(source_revision__source=erasure.target_id) if erasure.kind == "source" else Q()
        rest = change.scope.proposals.filter(cited, id__gt=erasure.cursor).order_by("id")
        chunk = list(rest.only("record_key", "replaces", "scope")[:CHUNK])
        if chunk:
            signed = set(
                Revision.objects.filter(proposal__in=chunk).values_list("proposal", flat=True)
            )
            whole = [each for each in chunk if each.id in signed or not each.replaces_id]
            ids = {each.record_key for each in whole}
            ids |= {item_for(each) for each in chunk if each.record_key not in ids}
            known = erasure.items.filter(target_id__in=ids).values_list("target_id", flat=True)
            enrol(change, erasure, ids.difference(known))
            erasure.cursor = chunk[-1].id
    return bool(chunk)
