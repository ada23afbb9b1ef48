"""A document's headings, and which of them enclose a position."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from reviewhub.text.blocks import Block, scan
from reviewhub.text.prose import plain

MAX_TITLE = 200


@dataclass(frozen=True, slots=True)
class Heading:
    """`start` is the start of the heading's first line."""

    start: int
    level: int
    title: str


def headings(text: str) -> list[Heading]:
    return [read_heading(text, block) for block in scan(text) if block.kind == "heading"]


def read_heading(text: str, block: Block) -> Heading:
    raw = text[block.start : min(block.end, block.start + 4 * MAX_TITLE)]
    unclosed = raw.rstrip("#")
    title = plain(raw if unclosed[-1:].strip() else unclosed)
    if len(title) > MAX_TITLE:
        title = title[: MAX_TITLE - 1] + "…"
    return Heading(text.rfind("\n", 0, block.start) + 1, block.level, title)


def trail(headings: Sequence[Heading], offset: int) -> list[Heading]:
    """The headings that enclose `offset`, outermost first. A heading encloses its own line."""
    found: list[Heading] = []
    for index in reversed(range(bisect_right(headings, offset, key=lambda item: item.start))):
        if not found or headings[index].level < found[0].level:
            found.insert(0, headings[index])
            if found[0].level == 1:
                break
    return found
