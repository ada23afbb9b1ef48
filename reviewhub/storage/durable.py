"""File operations that are private to this user and survive a crash."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO


def make_private_folder(folder: Path) -> None:
    # mkdir(parents=True) would ignore the mode for the parents.
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync_folder(folder.parent)


def write_once(path: Path, data: bytes | Iterable[bytes]) -> None:
    """The file appears whole or not at all. Raise FileExistsError rather than replace one."""
    make_private_folder(path.parent)
    descriptor, temporary = tempfile.mkstemp(prefix=f"{path.name}.tmp-", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            write_synced(file, data)
        os.link(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)
    sync_folder(path.parent)


def write_synced(file: BinaryIO, data: bytes | Iterable[bytes]) -> None:
    file.writelines([data] if isinstance(data, bytes) else data)
    file.flush()
    os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    if os.name != "posix":  # Windows cannot open a folder.
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
