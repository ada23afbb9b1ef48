"""Journal entries for copied rows. They are real leaves of the tree, so every proof holds."""

import json
import re
from collections.abc import Collection, Sequence

from django.db import connection, transaction
from django.utils import timezone

from benchmarks.filler import STAMP
from reviewhub.actions.bulk import insert_rows
from reviewhub.formats.merkle import Frontier, leaf_hash
from reviewhub.formats.times import format_instant
from reviewhub.models import Entry, JournalHead
from reviewhub.models.journal import Mention
from reviewhub.queries.batches import batched
from reviewhub.queries.mentions import key_of

_AT_ONCE = 20_000
_COLUMNS = (
    '"index", header, nodes, time, detail, salt, action, outcome, '
    "actor_id, scope_id, record_id, subject_id"
)
# Stands for the stamp, and occurs in no header.
_HOLE = "~" * STAMP


def append_copies(
    entries: Sequence[Entry], copies: Sequence[str], prefixes: Collection[str]
) -> None:
    """Each copy can be found by its columns and its leaf hash, but by nothing in its detail."""
    ids = re.compile(rf"\b({'|'.join(prefixes)})[0-9a-f]{{{STAMP}}}(?=[0-9a-f]{{{24 - STAMP}}})")
    patterns = []
    for entry in entries:
        header = ids.sub(rf"\1{_HOLE}", entry.header.decode())
        header = header.replace(f'"index":{entry.index}', '"index":%d')
        header = header.replace(json.loads(entry.header)["time"], "%s")
        named = " ".join((entry.actor_id, entry.scope_id, entry.record_id, entry.subject_id))
        same = (entry.detail, entry.salt, entry.action, entry.outcome)
        patterns.append((header, same, ids.sub(rf"\1{_HOLE}", named)))

    head = JournalHead.objects.get()
    frontier = Frontier(head.size, head.peaks)
    for some in batched(copies, max(_AT_ONCE // len(patterns), 1)):
        now = timezone.now()
        written, stored = format_instant(now), connection.ops.adapt_datetimefield_value(now)
        rows, mentions = [], []
        for stamp in some:
            for header, same, named in patterns:
                index = frontier.size
                data = (header.replace(_HOLE, stamp) % (index, written)).encode()
                leaf = leaf_hash(data)
                columns = named.replace(_HOLE, stamp).split(" ")
                rows.append((index, data, frontier.append(leaf), stored, *same, *columns))
                mentions.append((key_of(leaf.hex()), index, False))
        with transaction.atomic():
            insert_rows(Entry, _COLUMNS, rows)
            insert_rows(Mention, '"key", entry_id, in_detail', mentions)
    JournalHead.objects.update(size=frontier.size, peaks=frontier.peaks)
