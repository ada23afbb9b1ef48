"""Which reader a file needs. Its content decides; its name settles only what content cannot."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePath

from reviewhub.text.extract import UnreadableSource, extract_text
from reviewhub.text.importers.delimited import Layout, delimited_entries, find_layout
from reviewhub.text.importers.json_shapes import json_entries
from reviewhub.text.importers.json_values import document_values, line_values
from reviewhub.text.importers.rows import (
    MAX_ROW_CHARS,
    Entry,
    Findings,
    Reader,
    UnreadableImport,
)
from reviewhub.text.importers.tables import NO_HEADER, header_score
from reviewhub.text.importers.textfile import NOT_TEXT, TextFile
from reviewhub.text.rules import split_rules

RULES = "markdown"

_JSON_START = re.compile(r'\s*+(?:\{\s*+["}]|\[\s*+(?:[{"]|\]\s*\Z)|"\{(?:\\[nrt"]| ))')
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".af")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx")


def choose_reader(path: Path, name: str, findings: Findings) -> Reader:
    with path.open("rb") as stream:
        signature = stream.read(4)
    if signature == b"PK\x03\x04":
        from reviewhub.text.importers.workbook import workbook_reader

        findings.format = "xlsx"
        return workbook_reader(path, findings)
    if signature == b"\xd0\xcf\x11\xe0":
        raise UnreadableImport(
            "The file is an old or password-protected Office file. Save it as plain XLSX or CSV."
        )
    if signature == b"%PDF":
        raise UnreadableImport("The file is a PDF. Add it as a source, or save its rules as text.")

    file, suffix = TextFile(path), PurePath(name).suffix.lower()
    head = file.head()
    if not head.strip():
        raise UnreadableImport("The file is empty. Choose one that holds claims.")
    if file.encoding == "cp1252":
        findings.note("The file is read as Windows-1252. If letters look wrong, save it as UTF-8.")
    layout = find_layout(head)
    if not _JSON_START.match(head) and layout and _is_table(layout, head, suffix):
        findings.format = "tsv" if layout.delimiter == "\t" else "csv"
        return lambda: delimited_entries(file, layout, findings)
    if "\0" in head[:4]:
        raise UnreadableImport(NOT_TEXT)
    if _JSON_START.match(head) or suffix in _JSON_SUFFIXES:
        if _is_json_lines(file, suffix):
            findings.format = "jsonl"
            return lambda: json_entries(line_values(file), findings)
        findings.format = "json"
        return lambda: json_entries(document_values(file.open), findings)
    if suffix in _TABLE_SUFFIXES:
        raise UnreadableImport(NO_HEADER)
    findings.format = RULES
    entries = list(_rule_entries(path))
    return lambda: iter(entries)


def _is_table(layout: Layout, head: str, suffix: str) -> bool:
    """Prose may hold the word "claim" on a line, and Markdown a table with such a column."""
    if suffix in _TABLE_SUFFIXES:
        return True
    above = head.split("\n")[: layout.header.line - 1]
    if layout.delimiter == "|" or any(line.startswith(("```", "~~~")) for line in above):
        return False
    if header_score(layout.header)[0] > 1:
        return True
    names = [name.strip().casefold() for name in layout.header.values]
    return "claim" in names and suffix != ".md" and not "".join(above).strip()


def _is_json_lines(file: TextFile, suffix: str) -> bool:
    """Whether a line holds a whole object that is not inside a list. The first may be broken."""
    with file.open() as stream:
        pieces = iter(lambda: stream.readline(MAX_ROW_CHARS // 10), "")
        lines = list(islice(filter(str.strip, pieces), 2))
    if len(lines) < 2 or not lines[0].endswith("\n"):
        return False
    opens_list = "[" in lines[0] and (suffix != ".jsonl" or lines[0].lstrip().startswith("["))
    return _is_object(lines[0]) or (not opens_list and _is_object(lines[1]))


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _rule_entries(path: Path) -> Iterator[Entry]:
    try:
        text = extract_text(path.read_bytes())
    except UnreadableSource as problem:
        raise UnreadableImport(str(problem)) from None
    line, counted = 1, 0
    for rule in split_rules(text):
        line += text.count("\n", counted, rule.start)
        counted = rule.start
        quote = text[rule.start : rule.end]
        yield Entry(line, {"claim": rule.claim, "kind": rule.kind, "quote": quote})
