"""Exact search for many needles in one long text, without reading all of it for each."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

# The text is indexed in blocks of this size. A needle twice as long covers one wherever it lies.
_BLOCK = 16
# Below these, `str.find` is quicker than making and using the index.
_LONG_TEXT, _MANY_SEARCHES = 500_000, 200
_COMMON = 32
_LOW = 2**32 - 1


def find_all(text: str, needle: str, start: int = 0) -> Iterator[int]:
    while (start := text.find(needle, start)) >= 0:
        yield start
        start += 1


class Haystack:
    def __init__(self, text: str) -> None:
        self.text = text
        self._searches = 0

    def starts(self, needle: str) -> Iterator[int]:
        """Every start of the needle, in order."""
        self._searches += 1
        if len(self.text) < _LONG_TEXT or self._searches < _MANY_SEARCHES:
            return find_all(self.text, needle)
        candidates = []
        for shift in range(_BLOCK):
            if (some := self._candidates(needle, shift)) is None:
                return find_all(self.text, needle)
            candidates += some
        return (at for at in sorted(candidates) if at >= 0 and self.text.startswith(needle, at))

    def _candidates(self, needle: str, shift: int) -> list[int] | None:
        """The starts at which a block would begin `shift` characters in. None for too many."""
        for inside in range(shift, len(needle) - _BLOCK + 1, _BLOCK):
            key = _key(needle[inside : inside + _BLOCK])
            first = bisect_left(self._blocks, key)
            last = bisect_left(self._blocks, key + _LOW, first)
            if last - first < _COMMON:
                return [(each & _LOW) - inside for each in self._blocks[first:last]]
        return None

    @cached_property
    def _blocks(self) -> "array[int]":
        """Each is a block's key plus its place."""
        text, places = self.text, range(0, len(self.text), _BLOCK)
        return array("Q", sorted(_key(text[at : at + _BLOCK]) + at for at in places))


def _key(block: str) -> int:
    return (hash(block) & _LOW) << 32
