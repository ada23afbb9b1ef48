"""XLSX workbooks."""

import zlib
from collections.abc import Iterator, Sequence
from datetime import date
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
from reviewhub.text.importers.workbook_size import check_size

_DAMAGED = "The file is not an XLSX workbook, or is damaged. Save it again as XLSX or CSV."


def workbook_reader(path: Path, findings: Findings) -> Reader:
    """Reads the first visible sheet that has a claim column."""
    try:
        with ZipFile(path) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                raise UnreadableImport(_DAMAGED)
            check_size(archive)
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            for about in book.sheets_metadata:
                if (about.typ, about.visible) != (
                    SheetTypeEnum.WorkSheet,
                    SheetVisibleEnum.Visible,
                ):
                    continue
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                header = max(islice(_rows(sheet), HEADER_ROWS), key=header_score, default=None)
                if header and any(header_score(header)):
                    break
            else:
                raise UnreadableImport(NO_HEADER)
            if others := [name for name in book.sheet_names if name != sheet.name]:
                findings.note(f"Only the sheet {shown(sheet.name)} is read, not {listed(others)}.")
    except (BadZipFile, CalamineError, EOFError, RuntimeError, zlib.error):
        raise UnreadableImport(_DAMAGED) from None
    return lambda: table_entries(header, _rows(sheet), findings)


def _rows(sheet: CalamineSheet) -> Iterator[Cells]:
    if not sheet.height:
        return
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for number, row in enumerate(rows, 1):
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
