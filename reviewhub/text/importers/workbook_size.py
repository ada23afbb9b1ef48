"""Refusing a small workbook that would fill the memory.

calamine holds the whole rectangle around a sheet's cells, however few they are, and a copy of a
shared string for each cell that uses it.
"""

import re
from array import array
from functools import partial
from itertools import pairwise
from zipfile import ZipFile

from reviewhub.text.importers.rows import UnreadableImport

MAX_UNPACKED_BYTES = 400_000_000
MAX_CELLS = 10_000_000

_FILLED_CELL = re.compile(rb"""\sr=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>]{0,200}+(?<!/)>""")
_STRING_USE = re.compile(rb"""t=["']s["'][^<>]{0,200}+>\s*+<(?:\w+:)?v>(\d{1,9})<""")
_STRING_END = re.compile(rb"</(?:\w+:)?si>")
_STRINGS = "xl/sharedStrings.xml"


def check_size(archive: ZipFile) -> None:
    _check_unpacked(sum(part.file_size for part in archive.infolist()))
    sizes = _string_sizes(archive)
    for part in archive.infolist():
        width, height, copied, tail = 0, 0, 0, b""
        with archive.open(part) as stream:
            for chunk in iter(partial(stream.read, 1 << 20), b""):
                window, tail = tail + chunk, chunk[-256:]
                if cells := _FILLED_CELL.findall(window):
                    width = max(width, *map(_column_number, {cell[0] for cell in cells}))
                    height = max(height, *(int(cell[1]) for cell in cells))
                uses = map(int, _STRING_USE.findall(window))
                copied += sum(sizes[index] for index in uses if index < len(sizes))
        _check_unpacked(copied)
        if width * height > MAX_CELLS:
            raise UnreadableImport(
                f"A sheet spans {height:,} rows and {width:,} columns; the limit is "
                f"{MAX_CELLS:,} cells. Delete the stray cells, or save the sheet as CSV."
            )


def _check_unpacked(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise UnreadableImport(
            f"The workbook unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB. Split it."
        )


def _string_sizes(archive: ZipFile) -> "array[int]":
    strings = archive.read(_STRINGS) if _STRINGS in archive.namelist() else b""
    ends = array("L", [0])
    ends.extend(found.end() for found in _STRING_END.finditer(strings))
    return array("L", (end - start for start, end in pairwise(ends)))


def _column_number(letters: bytes) -> int:
    return sum((code - 64) * 26**place for place, code in enumerate(reversed(letters.upper())))
