"""The SQLite file that every thread and process of the Local provider shares."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

PATIENCE_SECONDS = 20.0

# Times are microseconds from `clock`, which never repeats, so they are also keys and cursors.
SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS clock (id INTEGER PRIMARY KEY, latest INTEGER NOT NULL);
INSERT OR IGNORE INTO clock VALUES (1, 0);

CREATE TABLE IF NOT EXISTS documents (
    created INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, agent TEXT,
    body TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS documents_by_kind ON documents (kind, created);
CREATE INDEX IF NOT EXISTS documents_by_agent ON documents (kind, agent, created);

CREATE TABLE IF NOT EXISTS memories (
    store TEXT NOT NULL, path TEXT NOT NULL, id TEXT NOT NULL UNIQUE, created INTEGER NOT NULL,
    head INTEGER NOT NULL, PRIMARY KEY (store, path)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS occupancy (
    store TEXT PRIMARY KEY, memories INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS versions (
    created INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, store TEXT NOT NULL,
    memory TEXT NOT NULL, operation TEXT NOT NULL, path TEXT, size INTEGER, redacted INTEGER);
CREATE INDEX IF NOT EXISTS versions_by_store ON versions (store, created);
CREATE INDEX IF NOT EXISTS versions_by_memory ON versions (store, memory, created);

CREATE TABLE IF NOT EXISTS authors (created INTEGER PRIMARY KEY, session TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS events (
    created INTEGER PRIMARY KEY, session TEXT NOT NULL, type TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS events_by_session ON events (session, created);

CREATE TABLE IF NOT EXISTS texts (created INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS digests (created INTEGER PRIMARY KEY, bytes BLOB NOT NULL);

PRAGMA user_version = 2;
COMMIT;
"""

# Closing any descriptor of a file drops the locks that this process's connections hold on it.
_creating = threading.Lock()
_databases: "weakref.WeakSet[Database]" = weakref.WeakSet()


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._idle: list[sqlite3.Connection] = []
        # Threads queue here, which is quicker and fairer than SQLite's sleep-and-retry.
        self._writing = threading.Lock()
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _creating, suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)
        self._prepare()
        # A process may have died between an erasure's commit and its purge.
        self.purge_log(patience=0)
        _databases.add(self)

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[sqlite3.Connection]:
        if write:
            with self._writing, self._begin("IMMEDIATE") as connection:
                yield connection
        else:
            with self._begin("DEFERRED") as connection:
                yield connection

    def purge_log(self, patience: float) -> bool:
        """Empty the write-ahead log, where old pages linger. False if a reader outlasts us."""
        deadline = time.monotonic() + patience
        # Each try keeps writers out while it waits, so it waits only briefly.
        with closing(self._connect(timeout=0.05)) as connection:
            while True:
                with self._writing:
                    blocked = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
                if not blocked or time.monotonic() >= deadline:
                    return not blocked
                time.sleep(0.01)

    def close(self) -> None:
        """Close the idle connections. A later request opens a new one."""
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    @contextmanager
    def _begin(self, mode: str) -> Iterator[sqlite3.Connection]:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._connect(PATIENCE_SECONDS)
        try:
            with connection:
                connection.execute(f"BEGIN {mode}")
                yield connection
        finally:
            self._idle.append(connection)

    def _connect(self, timeout: float) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._path, timeout=PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.row_factory = sqlite3.Row
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute(f"PRAGMA busy_timeout = {int(timeout * 1000)}")
        return connection

    def _prepare(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        connection = self._connect(PATIENCE_SECONDS)
        while True:
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                # Two first starts that both switch the mode fail at once, busy timeout or not.
                if not is_busy(error) or time.monotonic() >= deadline:
                    raise
                time.sleep(0.01)
        if connection.execute("PRAGMA user_version").fetchone()[0] < 2:
            connection.executescript(SCHEMA)
        self._idle.append(connection)


def is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def _close_all() -> None:
    for database in list(_databases):
        database.close()


# A SQLite connection must not cross a fork, and Celery's workers are forked.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_all)
