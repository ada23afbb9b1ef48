"""The gate's first two phases: check the database, then retrieve and freeze each record."""

from datetime import timedelta
from typing import TYPE_CHECKING

from django.utils import timezone

from reviewhub.actions.operations import Later, Stop
from reviewhub.actions.retrievals import gate_stop, gate_verdicts, record_retrievals
from reviewhub.actions.writes import Frozen
from reviewhub.jobs.connections import each
from reviewhub.jobs.readback import read_back
from reviewhub.models import Operation, Revision
from reviewhub.provider.errors import ProviderError
from reviewhub.queries.gate import Verdict
from reviewhub.queries.sources import consumers_of
from reviewhub.queries.standing import Standing

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider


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

    revisions = [verdict.revision for verdict in verdicts]
    results = {}
    for revision, result in zip(revisions, each(fetch, revisions), strict=True):
        if isinstance(result, ProviderError):
            raise result
        results[revision.id] = result
    return record_retrievals(operation, verdicts, results)
