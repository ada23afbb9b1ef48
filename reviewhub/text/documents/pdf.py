"""The text layer of a PDF, under a heading for each page."""

from collections.abc import Iterator
from io import BytesIO

from pypdf import PdfReader
from pypdf.errors import FileNotDecryptedError, LimitReachedError

from reviewhub.text.documents.markdown import UnreadableSource, document, heading, literal
from reviewhub.text.outline import Heading
from reviewhub.text.prose import LIGATURES

MAX_PAGES = 2_000
MAX_DRAWING_BYTES = 50_000_000
MAX_PAGE_DRAWING_BYTES = 5_000_000

_TOO_COMPLEX = "The PDF unpacks to more than can be read. Split it, or save it as text."
_CLEAN = LIGATURES | dict.fromkeys([0, *range(0xD800, 0xE000)], "\ufffd")


def read_pdf(data: bytes) -> tuple[str, list[Heading]]:
    try:
        text = document(_pages(PdfReader(BytesIO(data))))
    except UnreadableSource:
        raise
    except FileNotDecryptedError:
        raise UnreadableSource("The PDF is encrypted. Save a copy without a password.") from None
    except LimitReachedError:
        raise UnreadableSource(_TOO_COMPLEX) from None
    except Exception as error:  # on a damaged file, pypdf raises built-in errors of every kind
        raise UnreadableSource("The PDF is damaged. Export it again.") from error
    outline, position = [], 0
    for line in text.split("\n"):
        if line.startswith("# "):
            outline.append(Heading(position, 1, line[2:]))
        position += len(line) + 1
    return text, outline


def _pages(reader: PdfReader) -> Iterator[str]:
    if (count := len(reader.pages)) > MAX_PAGES:
        raise UnreadableSource(f"The PDF has {count:,} pages, and the limit is {MAX_PAGES:,}.")
    # Unpacking is quick and interpreting is slow, so every page is weighed before any is read.
    total = 0
    for page in reader.pages:
        contents = page.get_contents()
        size = 0 if contents is None else len(contents.get_data())
        total += size
        if size > MAX_PAGE_DRAWING_BYTES or total > MAX_DRAWING_BYTES:
            raise UnreadableSource(_TOO_COMPLEX)
    for number, page in enumerate(reader.pages, 1):
        lines = page.extract_text().translate(_CLEAN).strip().splitlines()
        if lines:
            yield heading(1, f"Page {number}")
            yield literal("\n".join(line.rstrip() for line in lines))
