"""The text of an uploaded source."""

import re
from dataclasses import dataclass

from reviewhub.text.decoding import decode
from reviewhub.text.documents.markdown import UnreadableSource
from reviewhub.text.outline import Heading, headings

__all__ = ["MAX_SOURCE_BYTES", "Extracted", "UnreadableSource", "extract", "extract_text"]

MAX_SOURCE_BYTES = 25_000_000
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"

_MAX_LEGACY_CHAOS = 0.2
_BINARY_FORMATS = {
    (b"%PDF-1.", b"%PDF-2."): "a PDF",
    (b"PK\x03\x04",): "a DOCX, XLSX or other ZIP file",
    (b"\x89PNG", b"\xff\xd8\xff"): "an image",
}
_PDF = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,1000}%PDF-\d")
_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_HTML = re.compile(
    r"(?:\s++|<\?xml[^>]*+>|(?><!--.*?-->))*+<(?:!doctype\s++html|html|head|body)[\s>]", re.I | re.S
)


@dataclass(frozen=True, slots=True)
class Extracted:
    """`text` is empty for a document that has none, such as a scan."""

    text: str
    media_type: str
    headings: list[Heading]


def extract(data: bytes, name: str = "") -> Extracted:
    """Read a source by its content. `name` only tells an HTML fragment from Markdown."""
    _check_size(data)
    if _PDF.match(data):
        from reviewhub.text.documents.pdf import read_pdf

        text, pages = read_pdf(data)
        return Extracted(text, "application/pdf", pages)
    if data.startswith(_OFFICE_CONTAINER):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise UnreadableSource("The document is encrypted. Save a copy without a password.")
        raise UnreadableSource("The source is a legacy Office file, such as .doc. Save it as DOCX.")
    if data.startswith(b"{\\rtf"):
        raise UnreadableSource("The source is an RTF file. Save it as DOCX.")
    if data.startswith(b"PK\x03\x04"):
        from reviewhub.text.documents.word import read_docx

        text, media_type = read_docx(data), DOCX
    else:
        text, media_type = extract_text(data), "text/markdown"
        if _HTML.match(text) or (name.lower().endswith((".html", ".htm")) and "<" in text):
            from reviewhub.text.documents.html import read_html

            text, media_type = read_html(text), "text/html"
    return Extracted(text, media_type, headings(text))


def _check_size(data: bytes) -> None:
    if len(data) > MAX_SOURCE_BYTES:
        raise UnreadableSource(
            f"The source is too large: {len(data):,} bytes, and the limit is {MAX_SOURCE_BYTES:,}."
        )


def extract_text(data: bytes) -> str:
    """Decode a source, dropping its BOM and making every line end a line feed."""
    _check_size(data)
    for signatures, name in _BINARY_FORMATS.items():
        if data.startswith(signatures):
            raise UnreadableSource(f"The source is {name}, not text. Save it as text or Markdown.")
    match = decode(data)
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
