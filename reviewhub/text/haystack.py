"""Exact search for many needles in one long text, without reading all of it for each."""

from array import array
from collections.abc import Iterator
from functools import cached_property

# The text is indexed in blocks of this size. A needle twice as long covers one wherever it lies.
_BLOCK = 16
# Below these, `str.find` is quicker than making and using the index.
_LONG_TEXT, _MANY_SEARCHES = 100_000, 100
_COMMON = 32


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
        last, earlier = self._chains
        found = []
        # Wherever the needle lies, a block of the text begins at one of these places in it.
        for shift in range(_BLOCK):
            for inside in range(shift, len(needle) - _BLOCK + 1, _BLOCK):
                block, tries = last[hash(needle[inside : inside + _BLOCK]) % len(last)], _COMMON
                while block >= 0 and tries:
                    start = block * _BLOCK - inside
                    if start >= 0 and self.text.startswith(needle, start):
                        found.append(start)
                    block, tries = earlier[block], tries - 1
                if block < 0:
                    break
            else:
                # The needle is too short, or all its blocks are common.
                return find_all(self.text, needle)
        return iter(sorted(set(found)))

    @cached_property
    def _chains(self) -> tuple["array[int]", "array[int]"]:
        """The last block with each hash, and the one before each. Far smaller than a dict."""
        last, earlier = array("i", [-1]) * (len(self.text) // 4), array("i")
        for block, at in enumerate(range(0, len(self.text), _BLOCK)):
            slot = hash(self.text[at : at + _BLOCK]) % len(last)
            earlier.append(last[slot])
            last[slot] = block
        return last, earlier
