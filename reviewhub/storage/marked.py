"""Tells an installation's own store from an empty mount point, or a wrong folder or bucket."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from reviewhub.storage.files import Backend, Unavailable

_NOTE = b"ReviewHub uses this place only while this file is here. Copy it along with the rest.\n"


class Place(Backend, Protocol):
    def has_mark(self, name: str) -> bool: ...


class Unmarked(Unavailable):
    pass


class Marked:
    """Without its mark, a place is unavailable: nothing is written to it or absent from it."""

    def __init__(self, place: Place, purpose: str, installation_id: str) -> None:
        self.place = place
        self._purpose = purpose
        # No stored file can have this name: theirs begin with a folder.
        self._mark = f"{purpose}-of-{installation_id}"

    def is_marked(self) -> bool:
        return self.place.has_mark(self._mark)

    def mark(self) -> None:
        if not self.is_marked():
            self.place.create(self._mark, [_NOTE])

    def create(self, name: str, pieces: Iterable[bytes]) -> None:
        with self._mounted():
            self.place.create(name, pieces)

    def read(self, name: str) -> Iterator[bytes]:
        with self._mounted():
            yield from self.place.read(name)

    def on_disk(self, name: str) -> AbstractContextManager[Path]:
        self._require_mark()
        return self.place.on_disk(name)

    def move(self, name: str, new_name: str) -> None:
        with self._mounted():
            self.place.move(name, new_name)

    def names(self, prefix: str) -> Iterator[str]:
        with self._mounted():
            yield from self.place.names(prefix)

    def erase(self, prefix: str) -> None:
        with self._mounted():
            self.place.erase(prefix)

    @contextmanager
    def _mounted(self) -> Iterator[None]:
        """Looks afterwards too, since a volume can go at any moment."""
        self._require_mark()
        try:
            yield
        except FileNotFoundError:
            self._require_mark()
            raise
        self._require_mark()

    def _require_mark(self) -> None:
        if not self.is_marked():
            raise Unmarked(
                f"The store of {self._purpose} is not mounted, or is not this installation's."
            )
