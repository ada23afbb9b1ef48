"""Gives a session that only the provider knew of the rows of a delivery."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from reviewhub.actions.change import Change, scope_change, site_change
from reviewhub.actions.storable import for_database
from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.message import Supplied
from reviewhub.models import Consumer, Delivery, DeliveryItem, Revision, Send
from reviewhub.models.fields import ordered_id
from reviewhub.models.restores import FoundRecord, SessionSearch
from reviewhub.queries.actors import SYSTEM
from reviewhub.queries.restores import FOUND

PROBLEM = (
    "Found at the provider after a restore. Its message and answer were not kept, and it may hold "
    "a later revision of a record than the backup had."
)


@dataclass(frozen=True)
class FoundSession:
    id: str
    workspace_id: str
    agent_id: str
    agent_name: str
    created_at: datetime


def adopt_session(scope_id: str, session: FoundSession, records: Sequence[Supplied]) -> None:
    """`records` are this scope's part of its message. Safe to repeat."""
    with scope_change(SYSTEM, scope_id, None) as change:
        known = Send.objects.filter(session_id=session.id, marked_at__isnull=False)
        if scope_id in known.values_list("scope", flat=True):
            return
        delivery = Delivery.objects.create(
            id=ordered_id("wrk"),
            scope=change.scope,
            kind=Delivery.Kind.WORK,
            token_id=SYSTEM.id,
            requested_at=session.created_at,
        )
        revision_ids = _revisions(scope_id, records)
        DeliveryItem.objects.bulk_create(
            DeliveryItem(delivery=delivery, revision_id=each, routine=True) for each in revision_ids
        )
        send = Send.objects.create(
            scope=change.scope,
            delivery=delivery,
            consumer=_consumer(change, session),
            cap_cents=change.scope.session_cap_cents,
            created_at=change.now,
            session_id=session.id,
            marked_at=session.created_at,
            ended_at=change.now,
            stop_reason=FOUND,
            problem=PROBLEM,
        )
        record_ids = sorted({each.record_id for each in records})
        FoundRecord.objects.bulk_create(FoundRecord(send=send, record_id=e) for e in record_ids)
        related = [delivery.id, send.consumer_id, *record_ids]
        change.log("session.found", send.id, related=related, session=session.id)


def _revisions(scope_id: str, records: Sequence[Supplied]) -> list[str]:
    """Of each record the one that was sent, or if the backup lacks that, the latest that it has."""
    sent = {sha256_hex(each.content) for each in records}
    rows = Revision.objects.filter(record__in=[each.record_id for each in records])
    ranked = sorted(
        rows.filter(record__scope=scope_id).values_list("record", "id", "sha256", "number"),
        key=lambda row: (row[2] in sent, row[3]),
    )
    return list({row[0]: row[1] for row in ranked}.values())


def _consumer(change: Change, session: FoundSession) -> Consumer:
    """An agent that was added after the backup gets a row, but no right to anything."""
    known = change.scope.consumers.filter(agent_id=session.agent_id).order_by("id").last()
    return known or change.scope.consumers.create(
        slot=Consumer.Slot.WORK,
        name=for_database(session.agent_name[:256]),
        agent_id=session.agent_id,
        workspace_id=session.workspace_id,
        removed_at=change.now,
    )


def end_search(search: SessionSearch) -> None:
    with site_change(SYSTEM):
        SessionSearch.objects.filter(workspace=search.workspace_id).delete()
