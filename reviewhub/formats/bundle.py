"""The layout of an evidence bundle, and reading one within fixed limits."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from reviewhub.formats.statements import Statement

MANIFEST = "manifest.json"
SUMS = "SHA256SUMS"
CHECKPOINT = "checkpoint.txt"
JOURNAL = "journal.jsonl"
REPORT = "report.html"

MAX_BUNDLE_BYTES = 8_000_000_000
MAX_FILES = 2_000_000
MAX_DIRECTORY_BYTES = 256_000_000
MAX_MANIFEST_BYTES = 65_536
# For each file that is read whole, and each line of the others.
MAX_ITEM_BYTES = 64_000_000
# Unpacked, a bundle may be this many times its size, plus one item.
MAX_EXPANSION = 200

_NAME = re.compile(r"(?:[\w-]{1,64}/){0,3}[\w-]{1,64}(?:\.[a-z]{1,12}){0,2}", flags=re.ASCII)
_BROKEN_ZIP = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


class InvalidBundle(Exception):
    """It cannot be read as a bundle, so nothing in it is judged."""


@dataclass(frozen=True)
class BundleStatement(Statement):
    """The manifest: what was exported, and the scope's policy at that moment."""

    PREDICATE_TYPE = "urn:reviewhub:bundle:v1"

    scope_id: str
    scope_name: str
    record_id: str | None
    exported_by: str
    exported_at: datetime
    signatures_required: int
    allow_self_approval: bool
    require_passkey: bool
    sums_sha256: str

    def subject(self) -> tuple[str, str]:
        return SUMS, self.sums_sha256


@dataclass(frozen=True)
class JournalLine:
    """The header and detail as their exact text; the salt and proof in hexadecimal."""

    header: str
    detail: str | None
    salt: str | None
    proof: tuple[str, ...]


def record_file(record_id: str, revision_id: str) -> str:
    return f"records/{record_id}/{revision_id}.json"


def approval_file(approval_id: str) -> str:
    return f"approvals/{approval_id}.json"


def assertion_file(approval_id: str) -> str:
    return f"approvals/{approval_id}.passkey.json"


def permission_file(permission_id: str) -> str:
    return f"permissions/{permission_id}.json"


def source_file(source_revision_id: str) -> str:
    return f"sources/{source_revision_id}"


class _Metered:
    """`zipfile` reads a directory of any size in one piece, before its files can be counted."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable

    def read(self, size: int = -1, /) -> bytes:
        if size > MAX_DIRECTORY_BYTES:
            raise InvalidBundle(f"The zip's directory is over {MAX_DIRECTORY_BYTES:,} bytes.")
        return self._file.read(size)


class Archive:
    """Nothing is ever unpacked to disk."""

    def __init__(self, archive: ZipFile) -> None:
        self._zip = archive
        self.names = set(archive.namelist())

    @classmethod
    def open(cls, file: IO[bytes]) -> "Archive":
        with _reading("The file"):
            size = file.seek(0, os.SEEK_END)
            if size > MAX_BUNDLE_BYTES:
                raise InvalidBundle(f"The file is larger than {MAX_BUNDLE_BYTES:,} bytes.")
            opened = ZipFile(_Metered(file))
        members = opened.infolist()
        if len(members) > MAX_FILES:
            raise InvalidBundle(f"The bundle has more than {MAX_FILES:,} files.")
        if sum(each.file_size for each in members) > MAX_EXPANSION * size + MAX_ITEM_BYTES:
            raise InvalidBundle(f"The bundle unpacks to more than {MAX_EXPANSION} times its size.")
        seen = set()
        for member in members:
            name = member.orig_filename
            if not _NAME.fullmatch(name):
                raise InvalidBundle(f"The bundle has a file with the unsafe name {name[:80]!r}.")
            if name in seen:
                raise InvalidBundle(f"The bundle has two files named {name}.")
            if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise InvalidBundle(f"{name} is neither stored nor deflated.")
            seen.add(name)
        return cls(opened)

    def read(self, name: str, limit: int = MAX_ITEM_BYTES) -> bytes:
        if name not in self.names:
            raise ValueError("It is missing.")
        size = self._zip.getinfo(name).file_size
        if size > limit:
            raise InvalidBundle(f"{name} is larger than {limit:,} bytes.")
        # Given a size, the library never inflates more than that, whatever the stream holds.
        with _reading(name), self._zip.open(name) as file:
            return file.read(size)

    def pieces(self, name: str) -> Iterator[bytes]:
        with _reading(name), self._zip.open(name) as file:
            yield from iter(lambda: file.read(1 << 20), b"")

    def lines(self, name: str) -> Iterator[bytes]:
        with _reading(name), self._zip.open(name) as file:
            for line in iter(lambda: file.readline(MAX_ITEM_BYTES), b""):
                if len(line) >= MAX_ITEM_BYTES:
                    raise InvalidBundle(f"{name} has a line of {MAX_ITEM_BYTES:,} bytes or more.")
                yield line


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except _BROKEN_ZIP:
        raise InvalidBundle(f"{name} cannot be read: this is not an intact zip file.") from None
