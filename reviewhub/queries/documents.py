"""A source's text, cut into passages that each stand beside the claims that quote them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from reviewhub.models import SourceRevision
from reviewhub.queries.candidates import Candidate
from reviewhub.queries.sources import Slices

# Up to this much text is shown whole. Past it, what lies far from every quote is folded.
WHOLE_CHARS = 60_000
MARGIN_CHARS = 600
# A passage is widened to whole lines, unless they are longer than this.
LINE_CHARS = 200


@dataclass
class Passage:
    """Text without candidates lies between quotes. `runs` is the text, and whether it is quoted."""

    runs: list[tuple[str, bool]] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    # How many characters are left out here.
    folded: int = 0


@dataclass(frozen=True)
class Document:
    revision: SourceRevision
    passages: list[Passage]


def documents_of(candidates: Sequence[Candidate], *, in_parts: bool) -> list[Document]:
    groups: dict[SourceRevision, list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        groups[candidate.proposal.cited].append(candidate)
    whole = not in_parts and sum(each.length for each in groups) <= WHOLE_CHARS
    margin = WHOLE_CHARS if whole else MARGIN_CHARS
    reach = margin + LINE_CHARS
    slices = Slices(
        (revision.id, start - reach, end + reach)
        for revision, group in groups.items()
        for start, end in map(_span, group)
    )
    return [Document(each, _passages(each, groups[each], slices, margin)) for each in groups]


def _span(candidate: Candidate) -> tuple[int, int]:
    start = candidate.proposal.quote_start or 0
    return start, start + len(candidate.proposal.quote)


def _passages(
    revision: SourceRevision, candidates: list[Candidate], slices: Slices, margin: int
) -> list[Passage]:
    def text(start: int, end: int) -> str:
        return slices.text(revision.id, start, end)

    def between(start: int, end: int) -> list[Passage]:
        head = start + margin if start else 0
        tail = end - margin if end < revision.length else end
        if tail - head < margin:
            return plain(start, end)
        return [*plain(start, head), Passage(folded=tail - head), *plain(tail, end)]

    def plain(start: int, end: int) -> list[Passage]:
        shown = text(start, end).strip("\r\n")
        return [Passage([(shown, False)])] if shown.strip() else []

    blocks: list[tuple[int, int, list[Candidate]]] = []
    for candidate in sorted((c for c in candidates if not c.proposal.is_pointer), key=_span):
        start, end = _span(candidate)
        start -= len(text(start - LINE_CHARS, start).rpartition("\n")[2])
        end += len(text(end, end + LINE_CHARS).partition("\n")[0])
        if blocks and start < blocks[-1][1]:
            first, last, group = blocks.pop()
            blocks.append((first, max(end, last), [*group, candidate]))
        else:
            blocks.append((start, end, [candidate]))

    passages, shown_to = [], 0
    for start, end, group in blocks:
        passages += between(shown_to, start)
        runs, at = [], start
        for opens, closes in map(_span, group):
            if closes > at:
                runs += [(text(at, max(opens, at)), False), (text(max(opens, at), closes), True)]
                at = closes
        passages.append(Passage([*runs, (text(at, end), False)], group))
        shown_to = end
    passages += between(shown_to, revision.length)
    return passages + [Passage([], [each]) for each in candidates if each.proposal.is_pointer]
