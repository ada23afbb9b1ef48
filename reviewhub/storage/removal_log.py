"""The removal log: write-once files, kept where no backup takes them back in time."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from reviewhub.formats.digests import SHA256_HEX
from reviewhub.formats.removals import Batch, InvalidBatch
from reviewhub.storage.files import Damaged, FileStore, Missing
from reviewhub.storage.keys import Keys


@dataclass(frozen=True)
class Survey:
    """The number of each sound file, by its SHA-256, and what is wrong with the log."""

    numbers: dict[str, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


class RemovalLog:
    """It is written to the first place, and read from all of them."""

    def __init__(self, keys: Keys, *places: FileStore) -> None:
        self._places = places
        self._folder = keys.id
        self._secret = keys.secret("removal log")

    def encode(self, batch: Batch) -> bytes:
        return batch.encode(self._secret)

    def write(self, data: bytes) -> None:
        self._places[0].freeze(self._folder, data)

    def read(self, sha256: str) -> Batch:
        return Batch.decode(self._data(sha256), self._secret)

    def keep(self, sha256: str) -> None:
        """Copies a file to the first place, where the next restore will look for it."""
        self._places[0].quarantine(self._folder, sha256)
        self.write(self._data(sha256))

    def _data(self, sha256: str) -> bytes:
        for place in self._places[:-1]:
            with suppress(Missing, Damaged):
                return place.read(self._folder, sha256)
        return self._places[-1].read(self._folder, sha256)

    def addresses(self) -> Iterator[str]:
        for place in self._places:
            names = (name.rpartition("/")[2] for name in place.names(self._folder))
            yield from filter(SHA256_HEX.fullmatch, names)

    def survey(self, since: str) -> Survey:
        """Whether the log has the file `since`, and all that came after it."""
        found, previous = Survey(), {}
        for sha256 in sorted(set(self.addresses())):
            try:
                batch = self.read(sha256)
            except (Missing, Damaged, InvalidBatch) as problem:
                found.problems.append(f"File {sha256} cannot be used. {problem}")
            else:
                found.numbers[sha256], previous[sha256] = batch.number, batch.previous
        if since not in found.numbers:
            found.problems.append("It is missing, or is a copy from before the backup.")
        found.problems.extend(
            f"File {previous[sha256]} is missing."
            for sha256, number in found.numbers.items()
            if number > found.numbers.get(since, number) and previous[sha256] not in found.numbers
        )
        return found
