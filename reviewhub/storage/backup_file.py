"""A backup's container: an encrypted ZIP file of a few large parts, each streamed and hashed."""

import hashlib
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pyrage.x25519 import Identity, Recipient

from reviewhub.formats.backup import MANIFEST, InvalidBackup, Manifest, NewerBackup, Part
from reviewhub.storage.durable import sync_folder
from reviewhub.storage.encryption import Undecryptable, decrypt, encrypting
from reviewhub.storage.files import PIECE_BYTES

_MAX_MANIFEST_BYTES = 10_000_000
# What zipfile and zlib raise, depending on which bytes are wrong.
_UNREADABLE = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OSError)


class BackupWriter:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self.parts: list[Part] = []

    def add(self, name: str, pieces: Iterable[bytes]) -> None:
        digest, size = hashlib.sha256(), 0
        with self._archive.open(name, "w", force_zip64=True) as part:
            for piece in pieces:
                digest.update(piece)
                size += part.write(piece)
        self.parts.append(Part(name, size, digest.hexdigest()))


@contextmanager
def writing(path: Path, keys: Sequence[Recipient]) -> Iterator[BackupWriter]:
    """The file is private, appears whole or not at all, and replaces none."""
    descriptor, temporary = tempfile.mkstemp(prefix=f"{path.name}.tmp-", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            with (
                encrypting(file, keys) as plain,
                ZipFile(plain, "w", ZIP_DEFLATED, compresslevel=1) as archive,
            ):
                yield BackupWriter(archive)
            file.flush()
            os.fsync(descriptor)
        os.link(temporary, path)
    finally:
        Path(temporary).unlink()
    sync_folder(path.parent)


def pieces_of(stream: IO[bytes]) -> Iterator[bytes]:
    with stream:
        while piece := stream.read(PIECE_BYTES):
            yield piece


class Backup:
    """Opening reads every byte, and raises InvalidBackup unless all match the manifest."""

    def __init__(self, file: IO[bytes]) -> None:
        try:
            self._archive = ZipFile(file)
            with self.open(MANIFEST) as manifest:
                self.manifest = Manifest.decode(manifest.read(_MAX_MANIFEST_BYTES))
            self.names = [part.name for part in self.manifest.parts]
            for part in self.manifest.parts:
                self._check(part)
        except NewerBackup:
            raise
        except _UNREADABLE as problem:
            raise InvalidBackup(
                f"This is not a backup, or it is damaged or cut short: {problem}."
            ) from None

    def open(self, name: str) -> IO[bytes]:
        return self._archive.open(name)

    def _check(self, part: Part) -> None:
        digest = hashlib.sha256()
        for piece in pieces_of(self.open(part.name)):
            digest.update(piece)
        if digest.hexdigest() != part.sha256:
            raise ValueError(f"{part.name} does not match its SHA-256")


@contextmanager
def reading(file: IO[bytes], keys: Sequence[Identity], *, folder: Path) -> Iterator[Backup]:
    """A ZIP file is read out of order, so it is decrypted first, to a nameless file in `folder`."""
    with tempfile.TemporaryFile(dir=folder) as plain:
        try:
            decrypt(file, keys, plain)
        except Undecryptable as problem:
            raise InvalidBackup(
                f"This is not a backup for that key, or it is damaged or cut short: {problem}."
            ) from None
        plain.flush()
        yield Backup(plain)
