"""Rows of cells under a header, from a delimited file or a sheet."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from reviewhub.text.importers.bad_rows import GUARDED_BY, unguard
from reviewhub.text.importers.columns import (
    RepeatedField,
    bare,
    field_of,
    find_columns,
    note_unread,
)
from reviewhub.text.importers.rows import Entry, Findings, UnreadableImport

HEADER_ROWS = 50
NO_HEADER = (
    f"No column in the first {HEADER_ROWS} rows is named “claim”. Add a header row; "
    "its columns may be claim, kind, quote, source and validFrom."
)


@dataclass(slots=True)
class Cells:
    """`problem` concerns the whole row, and `errors` are the positions of failed formulas."""

    line: int
    values: list[str]
    problem: str = ""
    errors: tuple[int, ...] = ()


def header_score(row: Cells) -> tuple[int, bool]:
    """How many fields the row names (0 without the claim). "claim" beats a title "Claims"."""
    fields = set(map(field_of, row.values)) - {""}
    return (len(fields), "claim" in map(bare, row.values)) if "claim" in fields else (0, False)


def table_entries(
    header: Cells, rows: Iterable[Cells], findings: Findings, *, delimiter: str = ""
) -> Iterator[Entry]:
    try:
        columns = find_columns(header.values)
    except RepeatedField as field:
        raise UnreadableImport(
            f"The header on line {header.line} has two {field} columns. Remove or rename one."
        ) from None
    names = [bare(name) for name in header.values]
    guarded = bare(GUARDED_BY) in names
    if not guarded:
        note_unread(header.values, columns, findings)
    width = max(at for at, name in enumerate(header.values, 1) if name.strip())
    for row in rows:
        values = row.values
        if row.line == header.line or not any(map(str.strip, values)):
            continue
        if row.line < header.line:
            findings.note(f"The text above the header on line {header.line} is not imported.")
            continue
        if row.problem:
            yield Entry(row.line, {"original": delimiter.join(values)}, row.problem)
            continue
        fields = {name: values[at] for name, at in columns.items() if at < len(values)}
        if all(bare(fields.get(name, "")) == names[at] for name, at in columns.items()):
            continue  # The header again, as in two files joined together.
        if values[0].strip() == "```" and len(values) == 1:
            continue  # The end of a table pasted from a chat.
        if guarded:
            fields = {name: unguard(value) for name, value in fields.items()}
        if failed := [name for name, at in columns.items() if at in row.errors]:
            problem = f"The {failed[0]} is the error {fields.pop(failed[0])}. Enter its text."
            yield Entry(row.line, fields, problem)
        elif delimiter and any(map(str.strip, values[width:])):
            problem = (
                "The row has more cells than the header. "
                f"Put double quotes around text that contains {delimiter!r}."
            )
            # Its cells have shifted, so none of them can be trusted.
            yield Entry(row.line, {"original": delimiter.join(values)}, problem)
        else:
            yield Entry(row.line, fields)
