"""Appends to the journal, as the last step of an action's transaction."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.utils import timezone

from reviewhub.actions.bulk import insert_objects, insert_rows
from reviewhub.actions.storable import for_journal
from reviewhub.formats.entry import Header, seal_detail
from reviewhub.formats.merkle import Frontier, leaf_hash
from reviewhub.models import Entry, JournalHead
from reviewhub.models.journal import Mention
from reviewhub.queries.actors import Actor
from reviewhub.queries.mentions import key_of, terms_among, terms_of_detail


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
    plain = [for_journal(event.detail) for event in events]
    details = [(seal_detail(each), terms_of_detail(each)) for each in plain]
    head = JournalHead.objects.select_for_update().get()
    frontier = Frontier(head.size, head.peaks)
    now = timezone.now()
    entries = []
    mentions: list[tuple[int, int, bool]] = []
    for event, (detail, in_detail) in zip(events, details, strict=True):
        index = frontier.size
        columns: dict[str, Any] = {
            "index": index,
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
        leaf = leaf_hash(header)
        nodes = frontier.append(leaf)
        entries.append(
            Entry(header=header, nodes=nodes, detail=detail.data, salt=detail.salt, **columns)
        )
        in_header = {leaf.hex(), detail.hash, *terms_among(event.related)}
        mentions += [(key_of(term), index, term not in in_header) for term in in_header | in_detail]
        if event.action == "erasure.blanked":
            blanked = [int(each) for each in event.related]
            Mention.objects.filter(entry__in=blanked, in_detail=True).delete()
    insert_objects(Entry, entries)
    insert_rows(Mention, '"key", entry_id, in_detail', mentions)
    JournalHead.objects.update(size=frontier.size, peaks=frontier.peaks)
