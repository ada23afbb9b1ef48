"""CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from reviewhub.text.importers.rows import MAX_ROW_CHARS, Entry, Findings, UnreadableImport
from reviewhub.text.importers.tables import HEADER_ROWS, Cells, header_score, table_entries
from reviewhub.text.importers.textfile import TextFile, too_long

# A table of one column has no delimiter, so its commas and semicolons are text.
_NO_DELIMITER = "\x1f"
_SEP_LINE = re.compile(r'"?sep=([^"\n ])"?[,;\t]*$', re.I | re.M)

# The limit is the process's own, and the default would make one long cell fatal to its file.
csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARS))


@dataclass(frozen=True)
class Layout:
    header: Cells
    delimiter: str


def find_layout(head: str) -> Layout | None:
    """The line and delimiter that together name the most fields."""
    declared = _SEP_LINE.match(head)
    layouts = [
        Layout(Cells(number, next(csv.reader([line], delimiter=mark, skipinitialspace=True))), mark)
        for number, line in enumerate(islice(head.split("\n"), HEADER_ROWS), 1)
        for mark in (declared[1] if declared else f"{_NO_DELIMITER},;\t|")
    ]
    best = max(layouts, key=lambda layout: header_score(layout.header))
    return best if any(header_score(best.header)) else None


def delimited_entries(file: TextFile, layout: Layout, findings: Findings) -> Iterator[Entry]:
    rows = _rows(file.lines(), layout)
    return table_entries(layout.header, rows, findings, delimiter=layout.delimiter)


def _rows(lines: Iterator[str], layout: Layout) -> Iterator[Cells]:
    for number, line in enumerate(islice(lines, layout.header.line), 1):
        if not _SEP_LINE.match(line):
            yield Cells(number, line.split(layout.delimiter))
    start, taken = layout.header.line + 1, list[str]()

    def remembered() -> Iterable[str]:
        size = 0
        for line in lines:
            size = len(line) + (size if taken else 0)
            if size > MAX_ROW_CHARS:
                raise too_long(start)
            taken.append(line)
            yield line

    reader = csv.reader(
        remembered(), delimiter=layout.delimiter, skipinitialspace=True, strict=True
    )
    while True:
        try:
            yield Cells(start, next(reader))
        except StopIteration:
            return
        except csv.Error:
            yield _misquoted(start, taken, layout.delimiter)
        start += len(taken)
        taken.clear()


def _misquoted(start: int, lines: list[str], delimiter: str) -> Cells:
    fix = "Put double quotes around the whole cell, and double those inside it."
    if len(lines) > 1:
        raise UnreadableImport(f"A quote that opens on line {start:,} is not closed. {fix}")
    if delimiter in ("\t", _NO_DELIMITER):
        # Such files are often written with no quoting at all.
        return Cells(start, lines[0].split(delimiter))
    return Cells(start, lines[:], f"A double quote is out of place. {fix}")
