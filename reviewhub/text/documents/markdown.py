"""What the readers share: their refusal, and the simple Markdown that they write."""

import re
from collections.abc import Iterable

MAX_TEXT = 25_000_000
MAX_DEPTH = 200

# Lines that would read as a heading, a rule, a fence or a comment.
_STRUCTURE = re.compile(r"^[ \t]*+(?=#{1,6}(?:\s|$)|```|~~~|<!--|[-=]++[ \t]*+$)", re.M)
_NUMBER = re.compile(r"\s*+[-−+]?[0-9][0-9,.\s]*+")
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")


class UnreadableSource(ValueError):
    """The bytes are not a readable source. The message is a sentence for the user."""


def literal(text: str) -> str:
    """Indent what only looks like structure. Unlike an escape, that leaves quotes findable."""
    return _STRUCTURE.sub("    ", text)


def one_line(text: str) -> str:
    return " ".join(text.split())


def superscript(text: str) -> str:
    """A power or a footnote's mark would otherwise join the number before it."""
    return text.translate(_RAISED) if _NUMBER.fullmatch(text) else text


def heading(level: int, title: str) -> str:
    return f"{'#' * min(level, 6)} {one_line(title)}" if title.strip() else ""


def bullet(marker: str, text: str) -> str:
    return f"{marker} " + text.replace("\n", "\n" + " " * (len(marker) + 1)) if text else ""


def table(rows: list[list[str]]) -> str:
    """The first row is the header. A lone row or column is layout, and comes out as text."""
    rows = [row for row in rows if any(row)]
    width = max(map(len, rows), default=0)
    if len(rows) < 2 or width < 2:
        return document(cell for row in rows for cell in row)
    cells = [[one_line(cell).replace("|", "\\|") for cell in row] for row in rows]
    cells.insert(1, ["---"] * width)
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def document(blocks: Iterable[str]) -> str:
    kept, length = [], 0
    for block in filter(None, blocks):
        kept.append(block)
        if (length := length + len(block)) > MAX_TEXT:
            raise UnreadableSource(f"The source holds over {MAX_TEXT:,} characters. Split it.")
    return "\n\n".join(kept)
