"""Bytes that must be erasable: memory content, its digests, and session events.

When SQLite rebalances a table it can leave copies of moved rows in a page's unused space, which
`secure_delete` never revisits. These two tables are therefore only appended to, and erased by
overwriting with as many zeros, so that a row stays where it was first written.
"""

from collections.abc import Iterable
from sqlite3 import Connection


def keep(db: Connection, created: int, text: str) -> None:
    db.execute("INSERT INTO texts VALUES (?, ?)", (created, text.encode()))


def keep_digest(db: Connection, created: int, sha256: str) -> None:
    db.execute("INSERT INTO digests VALUES (?, ?)", (created, bytes.fromhex(sha256)))


def read(db: Connection, created: int) -> str:
    stored: bytes = db.execute("SELECT bytes FROM texts WHERE created = ?", (created,)).fetchone()[
        0
    ]
    return stored.decode()


def erase(db: Connection, rows: Iterable[tuple[int]]) -> None:
    for row in rows:
        db.execute("UPDATE texts SET bytes = zeroblob(length(bytes)) WHERE created = ?", row)
        db.execute("UPDATE digests SET bytes = zeroblob(length(bytes)) WHERE created = ?", row)
