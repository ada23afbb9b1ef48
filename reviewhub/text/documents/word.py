"""The body of a DOCX as Word shows it with every tracked change accepted."""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from docx import Document
from docx.oxml.ns import qn

from reviewhub.text.documents import markdown
from reviewhub.text.documents.markdown import UnreadableSource

MAX_UNPACKED_BYTES = 100_000_000
MAX_XML_BYTES = 30_000_000
MAX_PARTS = 5_000

_PARAGRAPH, _TABLE, _ROW, _CELL, _RUN = map(qn, ["w:p", "w:tbl", "w:tr", "w:tc", "w:r"])
_REMOVED = {qn("w:del"), qn("w:moveFrom")}
_HEADING_STYLE = re.compile(r"heading ([1-9])|title", re.I)
_MAX_COLUMNS = 63
_MAX_STYLE_CHAIN = 20


def read_docx(data: bytes) -> str:
    try:
        _check_archive(ZipFile(BytesIO(data)))
        file = Document(BytesIO(data))
        return markdown.document(_Reader(file.styles.element).blocks(file.element.body))
    except UnreadableSource:
        raise
    except Exception as error:  # zipfile, zlib, lxml and python-docx share no base class
        raise UnreadableSource("The DOCX or ZIP file is damaged. Save it again.") from error


def _check_archive(archive: ZipFile) -> None:
    """zipfile never yields more than a part's declared size, so those sizes bound the work."""
    parts = archive.infolist()
    if any(part.flag_bits & 1 for part in parts):
        raise UnreadableSource("The ZIP file is encrypted. Add the document itself.")
    if not any(part.filename.startswith("word/") for part in parts):
        raise UnreadableSource("The source is a ZIP file but not a DOCX. Save it as DOCX or PDF.")
    xml = sum(part.file_size for part in parts if "/media/" not in part.filename)
    total = sum(part.file_size for part in parts)
    if len(parts) > MAX_PARTS or xml > MAX_XML_BYTES or total > MAX_UNPACKED_BYTES:
        raise UnreadableSource(
            f"The DOCX unpacks to {total:,} bytes in {len(parts):,} parts. The limits are "
            f"{MAX_XML_BYTES:,} bytes, {MAX_UNPACKED_BYTES:,} with images, and {MAX_PARTS:,} parts."
        )


def _children(element: Any, *tags: str) -> Iterator[Any]:
    """The nearest descendants with these tags, through links, insertions and content controls."""
    for child in element:
        if child.tag in tags:
            yield child
        elif child.tag not in _REMOVED:
            yield from _children(child, *tags)


def _value(element: Any, path: str) -> str | None:
    for name in path.split("/"):
        if (element := element.find(qn(f"w:{name}"))) is None:
            return None
    return str(element.get(qn("w:val"), "true"))


def _setting(elements: list[Any], path: str) -> str | None:
    return next((found for item in elements if (found := _value(item, path)) is not None), None)


def _is_on(elements: list[Any], path: str) -> bool:
    return _setting(elements, path) in ("true", "1", "on")


class _Reader:
    def __init__(self, styles: Any) -> None:
        self.styles = {style.get(qn("w:styleId")): style for style in styles.iter(qn("w:style"))}

    def blocks(self, parent: Any) -> Iterator[str]:
        for block in _children(parent, _PARAGRAPH, _TABLE):
            if block.tag == _PARAGRAPH:
                yield self._paragraph(block)
            else:
                yield markdown.table([list(self._cells(row)) for row in _children(block, _ROW)])

    def _cells(self, row: Any) -> Iterator[str]:
        yield from [""] * min(int(_value(row, "trPr/gridBefore") or 0), _MAX_COLUMNS)
        for cell in _children(row, _CELL):
            yield markdown.document(self.blocks(cell))
            yield from [""] * (min(int(_value(cell, "tcPr/gridSpan") or 1), _MAX_COLUMNS) - 1)

    def _styled(self, element: Any, path: str) -> list[Any]:
        """The element, then the styles that it inherits from."""
        chain, name = [element], _value(element, path)
        while name in self.styles and len(chain) < _MAX_STYLE_CHAIN:
            chain.append(self.styles[name])
            name = _value(chain[-1], "basedOn")
        return chain

    def _run(self, run: Any, inherited: list[Any]) -> str:
        chain = self._styled(run, "rPr/rStyle") + inherited
        if _is_on(chain, "rPr/vanish"):
            return ""
        struck = _is_on(chain, "rPr/strike") or _is_on(chain, "rPr/dstrike")
        raised = _setting(chain, "rPr/vertAlign") == "superscript"
        text = markdown.superscript(run.text) if raised else str(run.text)
        return f"~~{text}~~" if struck and text.strip() else text

    def _paragraph(self, paragraph: Any) -> str:
        chain = self._styled(paragraph, "pPr/pStyle")
        text = "".join(self._run(run, chain[1:]) for run in _children(paragraph, _RUN)).strip()
        style = _setting(chain, "name") or ""
        if named := _HEADING_STYLE.fullmatch(style):
            return markdown.heading(int(named[1] or 1), text)
        if (level := int(_setting(chain, "pPr/outlineLvl") or 9)) < 9:
            return markdown.heading(level + 1, text)
        text = markdown.literal(text)
        if not text or _setting(chain, "pPr/numPr/numId") in (None, "0"):
            return text
        # The built-in "List Bullet 2" is a list of its own, whose level shows only in its name.
        depth = int(style[-1]) - 1 if re.fullmatch(r"List \w+ [2-5]", style) else 0
        depth = min(int(_setting(chain, "pPr/numPr/ilvl") or depth), 8)
        return "  " * depth + markdown.bullet("-", text)
