"""The journal against itself and its checkpoints. Nothing stored is trusted but the headers."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from django.db import connection

from reviewhub.formats.checkpoint import Checkpoint, InvalidCheckpoint, open_checkpoint
from reviewhub.formats.entry import detail_hash
from reviewhub.formats.merkle import Frontier, leaf_hash
from reviewhub.jobs.auditing.findings import Findings, Progress, as_bytes
from reviewhub.models import Entry, JournalHead
from reviewhub.models.journal import Mention, SignedCheckpoint
from reviewhub.queries.installation import keys
from reviewhub.queries.journal import read_lines
from reviewhub.queries.mentions import key_of, terms_of_detail, terms_of_header

# Details can be whole messages, so a batch is small.
_BATCH = 200
_ROWS = (
    'SELECT "index", header, nodes, detail, salt, time, actor_id, action, outcome, scope_id,'
    ' record_id, subject_id FROM reviewhub_entry WHERE "index" > %s ORDER BY "index" LIMIT %s'
)
_COPIES = ("actorId", "action", "outcome", "scopeId", "recordId", "subjectId")
_TRIGGERS = {
    "sqlite": (
        "SELECT name FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'reviewhub_entry'",
        {"journal_update", "journal_delete", "journal_replace"},
    ),
    "postgresql": (
        "SELECT tgname FROM pg_trigger WHERE tgrelid = 'reviewhub_entry'::regclass"
        " AND tgenabled IN ('O', 'A')",
        {"journal_update", "journal_delete"},
    ),
}
Checkpoints = dict[int, list[tuple[str, bytes]]]


def check_triggers(findings: Findings) -> None:
    query, needed = _TRIGGERS[connection.vendor]
    with connection.cursor() as cursor:
        cursor.execute(query)
        for name in sorted(needed - {name for (name,) in cursor.fetchall()}):
            findings.add(f"The trigger {name}, which guards the journal, is missing or disabled.")


def check_hashes(findings: Findings, supplied: Mapping[str, str], progress: Progress) -> None:
    head = JournalHead.objects.get()
    checkpoints = _checkpoints(findings, head.origin, supplied)
    frontier, expected, tree_holds = Frontier(), 0, True
    _compare(findings, checkpoints, frontier)
    for rows in _batches():
        mentions = _mentions(rows[0][0], rows[-1][0])
        for row in rows:
            index, header, stored_nodes = row[:3]
            if index != expected:
                findings.add(_gap(expected, index))
                tree_holds = False
            expected = index + 1
            leaf = leaf_hash(as_bytes(header))
            nodes = frontier.append(leaf)
            if nodes != stored_nodes:
                if leaf != as_bytes(stored_nodes)[:32]:
                    findings.add(f"Entry {index} was edited: its header does not match its hash.")
                # After one break every larger subtree differs too, which is no news.
                elif tree_holds:
                    findings.add(f"The tree's hashes at entry {index} do not match the entries.")
                tree_holds = False
            # An edited header names other things than were indexed, which is no news either.
            if problem := _entry_problem(row, leaf, mentions[index] if tree_holds else None):
                findings.add(f"Entry {index} {problem}.")
            if frontier.size in checkpoints:
                _compare(findings, checkpoints, frontier)
        progress(len(rows))
    findings.entries = frontier.size
    if head.size > expected:
        findings.add(f"The journal was truncated. {_gap(expected, head.size)}")
    elif tree_holds and (head.size, head.peaks) != (frontier.size, frontier.peaks):
        findings.add("The journal's head row does not match its entries.")
    for size, beyond in checkpoints.items():
        for name, _ in beyond:
            findings.add(
                f"The journal was truncated: {name} covers {size} entries, "
                f"and only {frontier.size} are left."
            )


def _batches() -> Iterator[list[Any]]:
    after = -(2**63)
    with connection.cursor() as cursor:
        while True:
            cursor.execute(_ROWS, [after, _BATCH])
            if not (rows := cursor.fetchall()):
                return
            yield rows
            after = rows[-1][0]


def _gap(first: int, following: int) -> str:
    if following < first:
        return f"Entry {following} lies before the start of the journal."
    if following == first + 1:
        return f"Entry {first} is missing."
    return f"Entries {first} to {following - 1} are missing."


def _mentions(first: int, last: int) -> dict[int, set[int]]:
    found = defaultdict(set)
    rows = Mention.objects.filter(entry__gte=first, entry__lte=last)
    for index, key in rows.values_list("entry", "key"):
        found[index].add(key)
    return found


def _entry_problem(row: tuple[Any, ...], leaf: bytes, indexed: set[int] | None) -> str | None:
    index, header, _, detail, salt, time = row[:6]
    try:
        fields = json.loads(header.decode())
        if fields["index"] != index:
            return f"is out of order: it was written as entry {int(fields['index'])}"
        if tuple(map(fields.get, _COPIES)) != row[6:] or (
            datetime.fromisoformat(fields["time"]) != time.replace(tzinfo=UTC)
        ):
            return "was edited: its columns do not match its header"
        if (detail, salt) != (None, None) and detail_hash(salt, detail) != fields["detailHash"]:
            return "was edited: its detail does not match its header"
        terms = terms_of_header(leaf, fields["detailHash"], fields["related"])
        terms |= terms_of_detail(json.loads(detail or b"{}"))
        if indexed is not None and not indexed.issuperset(map(key_of, terms)):
            return "has lost rows of the lookup index, so a search of the journal can miss it"
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return "was edited: it cannot be read"
    return None


def _checkpoints(findings: Findings, origin: str, supplied: Mapping[str, str]) -> Checkpoints:
    stored = SignedCheckpoint.objects.values_list("size", "note")
    notes = [(f"the stored checkpoint {size}", note) for size, note in stored]
    notes += [(f"the checkpoint in {name}", note) for name, note in supplied.items()]
    # How many entries of each earlier origin this journal still has, and which entry says so.
    earlier: dict[str, tuple[int, int]] = {}
    for line in read_lines(Entry.objects.filter(action="installation.restored")):
        detail = line.detail or {}
        notes.append(
            (f"the checkpoint that entry {line.index} cites", detail.get("checkpoint", ""))
        )
        earlier |= dict.fromkeys(detail.get("abandoned", ()), (0, line.index))
        earlier[detail.get("previous", "")] = (_size_of(notes[-1][1]), line.index)
    by_size: Checkpoints = defaultdict(list)
    public_keys = keys().public_keys
    for name, note in notes:
        try:
            checkpoint: Checkpoint = open_checkpoint(note, public_keys)
        except InvalidCheckpoint as problem:
            findings.add(f"Cannot trust {name}. {problem}")
            continue
        kept, restored_at = earlier.get(checkpoint.origin, (None, None))
        if kept is None and checkpoint.origin != origin:
            findings.add(f"The journal was replaced: {name} is of another log.")
        elif kept is not None and checkpoint.size > kept:
            # Whoever rewrites a journal can stage a restore, so this never passes.
            findings.add(
                f"The journal does not extend {name}: entries that it covers were lost in the "
                f"restore that entry {restored_at} records."
            )
        else:
            by_size[checkpoint.size].append((name, checkpoint.root))
    return dict(by_size)


def _size_of(note: str) -> int:
    try:
        return open_checkpoint(note, keys().public_keys).size
    except InvalidCheckpoint:
        return 0


def _compare(findings: Findings, checkpoints: Checkpoints, frontier: Frontier) -> None:
    for name, root in checkpoints.pop(frontier.size, []):
        findings.checkpoints += 1
        if root != frontier.root():
            findings.add(
                f"The journal was rewritten: its first {frontier.size} entries "
                f"are not those that {name} covers."
            )
