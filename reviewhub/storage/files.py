"""Private, write-once files, most of them addressed by their SHA-256."""

import hashlib
import re
import secrets
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Protocol

from reviewhub.formats.digests import SHA256_HEX, sha256_hex

PIECE_BYTES = 1 << 20
_READS_AT_ONCE = 16
_FOLDER = re.compile(r"[\w-]{1,100}(/[\w-]{1,100}){0,7}", flags=re.ASCII)
_NAME = re.compile(rf"{_FOLDER.pattern}/\w[\w.-]{{0,199}}", flags=re.ASCII)


class StorageError(Exception):
    pass


class Unavailable(StorageError):
    """The store cannot be used just now. This says nothing about any file, so try again."""


class Missing(StorageError):
    pass


class Damaged(StorageError):
    """The file at an address holds other bytes, which are in `found`."""

    def __init__(self, message: str, found: bytes = b"") -> None:
        super().__init__(message)
        self.found = found


class Backend(Protocol):
    """Raises FileNotFoundError for a file that is certainly absent, and otherwise Unavailable."""

    def create(self, name: str, pieces: Iterable[bytes]) -> None:
        """The file appears whole or not at all. One that is there already is left as it is."""

    def read(self, name: str) -> Iterator[bytes]: ...

    def on_disk(self, name: str) -> AbstractContextManager[Path]: ...

    def move(self, name: str, new_name: str) -> None: ...

    def names(self, prefix: str) -> Iterator[str]:
        """Every name that starts with this and of which anything is left."""

    def erase(self, prefix: str) -> None:
        """Destroy all that is left of those names."""


def address(folder: str, sha256: str) -> str:
    if not SHA256_HEX.fullmatch(sha256):
        raise ValueError("A file's address is 64 lowercase hexadecimal digits.")
    return f"{_prefix(folder)}{sha256[:2]}/{sha256}"


class FileStore:
    """Temporary and quarantined files sit beside their address, so `remove` finds them all."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend

    def freeze(self, folder: str, data: bytes) -> str:
        """Store the bytes, read them back, and return their SHA-256. Never overwrites."""
        sha256 = sha256_hex(data)
        try:
            self.read(folder, sha256)
        except Missing:
            # If another writer gets there first, reading back judges its file.
            self.backend.create(address(folder, sha256), [data])
            self.read(folder, sha256)
        return sha256

    def read(self, folder: str, sha256: str) -> bytes:
        data = b"".join(self.get(address(folder, sha256)))
        if sha256_hex(data) != sha256:
            raise Damaged(f"A file in {folder} does not match its SHA-256.", data)
        return data

    def intact(self, folder: str, hashes: Iterable[str]) -> dict[str, bytes]:
        """Those that are neither missing nor damaged. Many at once, as each may be a request."""

        def attempt(sha256: str) -> tuple[str, bytes | None]:
            with suppress(Missing, Damaged):
                return sha256, self.read(folder, sha256)
            return sha256, None

        with ThreadPoolExecutor(_READS_AT_ONCE) as pool:
            return {key: data for key, data in pool.map(attempt, hashes) if data is not None}

    def quarantine(self, folder: str, sha256: str) -> None:
        """Move a damaged file aside. An intact one stays, so a late repeat does no harm."""
        name = address(folder, sha256)
        with suppress(Missing, FileNotFoundError):
            try:
                self.read(folder, sha256)
            except Damaged:
                self.backend.move(name, f"{name}.quarantine-{secrets.token_hex(8)}")

    def remove(self, folder: str, sha256: str) -> int:
        """Delete the file, its quarantined copies and any temporary file that a crash left."""
        return self._erase(address(folder, sha256))

    def remove_folder(self, folder: str) -> None:
        """Also takes the files that no row names, which a failed transaction can leave."""
        self._erase(_prefix(folder))

    def exists(self, folder: str, sha256: str) -> bool:
        """Whether anything that `remove` deletes is still there."""
        return any(self.backend.names(address(folder, sha256)))

    def names(self, folder: str = "") -> Iterator[str]:
        """Every file, quarantined ones included. A name may be Missing by the time it is read."""
        names = self.backend.names(_prefix(folder) if folder else "")
        return (name for name in names if _NAME.fullmatch(name) and ".tmp-" not in name)

    def get(self, name: str) -> Iterator[bytes]:
        """The file in pieces, not compared with any hash."""
        try:
            yield from self.backend.read(_checked(name))
        except FileNotFoundError:
            raise Missing(f"A file is missing from {_folder_of(name)}.") from None

    def put(self, name: str, pieces: Iterable[bytes]) -> None:
        """Store a file under any name and read it back. Never overwrites."""
        given, stored = hashlib.sha256(), hashlib.sha256()

        def hashed() -> Iterator[bytes]:
            for piece in pieces:
                given.update(piece)
                yield piece

        self.backend.create(_checked(name), hashed())
        for piece in self.get(name):
            stored.update(piece)
        if stored.digest() != given.digest():
            raise Damaged(f"A file in {_folder_of(name)} holds other bytes than were written.")

    def on_disk(self, name: str) -> AbstractContextManager[Path]:
        """For readers that need a path. If there is no such file, they get FileNotFoundError."""
        return self.backend.on_disk(_checked(name))

    def _erase(self, prefix: str) -> int:
        found = sum(1 for _ in self.backend.names(prefix))
        if found:
            self.backend.erase(prefix)
            if any(self.backend.names(prefix)):
                raise Unavailable(
                    f"A file in {_folder_of(prefix)} is still there after its deletion."
                )
        return found


def _prefix(folder: str) -> str:
    if not _FOLDER.fullmatch(folder):
        raise ValueError(f"{folder!r} is not a storage folder, such as snapshots/scp_ab12.")
    return f"{folder}/"


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name!r} is not the name of a stored file.")
    return name


def _folder_of(name: str) -> str:
    """Without the hash, which erasure must be able to take out of every message."""
    return "/".join(name.split("/")[:2])
