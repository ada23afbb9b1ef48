"""The text of an uploaded source."""

import math

from charset_normalizer import from_bytes

MAX_SOURCE_BYTES = 25_000_000

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_MAX_LEGACY_CHAOS = 0.2
_BINARY_FORMATS = {
    (b"%PDF-1.", b"%PDF-2."): "a PDF",
    (b"PK\x03\x04",): "a DOCX, XLSX or other ZIP file",
    (b"\x89PNG", b"\xff\xd8\xff"): "an image",
}


class UnreadableSource(ValueError):
    """The bytes are not a text source. The message is a sentence for the user."""


def extract_text(data: bytes) -> str:
    """Decode a source, dropping its BOM and making every line end a line feed."""
    if len(data) > MAX_SOURCE_BYTES:
        raise UnreadableSource(
            f"The source is too large: {len(data):,} bytes, and the limit is {MAX_SOURCE_BYTES:,}."
        )
    for signatures, name in _BINARY_FORMATS.items():
        if data.startswith(signatures):
            raise UnreadableSource(f"The source is {name}, not text. Save it as text or Markdown.")
    # The library's own ranking and threshold would misread or drop odd but valid UTF-8.
    matches = from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    match = min(matches, key=lambda found: _ENCODINGS.index(found.encoding), default=None)
    if match is None or (match.encoding == "cp1252" and match.chaos > _MAX_LEGACY_CHAOS):
        raise UnreadableSource(
            "The source is binary, or text in an unsupported encoding. Save it as UTF-8 text."
        )
    text = str(match)
    if "\0" in text:
        raise UnreadableSource(
            "The source contains a NUL character, as binary files do. Save it as UTF-8 text."
        )
    if not text.strip():
        raise UnreadableSource("The source is empty.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
