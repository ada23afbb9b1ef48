"""Adding a source and its revisions."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import astuple
from datetime import datetime

from reviewhub.actions.change import scope_change
from reviewhub.actions.inputs import check_text
from reviewhub.models import Chunk, Source, SourceRevision
from reviewhub.models.sources import CHUNK_CHARS
from reviewhub.queries.access import Right
from reviewhub.queries.actors import Actor
from reviewhub.queries.installation import files, source_folder
from reviewhub.queries.refusals import Refusal
from reviewhub.storage.files import Damaged
from reviewhub.text.extract import UnreadableSource, extract_text
from reviewhub.text.outline import Heading, headings, trail


def add_source(
    actor: Actor, *, scope_id: str, title: str, data: bytes, effective_at: datetime | None = None
) -> SourceRevision:
    check_text(title, field="title", limit=200)
    try:
        text = extract_text(data)
    except UnreadableSource as problem:
        raise Refusal(str(problem), field="file") from None
    chunks = list(_chunks(text))
    with scope_change(actor, scope_id, Right.PROPOSE) as change:
        if change.scope.withdrawn_at:
            raise Refusal("This scope has been withdrawn.")
        if change.scope.sources.filter(title=title).exists():
            raise Refusal("This scope already has a source with that title.", field="title")
        source = Source.objects.create(scope=change.scope, title=title, head_number=1)
        try:
            sha256 = files().freeze(source_folder(source.id), data)
        except Damaged:
            raise Refusal("The file could not be stored intact. Try again.", field="file") from None
        revision = SourceRevision.objects.create(
            source=source,
            number=source.head_number,
            sha256=sha256,
            size=len(data),
            length=len(text),
            effective_at=(effective_at or change.now).replace(microsecond=0),
            added_by=actor.id,
            added_at=change.now,
        )
        for chunk in chunks:
            chunk.revision = revision
        Chunk.objects.bulk_create(chunks, batch_size=200)
        change.log(
            "source.revised",
            source.id,
            related=[revision.id],
            title=title,
            number=revision.number,
            sha256=sha256,
        )
    return revision


def _chunks(text: str) -> Iterator[Chunk]:
    outline = headings(text)
    starts = [heading.start for heading in outline]
    in_force: list[Heading] = []
    for position, start in enumerate(range(0, len(text), CHUNK_CHARS)):
        end = start + CHUNK_CHARS
        known = [*in_force, *outline[bisect_left(starts, start) : bisect_left(starts, end)]]
        yield Chunk(position=position, text=text[start:end], headings=[astuple(h) for h in known])
        in_force = trail(known, end)
