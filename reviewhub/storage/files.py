"""Private, write-once files, addressed by their SHA-256."""

import re
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from reviewhub.formats.digests import SHA256_HEX, sha256_hex
from reviewhub.storage.durable import sync_folder, write_once

_FOLDER = re.compile(r"[\w-]{1,100}(/[\w-]{1,100}){0,7}", flags=re.ASCII)


class StorageError(Exception):
    pass


class Missing(StorageError):
    pass


class Damaged(StorageError):
    """The file at an address holds other bytes, which are in `found`."""

    def __init__(self, message: str, found: bytes) -> None:
        super().__init__(message)
        self.found = found


class FileStore:
    """Temporary and quarantined files sit beside their address, so `remove` finds them all."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def freeze(self, folder: str, data: bytes) -> str:
        """Store the bytes, read them back, and return their SHA-256. Never overwrites."""
        sha256 = sha256_hex(data)
        path = self.path(folder, sha256)
        if not path.exists():
            # If another writer gets there first, reading back judges its file.
            with suppress(FileExistsError):
                write_once(path, data)
        self.read(folder, sha256)
        return sha256

    def read(self, folder: str, sha256: str) -> bytes:
        try:
            data = self.path(folder, sha256).read_bytes()
        except FileNotFoundError:
            raise Missing(f"A file is missing from {folder}.") from None
        if sha256_hex(data) != sha256:
            raise Damaged(f"A file in {folder} does not match its SHA-256.", data)
        return data

    def quarantine(self, folder: str, sha256: str) -> None:
        """Move a damaged file aside. An intact one stays, so a late repeat does no harm."""
        path = self.path(folder, sha256)
        with suppress(Missing, FileNotFoundError):
            try:
                self.read(folder, sha256)
            except Damaged:
                path.rename(path.with_name(f"{sha256}.quarantine-{secrets.token_hex(8)}"))
                sync_folder(path.parent)

    def remove(self, folder: str, sha256: str) -> int:
        """Delete the file, its quarantined copies and any temporary file that a crash left."""
        copies = self._copies(folder, sha256)
        for copy in copies:
            copy.unlink(missing_ok=True)
        if copies:
            sync_folder(copies[0].parent)
            if self.exists(folder, sha256):
                raise StorageError(f"A file in {folder} is still there after its deletion.")
        return len(copies)

    def remove_folder(self, folder: str) -> None:
        """Also takes the files that no row names, which a failed transaction can leave."""
        path = self._folder(folder)
        if path.exists():
            shutil.rmtree(path)
            sync_folder(path.parent)

    def exists(self, folder: str, sha256: str) -> bool:
        """Whether anything that `remove` deletes is still there."""
        return bool(self._copies(folder, sha256))

    def path(self, folder: str, sha256: str) -> Path:
        if not SHA256_HEX.fullmatch(sha256):
            raise ValueError("A file's address is 64 lowercase hexadecimal digits.")
        return self._folder(folder).joinpath(sha256[:2], sha256)

    def _folder(self, folder: str) -> Path:
        if not _FOLDER.fullmatch(folder):
            raise ValueError(f"{folder!r} is not a storage folder, such as snapshots/scp_ab12.")
        return self.root / folder

    def _copies(self, folder: str, sha256: str) -> list[Path]:
        # Not glob, which reports an unreadable folder as empty: erasure must not believe that.
        try:
            neighbours = list(self.path(folder, sha256).parent.iterdir())
        except FileNotFoundError:
            return []
        return [path for path in neighbours if path.name.startswith(sha256)]
