"""Finding a quote in a source."""

import heapq
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice

from rapidfuzz.fuzz import partial_ratio_alignment

from reviewhub.text.haystack import Haystack, find_all
from reviewhub.text.prose import LIGATURES, UNSPACED, WORD_CHARACTER, words

_DASHES = "-‐‑‒–—―−"
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
_MARKS = "*_`"
# Characters that formatting may add, drop or swap. What remains of a text is its skeleton.
_SOFT = _SPACES + _DASHES + _MARKS + ">\u00ad"
_TO_SKELETON = str.maketrans("‘’‚‛“”„‟", "''''\"\"\"\"", _SOFT) | LIGATURES
_TO_PLAIN_GAP = str.maketrans(_DASHES, "-" * len(_DASHES), "`\u00ad")
_GAP = re.compile(f"([{re.escape(_SOFT)}]+)")
_HARD = re.compile(f"[^{re.escape(_SOFT)}]")
_QUOTED_LINE = re.compile(r"\n[ \t>]*")
_HYPHENATION = re.compile(r"[-‐\u00ad][ \t\r]*\n[\s>]*")
_EMPHASIS = re.compile(r"[*_]+")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_WORD_PAIR = re.compile(f"{WORD_CHARACTER}{{2}}")

_CHUNK = 1024
_MAX_COMPARED = 2_000_000
_NEEDLE = 300
_MIN_SIMILARITY = 55


@dataclass(frozen=True, slots=True)
class Span:
    start: int
    end: int


def locate(text: str, quote: str, *, near: int | None = None) -> Span | None:
    """Where the quote is, exactly or but for formatting. Never a merely similar passage."""
    return Locator(text).find(quote, near=near)


