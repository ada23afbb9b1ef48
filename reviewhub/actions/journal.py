"""Appends to the journal, as the last step of an action's transaction."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.utils import timezone

from reviewhub.actions.storable import for_journal
from reviewhub.formats.entry import Header, seal_detail
from reviewhub.formats.merkle import Frontier, leaf_hash
from reviewhub.models import Entry, JournalHead
from reviewhub.queries.actors import Actor


class Event(NamedTuple):
    action: str
    outcome: str
    scope_id: str
    record_id: str
    subject_id: str
    related: tuple[str, ...]
    detail: dict[str, Any]


def append(actor: Actor, events: Sequence[Event]) -> None:
    if not events:
        return
    details = [seal_detail(for_journal(event.detail)) for event in events]
    head = JournalHead.objects.select_for_update().get()
    frontier = Frontier(head.size, head.peaks)
    now = timezone.now()
    entries = []
    for event, detail in zip(events, details, strict=True):
        columns: dict[str, Any] = {
            "index": frontier.size,
            "time": now,
            "actor_id": actor.id,
            "action": event.action,
            "outcome": event.outcome,
            "scope_id": event.scope_id,
            "record_id": event.record_id,
            "subject_id": event.subject_id,
        }
        header = Header(
            actor_type=actor.type, related=event.related, detail_hash=detail.hash, **columns
        ).encode()
        nodes = frontier.append(leaf_hash(header))
        entries.append(
            Entry(header=header, nodes=nodes, detail=detail.data, salt=detail.salt, **columns)
        )
    Entry.objects.bulk_create(entries)
    JournalHead.objects.update(size=frontier.size, peaks=frontier.peaks)
