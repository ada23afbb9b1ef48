"""Bad rows as a CSV file to fix in a spreadsheet and import again."""

import csv
import io
import re

from reviewhub.text.importers.rows import BadRow

_MAIN = ("claim", "kind", "quote", "source", "validFrom")
_OTHER = ("status", "schemaVersion", "expiration_date", "original")
# Only a table with this column was written here, so only there is the guard undone.
GUARDED_BY = "importProblem"
# What a spreadsheet would take for a formula, number, date or truth value, under any apostrophes.
_NOT_TEXT = re.compile(
    r"'*+(?:[\t\r\n]|\s*+(?:[=+\-@＝＋－＠]|[\d.($][\d\s.,/:%e)+\-]*+\Z|(?:true|false)\Z))", re.I
)


def bad_row_line(row: BadRow) -> str:
    """To follow `BAD_ROWS_HEADER`, in UTF-8."""
    cells = [row.problem, *(row.fields.get(name, "") for name in (*_MAIN, *_OTHER))]
    return _line([str(row.line), *map(_guard, cells)])


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NOT_TEXT.match(cell) else cell


def _guard(cell: str) -> str:
    return f"'{cell}" if _NOT_TEXT.match(cell) else cell


def _line(cells: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(cells)
    # UTF-8 cannot hold a lone surrogate.
    return line.getvalue().encode(errors="backslashreplace").decode()


# The BOM makes Excel read the file as UTF-8.
BAD_ROWS_HEADER = "\ufeff" + _line(["line", GUARDED_BY, *_MAIN, *_OTHER])
