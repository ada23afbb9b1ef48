"""The gate's first two phases: check the database, then retrieve and freeze each record."""

from datetime import timedelta
from typing import TYPE_CHECKING

from django.utils import timezone

from reviewhub.actions.operations import Later, Stop
from reviewhub.actions.retrievals import gate_stop, gate_verdicts, record_retrievals
from reviewhub.actions.writes import Frozen
from reviewhub.jobs.connections import each
from reviewhub.jobs.outcomes import after_error
from reviewhub.jobs.readback import read_back
from reviewhub.models import Operation, Receipt, Revision
from reviewhub.provider.errors import ProviderError
from reviewhub.queries.gate import Verdict
from reviewhub.queries.installation import files, snapshot_folder
from reviewhub.queries.sources import consumers_of
from reviewhub.queries.standing import Standing
from reviewhub.storage.files import StorageError

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider

# A and B share one retrieve. A send that comes later than this retrieves again.
RETRIEVAL_LIFETIME = timedelta(seconds=30)


def _will_be_stored(verdict: Verdict) -> bool:
    """Without a person's help. A run names any other record instead of waiting for it."""
    if verdict.reason != Standing.STORING:
        return False
    held_set_up = Operation.objects.filter(
        scope_id=verdict.revision.scope_id,
        kind=Operation.Kind.PROVISION,
        state=Operation.State.HELD,
    )
    return verdict.revision.record.store_id is not None or not held_set_up.exists()


def retrieve(provider: "Provider", operation: Operation) -> Later | Stop | None:
    scope = operation.scope
    if not scope.environment_id or not all(each.agent_id for each in consumers_of(scope.id)):
        return Later("Waiting for the scope's agents to be set up.", timedelta(seconds=0.5))
    verdicts = gate_verdicts(operation, scope, timezone.now())
    if any(_will_be_stored(verdict) for verdict in verdicts):
        return Later("Waiting for a record to be stored.", timedelta(seconds=0.5))
    if stop := gate_stop(verdicts):
        return stop

    def fetch(revision: Revision) -> Frozen | Stop:
        store = revision.record.store
        assert store is not None  # noqa: S101 - a confirmed revision has been placed
        return read_back(provider, revision, store.provider_id, revision.record.memory_id)

    # A repeat fetches only what is missing. A send also fetches again what has aged.
    earlier = Receipt.objects.filter(delivery=operation.delivery_id)
    if operation.send_id:
        earlier = earlier.filter(retrieved_at__gt=timezone.now() - RETRIEVAL_LIFETIME)
    retrieved = set(earlier.values_list("revision", flat=True))
    revisions = [
        verdict.revision
        for verdict in verdicts
        if verdict.revision.id not in retrieved or not _is_frozen(verdict.revision)
    ]
    results, errors = {}, []
    for revision, result in zip(revisions, each(fetch, revisions), strict=True):
        if isinstance(result, ProviderError):
            errors.append(result)
        else:
            results[revision.id] = result
    stop = record_retrievals(operation, verdicts, results, complete=not errors)
    return stop or (after_error(errors[0]) if errors else None)


def _is_frozen(revision: Revision) -> bool:
    try:
        files().read(snapshot_folder(revision.scope_id), revision.sha256)
    except StorageError:
        return False
    return True
