"""A long source is shown a part at a time. Parts overlap, so any quote fits in one of them."""

from typing import Any

from django.http import HttpRequest

from reviewhub.models import SourceRevision
from reviewhub.queries.sources import Slices

PART_CHARS, OVERLAP_CHARS = 100_000, 16_000


def number_in(request: HttpRequest, name: str) -> int:
    asked = request.GET.get(name, "")
    return int(asked) if asked.isdecimal() and len(asked) < 10 else 0


def part_of(request: HttpRequest, revision: SourceRevision, at: int, to: int) -> dict[str, Any]:
    """What `sources/text.html` needs: the part that was asked for, or else the one with `at`."""
    parts = max(-(-(revision.length - OVERLAP_CHARS) // PART_CHARS), 1)
    part = min(number_in(request, "part") or at // PART_CHARS + 1, parts)
    offset = (part - 1) * PART_CHARS
    span = (revision.id, offset, offset + PART_CHARS + OVERLAP_CHARS)
    text = Slices([span]).text(*span)
    start, end = (at - offset, to - offset) if offset <= at < to else (0, 0)
    pieces = {"before": text[:start], "found": text[start:end], "after": text[end:]}
    return {**pieces, "offset": offset, "part": part, "parts": parts}
