"""Turns a file into proposals, a chunk at a time. The command and the worker both use this."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

from django.db import connection
from django.db.models import Q

from reviewhub.actions.bulk import refresh_statistics
from reviewhub.actions.change import CHUNK, scope_change
from reviewhub.actions.drafting import Draft, Drafter
from reviewhub.actions.evidence import unsourced
from reviewhub.actions.import_rows import save_rows
from reviewhub.actions.indexing import prepare
from reviewhub.jobs.rule_files import RuleFile
from reviewhub.models import Entry, Proposal, Scope, SourceRevision
from reviewhub.models.journal import Mention
from reviewhub.models.search import ClaimKey, SearchEntry
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import Actor
from reviewhub.queries.batches import batched
from reviewhub.queries.imports import Claimed, Earlier, Outcome, Problem, Result, judge
from reviewhub.queries.installation import keys
from reviewhub.queries.neighbours import key_secret
from reviewhub.queries.refusals import Refusal
from reviewhub.queries.sources import head_revisions
from reviewhub.text.importers.dates import DateOrder
from reviewhub.text.importers.read import BadRow, Row, read_file

# SQLite has one writer and no queue: a waiting one gets in only if it looks while the lock is free.
_FREE_PER_HELD = 0.5
_MANY_ROWS = 2_000

Note = Callable[[Sequence[Outcome]], None]


class Importer:
    """Making one reads the whole file once, and raises any refusal of it."""

    def __init__(
        self,
        actor: Actor,
        scope_id: str,
        path: Path,
        name: str,
        *,
        date_order: DateOrder = "",
        person: str = "",
    ) -> None:
        scope, _ = find(actor, Scope.objects.all(), scope_id, Right.PROPOSE)
        if scope.withdrawn_at:
            raise Refusal("This scope has been withdrawn.")
        self.actor, self.scope_id = actor, scope_id
        self.reading = read_file(path, name, date_order=date_order, person=person)
        self.notes = list(self.reading.notes)
        self._secret = keys().secret("fingerprint")
        self._drafter = lru_cache(maxsize=8)(Drafter)
        self._rule_file = None
        if self.reading.is_rule_file:
            rules = [self._drafted(row, None, saving=False) for row in self.reading.rows]
            self._rule_file = RuleFile(actor, scope_id, path.read_bytes(), name, rules)
            self.notes += self._rule_file.notes()

    def preview(self) -> Iterator[list[Outcome]]:
        """What `run` would do."""
        if self._rule_file:
            yield from batched(self._rule_file.planned, CHUNK)
            return
        earlier: Earlier = {}
        for rows in batched(self.reading.rows, CHUNK):
            yield judge(self.actor, self.scope_id, self._prepared(rows, saving=False), earlier)

    def run(self, note: Note = lambda _: None, *, skip: int = 0) -> Iterator[list[Outcome]]:
        """Calls `note` inside the transaction of each chunk, and yields the chunk after it."""
        if self._rule_file:
            for outcomes in batched(self._rule_file.store()[skip:], CHUNK):
                with scope_change(self.actor, self.scope_id, Right.PROPOSE):
                    note(outcomes)
                yield outcomes
            return
        free_until, secret = 0.0, key_secret()
        for rows in batched(islice(self.reading.rows, skip, None), CHUNK):
            prepared = self._prepared(rows, saving=True)
            for each in prepared:
                if isinstance(each, Claimed) and each.result != Result.PROPOSED:
                    prepare(each.proposal, secret=secret)
            if connection.vendor == "sqlite":
                time.sleep(max(free_until - time.monotonic(), 0))
            with scope_change(self.actor, self.scope_id, Right.PROPOSE) as change:
                locked = time.monotonic()
                outcomes = save_rows(change, prepared)
                note(outcomes)
            free_until = time.monotonic() + (time.monotonic() - locked) * _FREE_PER_HELD
            yield outcomes
        if self.reading.total >= _MANY_ROWS:
            refresh_statistics(Proposal, ClaimKey, SearchEntry, Entry, Mention)

    def _prepared(self, rows: Sequence[Row | BadRow], *, saving: bool) -> list[Outcome]:
        names = [row.source if isinstance(row, Row) else "" for row in rows]
        heads = self._heads(set(names) - {""})
        # Source by source, so that each is read at most once for the chunk.
        order = sorted(range(len(rows)), key=names.__getitem__)
        drafted = {at: self._drafted(rows[at], heads.get(names[at]), saving=saving) for at in order}
        return [drafted[at] for at in range(len(rows))]

    def _heads(self, names: set[str]) -> dict[str, SourceRevision]:
        named = Q(source__in=names) | Q(source__title__in=names)
        live = head_revisions().filter(source__scope=self.scope_id, source__withdrawn_at=None)
        heads = list(live.filter(named).select_related("source")) if names else []
        return {x.source.title: x for x in heads} | {x.source_id: x for x in heads}

    def _drafted(self, row: Row | BadRow, head: SourceRevision | None, *, saving: bool) -> Outcome:
        if isinstance(row, BadRow):
            return Problem(Result.BAD, row)
        draft = Draft(row.claim, row.kind, row.quote, valid_from=row.valid_from)
        result = Result.UNKNOWN_SOURCE if row.source and not head else Result.UNSOURCED
        try:
            if head and row.quote:
                drafter, result = self._drafter(head), Result.UNLOCATED
                if span := drafter.locator.find(row.quote):
                    quote = drafter.text[span.start : span.end]
                    found = Draft(
                        row.claim, row.kind, quote, near=span.start, valid_from=row.valid_from
                    )
                    fill = drafter.fill if saving else drafter.check
                    return Claimed(Result.PROPOSED, row, fill(Proposal(), found))
            return Claimed(result, row, unsourced(self.scope_id, draft, self._secret))
        except Refusal as refusal:
            return Problem(Result.BAD, row.spoilt_by(str(refusal)))
