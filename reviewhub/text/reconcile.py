"""What became of each cited passage in a source's next revision."""

from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from rapidfuzz.distance import Indel

from reviewhub.text.locate import Span, closest, locate
from reviewhub.text.passages import passages
from reviewhub.text.prose import words
from reviewhub.text.rules import Rule, rules_of

State = Literal["unchanged", "changed", "gone"]

# The share of words that an edited passage must keep, by where its successor stands.
_KEPT_IN_PLACE, _KEPT_IN_SECTION, _KEPT_ELSEWHERE = 0.2, 0.5, 0.7
_NEIGHBOURS = 4
_COMPARED_LENGTH = 2_000


@dataclass(frozen=True, slots=True)
class Fate:
    """`span` and `headings` are in the new text; a gone passage keeps its old headings."""

    state: State
    span: Span | None
    headings: tuple[str, ...]
    old_rule: Rule | None
    new_rule: Rule | None


@dataclass(frozen=True, slots=True)
class Reconciliation:
    fates: dict[str, Fate]
    new_rules: list[Rule]


class _Revision:
    """A text and its passages, which the rest of this module refers to by index."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.passages = list(passages(text))
        self.rules = rules_of(self.passages)
        self.quotes = [text[item.start : item.end] for item in self.passages]

    def identity(self, index: int) -> Hashable:
        return self.passages[index].context.digest, self.quotes[index]

    def headings(self, index: int) -> tuple[str, ...]:
        return self.passages[index].context.headings

    def touching(self, span: Span) -> range:
        """The passages that a span overlaps; for a span between two, both of them."""
        first = bisect_right(self.passages, span.start, key=lambda item: item.end)
        stop = bisect_left(self.passages, span.end, key=lambda item: item.start)
        if first < stop:
            return range(first, stop)
        return range(max(0, first - 1), min(first + 1, len(self.passages)))


def reconcile(old_text: str, new_text: str, cited: Mapping[str, Span]) -> Reconciliation:
    old, new = _Revision(old_text), _Revision(new_text)
    successors = _successors(old, new)
    fates = {key: _fate(old, new, successors, span) for key, span in cited.items()}
    known = {old.identity(index) for index in range(len(old.passages))}
    taken = {successors.get(index) for span in set(cited.values()) for index in old.touching(span)}
    new_rules = [
        rule
        for index, rule in enumerate(new.rules)
        if rule and index not in taken and new.identity(index) not in known
    ]
    return Reconciliation(fates, new_rules)


def _fate(old: _Revision, new: _Revision, successors: dict[int, int], span: Span) -> Fate:
    quote, touched = old.text[span.start : span.end], old.touching(span)
    if not touched:
        state: State = "unchanged" if old.text == new.text else "gone"
        return Fate(state, span if state == "unchanged" else None, (), None, None)
    first = old.passages[touched[0]]
    old_rule = old.rules[touched[0]] if span == Span(first.start, first.end) else None
    heirs = [successors[index] for index in touched if index in successors]
    if not heirs:
        return Fate("gone", None, first.context.headings, old_rule, None)
    new_rule = new.rules[heirs[0]] if old_rule else None
    start = span.start + new.passages[heirs[0]].start - first.start
    intact = [old.identity(index) for index in touched] == [new.identity(heir) for heir in heirs]
    if intact and start >= 0 and new.text.startswith(quote, start):
        found = Span(start, start + len(quote))
        return Fate("unchanged", found, new.headings(heirs[0]), old_rule, new_rule)
    found = Span(new.passages[min(heirs)].start, new.passages[max(heirs)].end)
    if span.start > first.start or span.end < old.passages[touched[-1]].end:
        passage = new.text[found.start : found.end]
        if part := locate(passage, quote, near=span.start - first.start) or closest(passage, quote):
            found = Span(found.start + part.start, found.start + part.end)
    return Fate("changed", found, new.headings(new.touching(found)[0]), old_rule, new_rule)


def _successors(old: _Revision, new: _Revision) -> dict[int, int]:
    """Pair old passages with new ones, surest pairs first."""
    pairs: dict[int, int] = {}
    _pair_equal(old, new, pairs, _Revision.identity)
    # Where a repeated passage lost a copy, the copy that remains still says the same.
    survivors = {old.identity(index): heir for index, heir in pairs.items()}
    for index in range(len(old.passages)):
        if index not in pairs and old.identity(index) in survivors:
            pairs[index] = survivors[old.identity(index)]
    _pair_equal(old, new, pairs, lambda side, at: (side.headings(at), side.quotes[at]))
    _pair_equal(old, new, pairs, lambda side, at: (side.headings(at)[-1:], side.quotes[at]))
    _pair_equal(old, new, pairs, lambda side, at: side.quotes[at])
    taken = set(pairs.values())
    for *_, index, heir in sorted(_similar(old, new, pairs)):
        if index not in pairs and heir not in taken:
            pairs[index] = heir
            taken.add(heir)
    return pairs


def _unpaired(revision: _Revision, paired: set[int]) -> list[int]:
    return [index for index in range(len(revision.passages)) if index not in paired]


def _pair_equal(
    old: _Revision, new: _Revision, pairs: dict[int, int], key: Callable[[_Revision, int], Hashable]
) -> None:
    waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for index in _unpaired(new, set(pairs.values())):
        waiting[key(new, index)].append(index)
    for index in _unpaired(old, set(pairs)):
        if heirs := waiting.get(key(old, index)):
            pairs[index] = heirs.popleft()


def _similar(
    old: _Revision, new: _Revision, pairs: dict[int, int]
) -> Iterator[tuple[float, float, int, int, int]]:
    """Plausible edits as (*rank, old, new), among neighbours and users of the same rare words."""
    free = _unpaired(new, set(pairs.values()))
    wording = {index: words(new.quotes[index][:_COMPARED_LENGTH]) for index in free}
    users = defaultdict(list)
    for index in free:
        for word in set(wording[index]):
            users[word].append(index)
    shift = 0
    for index, quote in enumerate(old.quotes):
        if index in pairs:
            shift = pairs[index] - index
            continue
        ours, expected = words(quote[:_COMPARED_LENGTH]), index + shift
        place = bisect_left(free, expected)
        candidates = set(free[max(0, place - _NEIGHBOURS) : place + _NEIGHBOURS])
        for sharing in sorted(
            (users[word] for word in sorted(set(ours)) if word in users), key=len
        )[:3]:
            place = bisect_left(sharing, expected)
            candidates.update(sharing[max(0, place - _NEIGHBOURS) : place + _NEIGHBOURS])
        for heir in candidates:
            if bool(old.rules[index]) != bool(new.rules[heir]):
                continue
            score = Indel.normalized_similarity(ours, wording[heir])
            needed = _KEPT_ELSEWHERE
            if old.headings(index) == new.headings(heir):
                last = (index + 1, heir + 1) == (len(old.quotes), len(new.quotes))
                in_place = heir == expected and (last or pairs.get(index + 1) == heir + 1)
                needed = _KEPT_IN_PLACE if in_place else _KEPT_IN_SECTION
                if in_place and _spelled_alike(quote, new.quotes[heir]):
                    score = max(score, needed)
            elif heir == expected:
                needed = _KEPT_IN_SECTION
            if score >= needed:
                yield -score, needed, abs(heir - expected), index, heir


def _spelled_alike(old: str, new: str) -> bool:
    return Indel.normalized_similarity(old[:_COMPARED_LENGTH], new[:_COMPARED_LENGTH]) >= 0.6
