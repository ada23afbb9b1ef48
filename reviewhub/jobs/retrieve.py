"""The gate's first two phases: check the database, then retrieve and freeze each record."""

from datetime import timedelta
from typing import TYPE_CHECKING

from django.utils import timezone

from reviewhub.actions.leftovers import clear_up_after
from reviewhub.actions.operations import Later, Stop
from reviewhub.actions.retrievals import delivery_of, gate_stop, gate_verdicts, record_retrievals
from reviewhub.actions.writes import Frozen
from reviewhub.formats.message import Supplied
from reviewhub.jobs.connections import each
from reviewhub.jobs.outcomes import after_error
from reviewhub.jobs.readback import read_back
from reviewhub.models import Delivery, Hold, Operation, Receipt, Revision, Send
from reviewhub.provider.errors import ProviderError
from reviewhub.queries.deliveries import revisions_in
from reviewhub.queries.gate import Verdict
from reviewhub.queries.holds import set_up_hold
from reviewhub.queries.installation import files, snapshot_folder
from reviewhub.queries.sources import run_agents_of
from reviewhub.queries.standing import Standing

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider

# A and B share one retrieve. A send that comes later than this retrieves again.
RETRIEVAL_LIFETIME = timedelta(seconds=30)


def _will_be_stored(verdict: Verdict) -> bool:
    """Without a person's help. A run names any other record instead of waiting for it."""
    if verdict.reason != Standing.STORING:
        return False
    revision = verdict.revision
    return revision.record.store_id is not None or not set_up_hold(revision.scope_id)


def retrieve(provider: "Provider", operation: Operation) -> Later | Stop | None:
    scope, delivery = operation.scope, delivery_of(operation)
    can_wait = delivery.kind != Delivery.Kind.PULL
    if can_wait and not (scope.environment_id and all(a.agent_id for a in run_agents_of(scope.id))):
        if held := set_up_hold(scope.id):
            sentence = "The scope's set-up is on hold. Clear that hold, then try again here."
            return Stop(Hold.Reason(held.reason), sentence)
        return Later("Waiting for the scope's agents to be set up.", timedelta(seconds=0.5))
    verdicts = gate_verdicts(delivery, operation.send, scope, timezone.now())
    if can_wait and any(_will_be_stored(verdict) for verdict in verdicts):
        return Later("Waiting for a record to be stored.", timedelta(seconds=0.5))
    if stop := gate_stop(verdicts):
        return stop

    def fetch(revision: Revision) -> Frozen | Stop:
        store = revision.record.store
        assert store is not None  # noqa: S101 - a confirmed revision has been placed
        return read_back(provider, revision, store.provider_id, revision.record.memory_id)

    # A repeat fetches only what is missing. A send or a joint also fetches what has aged.
    earlier = Receipt.objects.filter(delivery=operation.delivery_id)
    if operation.send_id or delivery.joint_id:
        earlier = earlier.filter(retrieved_at__gt=timezone.now() - RETRIEVAL_LIFETIME)
    retrieved = set(earlier.values_list("revision", flat=True))
    wanted = [verdict.revision for verdict in verdicts]
    hashes = (one.sha256 for one in wanted if one.id in retrieved)
    frozen = files().intact(snapshot_folder(scope.id), hashes)
    revisions = [one for one in wanted if one.id not in retrieved or one.sha256 not in frozen]
    try:
        fetched = each(fetch, revisions)
    finally:
        clear_up_after(scope.id, dict.fromkeys(revision.record_id for revision in revisions))
    results, errors = {}, []
    for revision, result in zip(revisions, fetched, strict=True):
        if isinstance(result, ProviderError):
            errors.append(result)
        else:
            results[revision.id] = result
    stop = record_retrievals(operation, verdicts, results, complete=not errors)
    return stop or (after_error(errors[0]) if errors else None)


def from_snapshots(send: Send) -> list[Supplied] | None:
    """The send's records, read and hashed again. None if any lacks a fresh, intact snapshot."""
    fresh = Receipt.objects.filter(
        delivery_id=send.delivery_id, retrieved_at__gt=timezone.now() - RETRIEVAL_LIFETIME
    )
    receipts = {receipt.revision_id: receipt for receipt in fresh.order_by("id")}
    members = revisions_in(send.delivery_id).order_by("id")
    hashes = (receipt.snapshot_sha256 for receipt in receipts.values())
    snapshots = files().intact(snapshot_folder(send.scope_id), hashes)
    supplied = []
    for revision_id, record_id, source_id in members.values_list(
        "id", "record", "source_revision__source"
    ):
        receipt = receipts.get(revision_id)
        if receipt is None or receipt.snapshot_sha256 not in snapshots:
            return None
        content = snapshots[receipt.snapshot_sha256]
        supplied.append(Supplied(record_id, source_id, receipt.approval_id, content))
    return supplied
