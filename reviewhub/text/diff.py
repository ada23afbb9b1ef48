"""Word and line differences between two texts."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal

from rapidfuzz.distance import Indel, Levenshtein, Postfix, Prefix

from reviewhub.text.prose import WORD_CHARACTER

_TOKEN = re.compile(rf"{WORD_CHARACTER}++|[ \t]++|.", re.S)
_SENTENCE = re.compile(r"[^.。\n]*+[.。\n]*+")
_LINE = re.compile(r".*\n")
# An exact alignment costs the product of the two lengths, or the length times the edits.
_MAX_EXACT = 25_000_000
_MAX_EDITS = 500
# Longer texts are compared by sentence, as a list of their words would take gigabytes.
_MAX_BY_WORD = 1_000_000

# (start in old, start in new, length) of a stretch that both have.
_Shared = tuple[int, int, int]


@dataclass(frozen=True, slots=True)
class Piece:
    op: Literal["same", "removed", "added"]
    text: str


@dataclass(frozen=True, slots=True)
class Hunk:
    """`skipped_lines` are folded before it; `line` is its first line in the new text, from 1."""

    skipped_lines: int
    line: int
    pieces: list[Piece]


def word_diff(old: str, new: str) -> list[Piece]:
    """Same and removed pieces rejoin to `old`; same and added pieces to `new`."""
    token = _TOKEN if max(len(old), len(new)) <= _MAX_BY_WORD else _SENTENCE
    before, after = token.findall(old), token.findall(new)
    pieces, removed, added = [], list[str](), list[str]()
    for gone, come, same in _steps(before, after):
        removed += gone
        added += come
        shared = "".join(same)
        # A lone space between two changes would shred one rewritten phrase into many.
        if shared == " " and removed and added:
            removed.append(shared)
            added.append(shared)
            continue
        pieces += _replacement("".join(removed), "".join(added), shared)
        removed, added = [], []
    return _merge(pieces + _replacement("".join(removed), "".join(added), ""))


def source_diff(old: str, new: str, *, context: int = 2) -> list[Hunk]:
    """The changed lines, with `context` lines on each side. No change gives no hunks."""
    hunks: list[Hunk] = []
    unchanged: Sequence[str] = []
    line = 1
    for gone, come, same in _steps(_lines(old), _lines(new)):
        if gone or come:
            if not hunks or len(unchanged) > 2 * context:
                if hunks:
                    hunks[-1].pieces.append(Piece("same", "".join(unchanged[:context])))
                    unchanged = unchanged[context:]
                skipped = max(0, len(unchanged) - context)
                unchanged = unchanged[skipped:]
                hunks.append(Hunk(skipped, line - len(unchanged), []))
            hunks[-1].pieces.append(Piece("same", "".join(unchanged)))
            hunks[-1].pieces.extend(word_diff("".join(gone), "".join(come)))
            unchanged = []
        unchanged = [*unchanged, *same]
        line += len(come) + len(same)
    if hunks:
        hunks[-1].pieces.append(Piece("same", "".join(unchanged[:context])))
    return [Hunk(hunk.skipped_lines, hunk.line, _merge(hunk.pieces)) for hunk in hunks]


def _lines(text: str) -> list[str]:
    return _LINE.findall(text.removesuffix("\n") + "\n") if text else []


def _replacement(removed: str, added: str, then: str) -> list[Piece]:
    if removed.endswith(" ") and added.endswith(" "):
        removed, added, then = removed[:-1], added[:-1], " " + then
    return [Piece("removed", removed), Piece("added", added), Piece("same", then)]


def _merge(pieces: Iterable[Piece]) -> list[Piece]:
    runs = groupby((piece for piece in pieces if piece.text), key=lambda piece: piece.op)
    return [Piece(op, "".join(piece.text for piece in run)) for op, run in runs]


def _steps(old: list[str], new: list[str]) -> Iterator[tuple[list[str], list[str], list[str]]]:
    """Walk both lists as (removed, added, then shared) items."""
    numbers: dict[str, int] = {}
    left, right = ([numbers.setdefault(item, len(numbers)) for item in side] for side in (old, new))
    gone: list[str] = []
    come: list[str] = []
    same: list[str] = []
    old_at = new_at = 0
    for old_start, new_start, length in [*_align(left, right), (len(old), len(new), 0)]:
        if not length and (old_start, new_start) != (len(old), len(new)):
            continue
        if (old_start, new_start) != (old_at, new_at):
            yield gone, come, same
            gone, come, same = old[old_at:old_start], new[new_at:new_start], []
        old_at, new_at = old_start + length, new_start + length
        same += old[old_start:old_at]
    yield gone, come, same


def _align(old: list[int], new: list[int], *, anchor: bool = True) -> Iterator[_Shared]:
    head = Prefix.similarity(old, new)
    tail = Postfix.similarity(old[head:], new[head:])
    yield 0, 0, head
    middle = _align_middle(old[head : len(old) - tail], new[head : len(new) - tail], anchor)
    yield from ((head + left, head + right, length) for left, right, length in middle)
    yield len(old) - tail, len(new) - tail, tail


def _align_middle(old: list[int], new: list[int], anchor: bool) -> Iterator[_Shared]:
    """Exact where that is affordable. A stretch too costly to align shows as replaced."""
    if len(old) * len(new) <= _MAX_EXACT:
        edits = Indel.editops(old, new)
    elif anchor and (anchors := _anchors(old, new)):
        for (left, right), ends in pairwise([(-1, -1), *anchors, (len(old), len(new))]):
            if left + 1 < ends[0] and right + 1 < ends[1]:
                between = _align(old[left + 1 : ends[0]], new[right + 1 : ends[1]], anchor=False)
                yield from ((left + 1 + a, right + 1 + b, length) for a, b, length in between)
            yield *ends, int(ends[0] < len(old))
        return
    elif Levenshtein.distance(old, new, score_cutoff=_MAX_EDITS) <= _MAX_EDITS:
        edits = Levenshtein.editops(old, new, score_hint=_MAX_EDITS)
    else:
        return
    yield from ((block.a, block.b, block.size) for block in edits.as_matching_blocks())


def _anchors(old: list[int], new: list[int]) -> list[tuple[int, int]]:
    """The longest ordered run of items that each side has exactly once (patience sorting)."""
    in_old, in_new = Counter(old), Counter(new)
    places = {item: at for at, item in enumerate(new) if in_new[item] == 1 == in_old[item]}
    pairs = [(at, places[item]) for at, item in enumerate(old) if item in places]
    tops: list[int] = []
    piles = []
    for _, place in pairs:
        pile = bisect_left(tops, place)
        tops[pile : pile + 1] = [place]
        piles.append(pile)
    run: list[tuple[int, int]] = []
    for pair, pile in zip(reversed(pairs), reversed(piles), strict=True):
        if pile == len(tops) - len(run) - 1:
            run.append(pair)
    return run[::-1]