class Locator:
    """`locate` for many quotes of one text, whose skeleton is made at most once."""

    def __init__(self, text: str) -> None:
        self._haystack = Haystack(text)

    @cached_property
    def _skeleton(self) -> "_Skeleton":
        return _Skeleton(self._haystack.text)

    def find(self, quote: str, *, near: int | None = None) -> Span | None:
        if not quote.strip():
            return None
        text = self._haystack.text
        origin = min(max(near or 0, 0), len(text))
        for start in _occurrences(self._haystack, quote, origin):
            return Span(start, start + len(quote))
        needle = quote.translate(_TO_SKELETON)
        if not needle:
            return None
        skeleton = self._skeleton
        candidates = _occurrences(skeleton, needle, len(text[:origin].translate(_TO_SKELETON)))
        for start in islice(candidates, _MAX_COMPARED // (len(quote) + _CHUNK) + 1):
            span = Span(skeleton.offset(start), skeleton.offset(start + len(needle) - 1) + 1)
            if found := _confirm(text, span, quote):
                return found
        return None


def closest(text: str, quote: str) -> Span | None:
    """The most similar passage, in whole words: a suggestion, never evidence."""
    quote = quote.strip()
    if not quote:
        return None
    step = max(2000, 2 * len(quote))
    clues = heapq.nlargest(24, dict.fromkeys(words(quote)), key=len)
    clues += [quote[at : at + 16].casefold() for at in range(0, len(quote), len(quote) // 8 + 1)]

    def clues_in(start: int) -> int:
        return sum(map(text[start : start + 2 * step].casefold().__contains__, clues))

    # Alignment is quadratic, so it sees only the likeliest windows and the ends of a long quote.
    windows = heapq.nlargest(8, range(0, len(text), step), key=clues_in)
    aligned = (_align(text, quote[:_NEEDLE], start, start + 2 * step) for start in windows)
    score, start, end = max(aligned, key=lambda found: found[0], default=(0, 0, 0))
    if score < _MIN_SIMILARITY:
        return None
    if len(quote) > _NEEDLE:
        score, _, tail = _align(text, quote[-_NEEDLE:], start, start + step)
        end = tail if score >= _MIN_SIMILARITY else min(len(text), start + len(quote))
    passage = text[start:end]
    start, end = end - len(passage.lstrip()), start + len(passage.rstrip())
    first, last = max(0, start - _NEEDLE), end + _NEEDLE
    while start > first and _WORD_PAIR.match(text, start - 1):
        start -= 1
    while end < last and _WORD_PAIR.match(text, end - 1):
        end += 1
    return Span(start, end) if start < end else None


def _align(text: str, needle: str, start: int, end: int) -> tuple[float, int, int]:
    found = partial_ratio_alignment(needle, text[start:end])
    return (found.score, start + found.dest_start, start + found.dest_end) if found else (0, 0, 0)


def _occurrences(haystack: Haystack, needle: str, origin: int) -> Iterator[int]:
    """Every start of `needle`, nearest to `origin` first."""
    if not origin:
        return haystack.starts(needle)
    text = haystack.text
    # str.rfind is quadratic on repetitive text; str.find on the reversed text is not.
    before = text[: origin + len(needle) - 1][::-1]
    earlier = (len(before) - at - len(needle) for at in find_all(before, needle[::-1]))
    return heapq.merge(find_all(text, needle, origin), earlier, key=lambda at: abs(at - origin))


class _Skeleton(Haystack):
    def __init__(self, source: str) -> None:
        starts = range(0, len(source), _CHUNK)
        chunks = [source[at : at + _CHUNK].translate(_TO_SKELETON) for at in starts]
        super().__init__("".join(chunks))
        self.source = source
        self.chunk_starts = [0, *accumulate(map(len, chunks))]

    def offset(self, index: int) -> int:
        chunk = bisect_right(self.chunk_starts, index) - 1
        kept = _HARD.finditer(self.source, chunk * _CHUNK)
        letters = (found.start() for found in kept for _ in found[0].translate(LIGATURES))
        return next(islice(letters, index - self.chunk_starts[chunk], None))


def _confirm(text: str, span: Span, quote: str) -> Span | None:
    """Given equal skeletons, check that what lies between their characters means the same."""
    passage, core = text[span.start : span.end], quote.strip(_SOFT)
    if len(passage.translate(_TO_SKELETON)) != len(core.translate(_TO_SKELETON)):
        return None  # the quote begins or ends inside a ligature
    ours, theirs = _gaps(passage), _gaps(core)
    if any(not ours.get(at, {""}) & theirs.get(at, {""}) for at in ours.keys() | theirs.keys()):
        return None
    head = quote[: len(quote) - len(quote.lstrip(_SOFT))]
    tail = quote[len(head) + len(core) :]
    before = _reach(text[max(0, span.start - _CHUNK) : span.start][::-1], head[::-1], passage)
    after = _reach(text[span.end : span.end + _CHUNK], tail, passage)
    if before is None or after is None:
        return None
    return Span(span.start - before, span.end + after)


def _reach(outside: str, edge: str, passage: str) -> int | None:
    """How far the span extends over the quote's edge ("--" of "--force") and its own marks."""
    reach = 0
    for sign in edge.translate(_TO_PLAIN_GAP):
        if sign in "->":
            reach = len(outside) - len(outside[reach:].lstrip(_SPACES + _MARKS)) + 1
            if outside[reach - 1 : reach].translate(_TO_PLAIN_GAP) != sign:
                return None
    paired = "".join(mark for mark in _MARKS if mark in passage or mark in edge)
    return len(outside) - len(outside[reach:].lstrip(paired))


def _gaps(passage: str) -> dict[int, set[str]]:
    """The possible readings of each run of soft characters, by its place in the skeleton."""
    parts = _GAP.split(passage.translate(LIGATURES))
    gaps, place = {}, 0
    for left, gap, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        place += len(left)
        gaps[place] = _readings(left[-1], gap, right[0])
    return gaps


def _readings(left: str, gap: str, right: str) -> set[str]:
    if gap == " " and left.isascii():
        return {" "}
    if _HYPHENATION.fullmatch(gap):
        return {"-", "- ", ""} if left.isalpha() and right.isalpha() else {"-", "- "}
    whole = left + _QUOTED_LINE.sub(" ", gap) + right

    def drop_if_emphasis(run: re.Match[str]) -> str:
        sides = whole[run.start() - 1] + whole[run.end()]
        inside_word = _WORD_PAIR.match(sides)
        glob = run[0] == "*" and sides[0] in " /`" and sides[1] in "./`"
        return run[0] if inside_word or glob or sides.isspace() else ""

    bare = _EMPHASIS.sub(drop_if_emphasis, whole).translate(_TO_PLAIN_GAP)
    reading = re.sub(r"\s+", " ", bare)[1:-1]
    readings = {reading}
    if "—" in gap or "–" in gap:
        readings.add(reading.replace("-", "--"))
    if reading == " " and _UNSPACED.match(left) and _UNSPACED.match(right):
        readings.add("")
    return readings
