"""A file as a stream of text."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TextIO

from reviewhub.text.decoding import decode
from reviewhub.text.importers.rows import MAX_ROW_CHARS, UnreadableImport

NOT_TEXT = "The file is binary, or in a mixed or unsupported encoding. Save it as UTF-8 text."

# The library's name for each encoding, and the codec that drops its BOM.
_CODECS = {"utf_8": "utf-8-sig", "utf_16": "utf-16", "cp1252": "cp1252"}
_SAMPLE_BYTES = 65_536


@dataclass
class TextFile:
    path: Path

    @cached_property
    def encoding(self) -> str:
        if (match := decode(self._sample())) is not None:
            return _CODECS[match.encoding]
        raise UnreadableImport(NOT_TEXT)

    def open(self) -> TextIO:
        """Every line end is read as a line feed."""
        return self.path.open(encoding=self.encoding)

    def head(self) -> str:
        with self.open() as stream:
            return stream.read(_SAMPLE_BYTES)

    def lines(self) -> Iterator[str]:
        with self.open() as stream:
            for number, line in enumerate(iter(lambda: stream.readline(MAX_ROW_CHARS), ""), 1):
                if len(line) == MAX_ROW_CHARS:
                    raise too_long(number)
                yield line

    def _sample(self) -> bytes:
        """The first stretch that is not plain ASCII, ending between two characters."""
        with self.path.open("rb") as stream:
            while (sample := bytearray(stream.read(_SAMPLE_BYTES))) and sample.isascii():
                pass
            while not sample[-2:].isascii() and len(sample) < MAX_ROW_CHARS:
                if not (more := stream.read(2)):
                    break
                sample += more
        return bytes(sample)


def too_long(line: int) -> UnreadableImport:
    return UnreadableImport(
        f"The row at line {line:,} is longer than {MAX_ROW_CHARS:,} characters. "
        "Shorten or remove it."
    )
