"""Files in a folder: on this machine's disk, or on a volume that all machines share."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from reviewhub.storage.durable import sync_folder, write_once
from reviewhub.storage.files import PIECE_BYTES, Unavailable


class Volume:
    def __init__(self, root: Path) -> None:
        self.root = root

    def has_mark(self, name: str) -> bool:
        with _reaching():
            return (self.root / name).exists()

    def create(self, name: str, pieces: Iterable[bytes]) -> None:
        with _reaching(), suppress(FileExistsError):
            write_once(self.root / name, pieces)

    def read(self, name: str) -> Iterator[bytes]:
        with _reaching(FileNotFoundError), (self.root / name).open("rb") as file:
            while piece := file.read(PIECE_BYTES):
                yield piece

    def on_disk(self, name: str) -> AbstractContextManager[Path]:
        return nullcontext(self.root / name)

    def move(self, name: str, new_name: str) -> None:
        with _reaching(FileNotFoundError):
            sync_folder((self.root / name).rename(self.root / new_name).parent)

    def names(self, prefix: str) -> Iterator[str]:
        for name, is_folder in self._entries(prefix):
            yield from self.names(f"{name}/") if is_folder else [name]

    def erase(self, prefix: str) -> None:
        path = self.root / prefix
        with _reaching(), suppress(FileNotFoundError):
            if prefix.endswith("/"):
                shutil.rmtree(path)
            else:
                for name, _ in self._entries(prefix):
                    (self.root / name).unlink(missing_ok=True)
            sync_folder(path.parent)

    def _entries(self, prefix: str) -> list[tuple[str, bool]]:
        # Not glob, which reports an unreadable folder as empty: erasure must not believe that.
        folder, slash, start = prefix.rpartition("/")
        with _reaching(), suppress(FileNotFoundError), os.scandir(self.root / folder) as entries:
            matching = (entry for entry in entries if entry.name.startswith(start))
            return sorted((folder + slash + entry.name, entry.is_dir()) for entry in matching)
        return []


@contextmanager
def _reaching(*expected: type[OSError]) -> Iterator[None]:
    try:
        yield
    except expected:
        raise
    except OSError as error:
        raise Unavailable(f"The file store cannot be used: {error.strerror}.") from error
