"""Adding a source, and revising, staging and confirming it."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import astuple, dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.indexing import Passage, index_head, source_passages
from reviewhub.actions.inputs import check_text
from reviewhub.actions.operations import add_operation
from reviewhub.formats.digests import sha256_hex
from reviewhub.models import Chunk, Operation, Source, SourceRevision
from reviewhub.models.sources import CHUNK_CHARS
from reviewhub.queries.access import Right, access_of, find
from reviewhub.queries.actors import Actor, Command
from reviewhub.queries.installation import files, source_folder
from reviewhub.queries.refusals import NotVisible, Refusal, Stale
from reviewhub.queries.sources import head_revisions, stages
from reviewhub.storage.files import Damaged
from reviewhub.text.extract import Extracted, UnreadableSource, extract
from reviewhub.text.outline import Heading, trail

MAX_STAGES = 20
SHORTEST_HEARTBEAT, LONGEST_HEARTBEAT = timedelta(minutes=1), timedelta(days=366)


@dataclass(frozen=True)
class Upload:
    data: bytes
    name: str = ""
    effective_at: datetime | None = None
    _passages: dict[str, list[Passage]] = field(default_factory=dict, init=False, compare=False)

    @cached_property
    def sha256(self) -> str:
        return sha256_hex(self.data)

    @cached_property
    def extracted(self) -> Extracted:
        try:
            return extract(self.data, self.name)
        except UnreadableSource as problem:
            raise Refusal(str(problem), field="file") from None

    def passages(self, title: str) -> list[Passage]:
        if title not in self._passages:
            self._passages[title] = source_passages(title, self.extracted.text)
        return self._passages[title]


@dataclass(frozen=True)
class Pushed:
    outcome: Literal["added", "revised", "confirmed", "staged", "unchanged"]
    revision: SourceRevision


def add_source(
    actor: Actor,
    *,
    scope_id: str,
    title: str,
    data: bytes,
    effective_at: datetime | None = None,
    name: str = "",
) -> SourceRevision:
    check_text(title, field="title", limit=200)
    upload = Upload(data, name or title, effective_at)
    _read_ahead(actor, scope_id, title, upload)
    with scope_change(actor, scope_id, Right.PUSH) as change:
        if change.scope.sources.filter(title=title).exists():
            raise Refusal(
                "This scope already has a source with that title. Open it to add a revision.",
                field="title",
            )
        return add_source_in(change, title, upload)


def revise_source(actor: Actor, *, source_id: str, upload: Upload, stage: bool = False) -> Pushed:
    source, _ = find(actor, Source.objects.all(), source_id, Right.PUSH)
    _read_ahead(actor, source.scope_id, source.title, upload)
    with scope_change(actor, source.scope_id, Right.PUSH) as change:
        return _revise(change, _live_source(change, source_id), upload, stage)


def push_source(
    actor: Actor,
    *,
    scope_id: str,
    title: str,
    upload: Upload,
    stage: bool = False,
    every: timedelta | None = None,
) -> Pushed:
    """Adds, revises or confirms the source with this title."""
    check_text(title, field="title", limit=200)
    if every is not None and stage:
        raise Refusal("A staged revision cannot set the heartbeat.", field="every")
    _read_ahead(actor, scope_id, title, upload)
    right = Right.PUSH if every is None or isinstance(actor, Command) else Right.OWN
    with scope_change(actor, scope_id, right) as change:
        if every is not None:
            _check_interval(every)
        if source := change.scope.sources.filter(title=title).first():
            pushed = _revise(change, _live_source(change, source.id), upload, stage)
        elif stage:
            raise Refusal("There is no source with that title yet. Push it without staging first.")
        else:
            pushed = Pushed("added", add_source_in(change, title, upload))
        if every is not None:
            _set_interval(change, pushed.revision.source, every)
    return pushed


def set_heartbeat(actor: Actor, *, source_id: str, every: timedelta | None) -> None:
    source, _ = find(actor, Source.objects.all(), source_id, Right.OWN)
    if every is not None:
        _check_interval(every)
    with scope_change(actor, source.scope_id, Right.OWN) as change:
        _set_interval(change, _live_source(change, source_id), every)


def discard_stage(actor: Actor, *, source_id: str, revision_id: str) -> None:
    source, _ = find(actor, Source.objects.all(), source_id, Right.OPERATE)
    with scope_change(actor, source.scope_id, Right.OPERATE) as change:
        revision = source.revisions.filter(id=revision_id).first()
        if revision is None:
            raise NotVisible
        if revision.number:
            raise Stale("This revision has already taken effect.")
        if revision.is_staged:
            _discard(change, revision)


def request_reconciliation(change: Change, revision: SourceRevision) -> None:
    revision.reconciling = True
    revision.save(update_fields=["reconciling"])
    plan = {"source": revision.source_id, "revision": revision.id}
    add_operation(change, Operation.Kind.RECONCILE, plan=plan)


def _read_ahead(actor: Actor, scope_id: str, title: str, upload: Upload) -> None:
    """Reading a document is slow, so it is done before the lock, and only for new bytes."""
    access_of(actor, scope_id).require(Right.PUSH)
    known = head_revisions().filter(source__scope=scope_id, source__title=title)
    if not known.filter(sha256=upload.sha256).exists():
        upload.passages(title)


def _live_source(change: Change, source_id: str) -> Source:
    source = Source.objects.get(id=source_id)
    if change.scope.withdrawn_at or source.withdrawn_at or source.erased_at:
        raise Refusal("This source has been withdrawn.")
    return source


def add_source_in(change: Change, title: str, upload: Upload) -> SourceRevision:
    if change.scope.withdrawn_at:
        raise Refusal("This scope has been withdrawn.")
    revision = _store(change, Source.objects.create(scope=change.scope, title=title), upload)
    _make_head(change, revision, upload)
    return revision


def _revise(change: Change, source: Source, upload: Upload, stage: bool) -> Pushed:
    head = source.revisions.get(number=source.head_number)
    if head.sha256 == upload.sha256:
        # A branch that matches says nothing about what is in effect, so it is no heartbeat.
        if stage:
            return Pushed("unchanged", head)
        _beat(change, source)
        change.log("source.confirmed", source.id, related=[head.id])
        return Pushed("confirmed", head)
    staged = list(stages().filter(source=source))
    same = next((each for each in staged if each.sha256 == upload.sha256), None)
    if stage and same:
        return Pushed("staged", same)
    if stage and len(staged) >= MAX_STAGES:
        raise Refusal(f"This source has {MAX_STAGES} staged revisions. Discard one first.")
    revision = same or _store(change, source, upload)
    revision.source = source
    if stage:
        _log(change, "source.staged", revision)
    else:
        _make_head(change, revision, upload)
        # They were reviewed as changes to a text that is no longer in effect.
        for stale in staged:
            if stale is not same:
                _discard(change, stale)
    request_reconciliation(change, revision)
    return Pushed("staged" if stage else "revised", revision)


def _store(change: Change, source: Source, upload: Upload) -> SourceRevision:
    extracted = upload.extracted
    try:
        files().freeze(source_folder(source.id), upload.data)
    except Damaged:
        raise Refusal("The file could not be stored intact. Try again.", field="file") from None
    revision = SourceRevision.objects.create(
        source=source,
        sha256=upload.sha256,
        media_type=extracted.media_type,
        size=len(upload.data),
        length=len(extracted.text),
        effective_at=(upload.effective_at or change.now).replace(microsecond=0),
        added_by=change.actor.id,
        added_at=change.now,
    )
    Chunk.objects.bulk_create(_chunks(revision, extracted), batch_size=200)
    return revision


def _chunks(revision: SourceRevision, extracted: Extracted) -> Iterator[Chunk]:
    text, outline = extracted.text, extracted.headings
    starts = [heading.start for heading in outline]
    in_force: list[Heading] = []
    for position, start in enumerate(range(0, len(text), CHUNK_CHARS)):
        end = start + CHUNK_CHARS
        known = [*in_force, *outline[bisect_left(starts, start) : bisect_left(starts, end)]]
        headings = [astuple(each) for each in known]
        yield Chunk(revision=revision, position=position, text=text[start:end], headings=headings)
        in_force = trail(known, end)


def _make_head(change: Change, revision: SourceRevision, upload: Upload) -> None:
    """The gate compares these two numbers, so this alone stops the source's records."""
    source = revision.source
    revision.number = source.head_number = source.head_number + 1
    revision.save(update_fields=["number"])
    source.save(update_fields=["head_number"])
    index_head(change, revision, upload.passages(source.title))
    _beat(change, source)
    _log(change, "source.revised", revision)


