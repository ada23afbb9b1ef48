"""Passages that may support a claim. They are suggestions: a person chooses the evidence."""

from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from django.db.models import QuerySet
from rapidfuzz import fuzz, utils

from reviewhub.models import Chunk, Proposal, SourceRevision
from reviewhub.queries.sources import head_revisions
from reviewhub.text.locate import Span, closest, locate
from reviewhub.text.rules import split_rules

# The page's cost must not grow with the scope.
MAX_SOURCES, MAX_CHARS, MAX_LEADS = 25, 400_000, 3
_MARGIN = 500


@dataclass(frozen=True)
class Lead:
    revision: SourceRevision
    start: int
    end: int
    text: str
    likeness: float


def quotable(scope_id: str) -> QuerySet[SourceRevision]:
    live = head_revisions().filter(source__scope=scope_id, source__withdrawn_at=None)
    return live.select_related("source").order_by("-source_id")


def leads_for(proposal: Proposal, revisions: list[SourceRevision]) -> list[Lead]:
    """The closest passage of each revision, best first. The first revision is always read."""
    read: list[SourceRevision] = []
    room = MAX_CHARS
    for revision in revisions[:MAX_SOURCES]:
        if not read or revision.length <= room:
            read.append(revision)
            room -= revision.length
    texts = _texts([each.id for each in read])
    leads = []
    for revision in read:
        text = texts.get(revision.id, "")
        found = [_lead(revision, text, each) for each in (proposal.quote, proposal.claim) if each]
        leads += sorted(filter(None, found), key=lambda lead: -lead.likeness)[:1]
    return sorted(leads, key=lambda lead: -lead.likeness)[:MAX_LEADS]


def _lead(revision: SourceRevision, text: str, wanted: str) -> Lead | None:
    span = locate(text, wanted)
    if span is None and (like := closest(text, wanted)):
        span = _whole_passage(text, like)
    if span is None:
        return None
    passage = text[span.start : span.end]
    likeness = fuzz.ratio(passage, wanted, processor=utils.default_process)
    return Lead(revision, span.start, span.end, passage, likeness)


def _whole_passage(text: str, like: Span) -> Span:
    """The bullet or paragraph that holds most of a match, whose own edges are ragged."""
    base = text.rfind("\n", 0, max(like.start - _MARGIN, 0)) + 1
    base = max(base, like.start - 2 * _MARGIN)
    rules = split_rules(text[base : like.end + _MARGIN])
    spans = [Span(base + rule.start, base + rule.end) for rule in rules]

    def overlap(span: Span) -> int:
        return min(span.end, like.end) - max(span.start, like.start)

    best = max(spans, key=overlap, default=like)
    return best if overlap(best) > 0 and best.end - best.start <= _MARGIN else like


def _texts(revision_ids: list[str]) -> dict[str, str]:
    chunks = Chunk.objects.filter(revision__in=revision_ids).order_by("revision", "position")
    grouped = groupby(chunks.values_list("revision", "text"), key=itemgetter(0))
    return {revision_id: "".join(text for _, text in rows) for revision_id, rows in grouped}
