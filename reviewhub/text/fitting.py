"""Cutting a long block into passages that each fit a record."""

import re
from collections.abc import Callable, Iterator

from reviewhub.formats.record import MAX_CLAIM_CHARS, MAX_QUOTE_CHARS
from reviewhub.text.commands import opening_comment
from reviewhub.text.context import NEGATION, Context, Passage
from reviewhub.text.prose import SENTENCE_END, plain

_MIN_PART = 200
_LINE_END = re.compile(r"\n")
_SENTENCE_OR_LINE_END = re.compile(rf"\n|{SENTENCE_END.pattern}")
_OPENING = re.compile(r"[^:.!?]{1,200}:(?=\s)")

Describe = Callable[[str], str]


def fit(source: str, offset: int, context: Context, describe: Describe) -> Iterator[Passage]:
    """The block at `offset` as one passage, or as several if it is over a limit."""
    if len(source) <= MAX_QUOTE_CHARS and len(body := describe(source)) <= _room(context):
        yield from _trimmed(source, offset, context, body)
        return
    context = later = context.depending_on(source)
    if opening := _opening(source, describe):
        later = context.under_lead(opening)
    for start, part, body in _parts(source, _room(later), _room(later), describe):
        yield from _trimmed(part, offset + start, later if start else context, body)


def _room(context: Context) -> int:
    return MAX_CLAIM_CHARS - len(context.claim(": ", every_heading=True))


def _trimmed(part: str, offset: int, context: Context, body: str) -> Iterator[Passage]:
    if quote := part.strip():
        start = offset + len(part) - len(part.lstrip())
        yield Passage(start, start + len(quote), context, body)


def _opening(source: str, describe: Describe) -> str:
    """The comment or the "Never do these:" that opens a block, which every part needs."""
    if describe is not plain:
        return opening_comment(source)
    opening = _OPENING.match(source)
    return plain(opening[0]) if opening and NEGATION.search(opening[0]) else ""


def _parts(source: str, size: int, room: int, describe: Describe) -> Iterator[tuple[int, str, str]]:
    start = 0
    while start < len(source):
        end = _cut(source, start, start + max(size, _MIN_PART), prose=describe is plain)
        part = source[start:end]
        body = describe(part)
        if len(body) > room and _MIN_PART < len(part) <= size:
            for at, smaller, said in _parts(part, size // 2, room, describe):
                yield start + at, smaller, said
        else:
            yield start, part, body
        start = end


def _cut(source: str, start: int, limit: int, *, prose: bool) -> int:
    """The last sentence end before `limit`, else line end, else the first one after it."""
    if limit >= len(source):
        return len(source)
    for boundary in (SENTENCE_END, _LINE_END) if prose else (_LINE_END,):
        if ends := [found.end() for found in boundary.finditer(source, start, limit)]:
            return ends[-1]
    later = (_SENTENCE_OR_LINE_END if prose else _LINE_END).search(source, limit - 1)
    return later.end() if later else len(source)
