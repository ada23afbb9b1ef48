"""Reads both sides as they lie in their databases and files, through none of the product's code."""

import hashlib
import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import psycopg

from chaos.ledger import Ledger
from chaos.line import Applied

UNAVAILABLE = (psycopg.OperationalError, sqlite3.OperationalError)
UNSETTLED = """
SELECT id, kind, state, note FROM reviewhub_operation o WHERE state = 'pending' OR state = 'held'
AND NOT EXISTS (SELECT 1 FROM reviewhub_hold WHERE operation_id = o.id AND cleared_at IS NULL
                AND reason <> '')
"""
_WORD = re.compile(rb"zq[a-z]{12}")
_HEX = re.compile(rb"[0-9a-f]{64,}")
# A record's own bytes, however many times they were quoted as JSON. An ID alone is no text.
_COPY = re.compile(rb'recordId\\*": \\*"(rec_[0-9a-f]{24})\\*",(?:\n|\\+n)')


class Entry(NamedTuple):
    """A journal header. Erasure leaves these, so the order of events can still be replayed."""

    action: str
    subject: str
    record: str = ""
    scope: str = ""
    related: tuple[str, ...] = ()


@dataclass
class Evidence:
    ledger: Ledger
    journal: list[Entry]
    # The provider's side: what it applied, in order, and the path and hash of each live memory.
    applied: list[Applied]
    memories: list[tuple[str, str]]
    # For each place, the made-up words, hashes and copies of records that are in it.
    traces: dict[str, set[str]]
    # The target and reason of each open hold.
    holds: list[tuple[str, str]]
    unsettled: list[str]
    audit_problems: list[str]
    faults: int


@dataclass(frozen=True)
class Database:
    where: str | Path

    def rows(self, sql: str) -> list[Any]:
        if isinstance(self.where, Path):
            # Read-only, so that recovery after a crash is left to the product.
            with closing(sqlite3.connect(f"{self.where.as_uri()}?mode=ro", uri=True)) as file:
                return file.execute(sql).fetchall()
        with psycopg.connect(self.where) as server:
            return server.execute(sql).fetchall()

    def cells(self) -> Iterator[bytes]:
        """Every table of PostgreSQL. SQLite is searched as the file that it is."""
        if isinstance(self.where, str):
            for (table,) in self.rows("SELECT tablename FROM pg_tables WHERE schemaname='public'"):
                cells = (cell for row in self.rows(f'SELECT * FROM "{table}"') for cell in row)
                yield b"\0".join(c if isinstance(c, bytes) else str(c).encode() for c in cells)


def journal_of(database: Database) -> list[Entry]:
    rows = database.rows('SELECT header FROM reviewhub_entry ORDER BY "index"')
    return [
        Entry(h["action"], h["subjectId"], h["recordId"], h["scopeId"], tuple(h["related"]))
        for h in (json.loads(header) for (header,) in rows)
    ]


def memories_of(provider: Database) -> list[tuple[str, str]]:
    rows = provider.rows("SELECT path, bytes FROM memories JOIN texts ON texts.created = head")
    return [(path, hashlib.sha256(content).hexdigest()) for path, content in rows]


def traces_in(data: bytes) -> set[str]:
    found = {*_WORD.findall(data), *_COPY.findall(data)}
    for digits in _HEX.findall(data):
        found.update(digits[start : start + 64] for start in range(len(digits) - 63))
    return {each.decode() for each in found}


def traces_under(folder: Path) -> set[str]:
    """In the files' names too: a snapshot is named by its hash."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {t for path in files for t in traces_in(path.name.encode() + b"\0" + path.read_bytes())}
