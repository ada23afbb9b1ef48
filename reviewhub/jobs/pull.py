"""A pull: the gate's three phases, inside the caller's request."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from reviewhub.actions.leases import end_attempt
from reviewhub.actions.operations import Later, LeaseLost, Stop
from reviewhub.actions.pulls import PullRefused, PullUnavailable, begin_pull, mark_pull, refuse_pull
from reviewhub.actions.retrievals import delivery_of
from reviewhub.actions.sends import send_of
from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.message import Supplied
from reviewhub.jobs.connections import provider_for
from reviewhub.jobs.outcomes import after_error
from reviewhub.jobs.retrieve import from_snapshots, retrieve
from reviewhub.models import Hold, JournalHead, Operation, Scope
from reviewhub.provider.errors import ProviderError
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import Token
from reviewhub.queries.deliveries import revisions_in
from reviewhub.queries.gate import PULL_ISOLATION, refused_in
from reviewhub.queries.lifecycle import expiry_of
from reviewhub.queries.selections import Selection


@dataclass(frozen=True)
class PulledRecord:
    record_id: str
    revision_id: str
    source_id: str
    approval_id: str
    sha256: str
    content: bytes
    # When it expires or its source's heartbeat is due. A copy is good for no longer.
    valid_until: datetime


@dataclass(frozen=True)
class Pulled:
    # Empty if nothing was delivered.
    delivery_id: str
    records: list[PulledRecord]
    # The records of `send_without` that were refused.
    left_out: list[str]
    local: bool
    # Where to read the feed from, to learn of everything that happens to these records.
    cursor: int
    isolation: str = PULL_ISOLATION


def pull(token: Token, *, selection: Selection, send_without: Collection[str] = ()) -> Pulled:
    scope, _ = find(
        token, Scope.objects.select_related("workspace"), selection.scope_id, Right.PULL
    )
    local, cursor = scope.workspace.is_local, JournalHead.objects.get().size - 1
    asked = sorted(set(selection.record_ids))
    operation = begin_pull(token, selection, send_without)
    if operation is None:
        return Pulled("", [], asked, local, cursor)
    delivery, lease = delivery_of(operation), operation.lease
    try:
        outcome = _through_gate(operation)
        while not isinstance(outcome, list) and not refuse_pull(operation, outcome):
            outcome = _through_gate(operation)
    except LeaseLost:
        raise PullUnavailable("The pull was called off while it ran. Try again.") from None
    finally:
        end_attempt([operation], lease)
    items = delivery.items.values_list("revision__record", flat=True)
    match outcome:
        case Later():
            raise PullUnavailable(f"Nothing was delivered. {outcome.note}")
        case Stop(reason=Hold.Reason.PROVIDER_REFUSED):
            raise PullUnavailable(f"Nothing was delivered. {outcome.sentence}")
        case Stop():
            refused = refused_in(outcome.found)
            if refused and {each.record_id for each in refused} <= set(send_without):
                return Pulled("", [], asked or list(items), local, cursor)
            raise PullRefused(outcome.sentence, refused, delivery.id)
    records = _described(operation, outcome)
    left_out = set(asked or items) - {each.record_id for each in records}
    return Pulled(delivery.id, records, sorted(left_out), local, cursor)


def _through_gate(operation: Operation) -> list[Supplied] | Later | Stop:
    send = send_of(operation)
    try:
        if outcome := retrieve(provider_for(operation.scope.workspace), operation):
            return outcome
    except ProviderError as error:
        return after_error(error)
    supplied = from_snapshots(send)
    if supplied is None:
        return Later("A snapshot could not be read.")
    return mark_pull(operation, send, supplied) or supplied


def _described(operation: Operation, supplied: list[Supplied]) -> list[PulledRecord]:
    rows = revisions_in(delivery_of(operation).id).select_related("source_revision__source")
    revisions = {each.record_id: each for each in rows.defer("content")}
    records = []
    for each in supplied:
        if (revision := revisions.get(each.record_id)) is None:
            raise PullUnavailable("A record was erased while the pull ran. Try again.")
        expiry = expiry_of(revision, operation.scope)
        until = min(expiry, revision.source_revision.source.heartbeat_due_at or expiry)
        ids = (each.record_id, revision.id, each.source_id, each.approval_id)
        records.append(PulledRecord(*ids, sha256_hex(each.content), each.content, until))
    return records