def _log(change: Change, action: str, revision: SourceRevision) -> None:
    change.log(
        action,
        revision.source_id,
        related=[revision.id],
        title=revision.source.title,
        number=revision.number,
        sha256=revision.sha256,
        media_type=revision.media_type,
    )


def _discard(change: Change, revision: SourceRevision) -> None:
    revision.discarded_at = change.now
    revision.save(update_fields=["discarded_at"])
    change.log("source.stage_discarded", revision.source_id, related=[revision.id])
    request_reconciliation(change, revision)


def _beat(change: Change, source: Source) -> None:
    """After a restore, a source may be due although it has no interval."""
    if source.heartbeat_due_at:
        every = source.heartbeat_every
        source.heartbeat_due_at = change.now + every if every else None
        source.save(update_fields=["heartbeat_due_at"])


def _check_interval(every: timedelta) -> None:
    if not SHORTEST_HEARTBEAT <= every <= LONGEST_HEARTBEAT:
        raise Refusal("The interval must be between one minute and 366 days.", field="every")


def _set_interval(change: Change, source: Source, every: timedelta | None) -> None:
    if every == source.heartbeat_every:
        return
    # Changing the interval confirms nothing: it still counts from the last push.
    last = change.now
    if source.heartbeat_due_at:
        last = source.heartbeat_due_at - (source.heartbeat_every or every or timedelta(0))
    source.heartbeat_every, source.heartbeat_due_at = every, last + every if every else None
    source.save(update_fields=["heartbeat_every", "heartbeat_due_at"])
    change.log(
        "source.heartbeat_set", source.id, seconds=int(every.total_seconds()) if every else 0
    )
