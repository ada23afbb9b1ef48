"""Appends to the journal, as the last step of an action's transaction."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from reviewhub.actions.bulk import insert_objects, insert_rows
from reviewhub.actions.removal_log import is_logged, note_removals, what_is_kept
from reviewhub.actions.storable import for_journal
from reviewhub.formats.entry import Header, seal_detail
from reviewhub.formats.merkle import Frontier, leaf_hash
from reviewhub.formats.removals import Removal
from reviewhub.models import Entry, JournalHead, Scope
from reviewhub.models.journal import Mention
from reviewhub.queries.actors import Actor
from reviewhub.queries.compiled import compiled
from reviewhub.queries.mentions import key_of, terms_of_detail, terms_of_header
from reviewhub.queries.refusals import Stale

# Whatever leaves a scope is journaled before it does, so this is the one place to stop it all.
WAYS_OUT = frozenset({
    "run.requested", "work.requested", "pull.requested", "send.marked", "write.attempted",
    "bundle.exported", "journal.exported", "store.exported", "token.made", "memory.create",
    "memory.edit", "inbox.session_requested", "dream.requested",
})  # fmt: skip


class Event(NamedTuple):
    action: str
    outcome: str
    scope_id: str
    record_id: str
    subject_id: str
    related: tuple[str, ...]
    detail: dict[str, Any]


@compiled
def _lock_head() -> QuerySet[JournalHead]:
    return JournalHead.objects.select_for_update()


def append(actor: Actor, events: Sequence[Event]) -> None:
    if not events:
        return
    _refuse_if_frozen({each.scope_id for each in events if each.action in WAYS_OUT})
    plain = [for_journal(event.detail) for event in events]
    details = [(seal_detail(each), terms_of_detail(each)) for each in plain]
    [head] = _lock_head()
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
        in_header = terms_of_header(leaf, detail.hash, event.related)
        mentions += [(key_of(term), index, term not in in_header) for term in in_header | in_detail]
        if event.action == "erasure.blanked":
            blanked = [int(each) for each in event.related]
            Mention.objects.filter(entry__in=blanked, in_detail=True).delete()
    insert_objects(Entry, entries)
    insert_rows(Mention, '"key", entry_id, in_detail', mentions)
    JournalHead.objects.update(size=frontier.size, peaks=frontier.peaks)
    if removals := [_removal(actor, e, now) for e in events if is_logged(e.action, e.detail)]:
        note_removals(removals)


def _refuse_if_frozen(scope_ids: set[str]) -> None:
    if scope_ids and Scope.objects.filter(id__in=scope_ids, frozen_at__isnull=False).exists():
        raise Stale("This scope is frozen after a restore. An owner must reopen it first.")


def _removal(actor: Actor, event: Event, now: datetime) -> Removal:
    kept = what_is_kept(event.action, event.detail)
    return Removal(
        now, actor.id, event.action, event.scope_id, event.subject_id, event.related, kept
    )
