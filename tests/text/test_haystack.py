import random
import re

import pytest

from reviewhub.text.haystack import Haystack
from reviewhub.text.locate import Locator, Span


class Counted(str):
    scans = 0

    def find(self, *arguments):
        self.scans += 1
        return super().find(*arguments)


def lines(rng, opening):
    words = ["".join(rng.choices("abcdé語", k=5)) for _ in range(500)]
    distinct = [f"{opening}{' '.join(rng.choices(words, k=10))}\n" for _ in range(6_000)]
    return rng.choices(distinct, k=9_000)


@pytest.mark.parametrize("opening", ["", "The customer has told us more than once that ", "a" * 35])
def test_the_index_finds_every_start_that_a_scan_finds(opening):
    rng = random.Random(1)
    text = "".join(lines(rng, opening))
    haystack = Haystack(text)
    for _ in range(200):
        haystack.starts("not read")
    starts = [0, 1, len(text) - 40, *(rng.randrange(len(text)) for _ in range(30))]
    for start in starts:
        needle = text[start : start + rng.choice([15, 30, 31, 32, 47, 200])]
        scanned = [found.start() for found in re.finditer(f"(?={re.escape(needle)})", text)]
        assert list(haystack.starts(needle)) == scanned
        assert list(haystack.starts(needle + "!")) == []


def test_an_import_does_not_scan_a_long_source_for_every_row():
    rows = lines(random.Random(2), "Our rule is always that ")
    text = Counted("".join(rows))
    locator = Locator(text)
    for row in rows[:1_000]:
        start = text.index(row)
        assert locator.find(row.strip().replace(" ", "\n", 1)) == Span(start, start + len(row) - 1)
    assert text.scans < 200
