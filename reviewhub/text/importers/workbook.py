"""XLSX workbooks."""

import re
import zlib
from collections.abc import Iterator
from datetime import date
from functools import partial
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from reviewhub.text.importers.rows import Findings, Reader, UnreadableImport, listed, shown
from reviewhub.text.importers.tables import (
    HEADER_ROWS,
    NO_HEADER,
    Cells,
    header_score,
    table_entries,
)

MAX_UNPACKED_BYTES = 400_000_000
MAX_CELLS = 10_000_000

_FILLED_CELL = re.compile(rb"""\sr=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>]{0,200}+(?<!/)>""")
_DAMAGED = "The file is not an XLSX workbook, or is damaged. Save it again as XLSX or CSV."


def workbook_reader(path: Path, findings: Findings) -> Reader:
    """Reads the first visible sheet that has a claim column."""
    try:
        _check_size(path)
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            for about in book.sheets_metadata:
                if (about.typ, about.visible) != (
                    SheetTypeEnum.WorkSheet,
                    SheetVisibleEnum.Visible,
                ):
                    continue
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                header = max(islice(_rows(sheet), HEADER_ROWS), key=header_score, default=None)
                if header and header_score(header):
                    break
            else:
                raise UnreadableImport(NO_HEADER)
            if others := [name for name in book.sheet_names if name != sheet.name]:
                findings.note(f"Only the sheet {shown(sheet.name)} is read, not {listed(others)}.")
    except (BadZipFile, CalamineError, EOFError, RuntimeError, zlib.error):
        raise UnreadableImport(_DAMAGED) from None
    return lambda: table_entries(header, _rows(sheet), findings)


def _check_size(path: Path) -> None:
    """calamine holds the whole rectangle around a sheet's cells, however few they are."""
    with ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise UnreadableImport(_DAMAGED)
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise UnreadableImport(
                f"The workbook unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB. "
                "Save the sheet as CSV, or split it."
            )
        for part in archive.infolist():
            width, height, tail = 0, 0, b""
            with archive.open(part) as stream:
                for chunk in iter(partial(stream.read, 1 << 20), b""):
                    if cells := _FILLED_CELL.findall(tail + chunk):
                        width = max(width, *map(_column_number, {cell[0] for cell in cells}))
                        height = max(height, *(int(cell[1]) for cell in cells))
                    tail = chunk[-256:]
            if width * height > MAX_CELLS:
                raise UnreadableImport(
                    f"A sheet spans {height:,} rows and {width:,} columns; the limit is "
                    f"{MAX_CELLS:,} cells. Delete the stray cells, or save the sheet as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((code - 64) * 26**place for place, code in enumerate(reversed(letters.upper())))


def _rows(sheet: CalamineSheet) -> Iterator[Cells]:
    if not sheet.height:
        return
    for number, row in enumerate(sheet.iter_rows(preserve_errors=True), 1):
        errors = tuple(at for at, cell in enumerate(row) if isinstance(cell, CellError))
        yield Cells(number, [_text(cell) for cell in row], errors=errors)


def _text(cell: object) -> str:
    match cell:
        case str():
            return cell.replace("\r\n", "\n")
        case bool():
            return str(cell).upper()
        case float():
            return f"{cell:.15g}"
        case date():
            return cell.isoformat()
        case CellError():
            return cell.value
        case _:
            return str(cell)
