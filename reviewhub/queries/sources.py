"""A source's text, read by the slice, and the permissions that cover it."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import F, Q, QuerySet

from reviewhub.models import Chunk, Consumer, Permission, SourceRevision
from reviewhub.models.sources import CHUNK_CHARS
from reviewhub.queries.compiled import compiled
from reviewhub.text.outline import Heading, trail


def head_revisions() -> QuerySet[SourceRevision]:
    return SourceRevision.objects.filter(number=F("source__head_number"))


def stages() -> QuerySet[SourceRevision]:
    return SourceRevision.objects.filter(number=None, discarded_at=None)


def full_text(revision_id: str) -> str:
    chunks = Chunk.objects.filter(revision_id=revision_id).order_by("position")
    return "".join(chunks.values_list("text", flat=True))


def _positions(start: int, end: int) -> range:
    return range(max(start, 0) // CHUNK_CHARS, max(start, end - 1, 0) // CHUNK_CHARS + 1)


@compiled
def _chunks(wanted: tuple[tuple[str, set[int]], ...]) -> QuerySet[Chunk, Any]:
    where = Q(pk__in=[])
    for revision_id, positions in wanted:
        where |= Q(revision_id=revision_id, position__in=positions)
    return Chunk.objects.filter(where).values_list("revision", "position", "text", "headings")


class Slices:
    """The parts of source revisions around some (revision ID, start, end) spans, in one query."""

    def __init__(self, spans: Iterable[tuple[str, int, int]]) -> None:
        wanted: dict[str, set[int]] = defaultdict(set)
        for revision_id, start, end in spans:
            wanted[revision_id].update(_positions(start, end))
        rows = _chunks(tuple(wanted.items()))
        self._chunks = {(row[0], row[1]): (row[2], row[3]) for row in rows}

    def text(self, revision_id: str, start: int, end: int) -> str:
        positions = _positions(start, end)
        joined = "".join(self._chunks.get((revision_id, at), ("", []))[0] for at in positions)
        base = positions.start * CHUNK_CHARS
        return joined[max(start, 0) - base : end - base]

    def headings(self, revision_id: str, offset: int) -> list[str]:
        _, stored = self._chunks.get((revision_id, offset // CHUNK_CHARS), ("", []))
        return [heading.title for heading in trail([Heading(*each) for each in stored], offset)]


@dataclass(frozen=True)
class Excerpt:
    """A quote as the source has it, under its headings and with the lines around it."""

    headings: list[str]
    before: str
    quote: str
    after: str


def excerpt(slices: Slices, revision_id: str, start: int, end: int, margin: int) -> Excerpt:
    before = slices.text(revision_id, start - margin, start)
    after = slices.text(revision_id, end, end + margin)
    if start > margin:
        before = "…" + before[before.find("\n") :] if "\n" in before else "…" + before
    if margin and len(after) == margin:
        after = after[: after.rfind("\n") + 1] + "…" if "\n" in after else after + "…"
    return Excerpt(
        slices.headings(revision_id, start), before, slices.text(revision_id, start, end), after
    )


def live_permissions(scope_id: str, source_ids: Collection[str]) -> list[Permission]:
    """Those that cover any of the sources, newest first."""
    found = _unrevoked(scope_id, source_ids)
    return sorted(found, key=lambda permission: permission.id, reverse=True)


@compiled
def _unrevoked(scope_id: str, source_ids: Collection[str]) -> QuerySet[Permission]:
    covering = Q(source=None) | Q(source_id__in=source_ids)
    return Permission.objects.filter(covering, scope_id=scope_id, revoked_at=None)


def covering(permissions: Iterable[Permission], source_id: str) -> list[Permission]:
    return [each for each in permissions if each.source_id in (None, source_id)]


def consumers_of(scope_id: str) -> list[Consumer]:
    return list(Consumer.objects.filter(scope_id=scope_id, removed_at=None).order_by("slot", "id"))


def agents_of(scope_id: str) -> list[Consumer]:
    return [each for each in consumers_of(scope_id) if each.slot != Consumer.Slot.PULL]


def run_agents_of(scope_id: str) -> list[Consumer]:
    return [each for each in consumers_of(scope_id) if each.slot in Consumer.RUN_SLOTS]
