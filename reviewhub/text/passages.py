"""A document as passages: each block, or part of one, with the context it stands under."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise, zip_longest

from reviewhub.text.blocks import Block, scan
from reviewhub.text.commands import command_groups, describe_code, describe_commands, holds_commands
from reviewhub.text.context import (
    COLONS,
    NEGATION,
    POINTS_AHEAD,
    SHORT_LEAD,
    Context,
    last_sentence,
)
from reviewhub.text.outline import read_heading
from reviewhub.text.prose import SENTENCE_END, code_span, plain

MAX_CLAIM = 4_000
MAX_QUOTE = 16_000

_FULL_STOPS = (".", "!", "。", "！")
_BOLD_LINE = re.compile(r"(?:[^\w\s*]{1,3} )?(\*\*|__)[^*\n]{1,80}(?<![.!。])\1:?")
_ORDER = re.compile(r"(?:always|never|do not|don['’]t|avoid|prefer|use) \S+ \S", re.I)
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_LINE_END = re.compile(r"\n")
_ANY_END = re.compile(rf"\n|{SENTENCE_END.pattern}")
_SAYS_NOTHING = re.compile(r"(?:[\W_]|(?<=<)/?(?:details|div|p|br|hr)\b[^<>]*+(?=>))*+")


@dataclass(frozen=True, slots=True)
class Passage:
    """`body` is what the passage says; it is empty for headings, lead-ins and comments."""

    start: int
    end: int
    context: Context
    body: str = ""


@dataclass(slots=True)
class _Lead:
    """A block that governs those indented under it or, if `run` is set, those that follow it."""

    indent: int
    context: Context
    run: str | None = None


def passages(text: str) -> Iterator[Passage]:
    return _Reader(text).read()


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.sections: list[tuple[int, Context]] = [(0, Context())]
        # The section's context, with the bold line that acts as a subheading, if there is one.
        self.base = Context()
        self.leads: list[_Lead] = []
        self.columns: list[str] = []
        self.table = Context()

    def read(self) -> Iterator[Passage]:
        visible = (block for block in scan(self.text) if block.kind != "hidden")
        position = 0
        for block, following in pairwise(chain(visible, [Block("break", 0, 0)])):
            for passage in self._block(block, following):
                yield from self._between(position, passage.start, passage.context)
                position = passage.end
                yield passage
        yield from self._between(position, len(self.text), self.base)

    def _between(self, start: int, end: int, context: Context) -> Iterator[Passage]:
        """Front matter and comments say nothing, but may be cited."""
        gap = self.text[start:end]
        if start == 0 and gap.startswith(("---\n", "+++\n")):
            yield Passage(0, len(gap.rstrip("#*- \n")), Context())
        elif "<!--" in gap and "-->" in gap:
            yield Passage(start + gap.index("<!--"), start + gap.rindex("-->") + 3, context)

    def _block(self, block: Block, following: Block) -> Iterator[Passage]:
        if block.kind == "heading":
            yield self._heading(block, following)
            return
        context = self._context_of(block)
        match block.kind:
            case "header":
                source = self.text[block.start : block.end]
                self.columns = [cell[:SHORT_LEAD] for cell in _cells(source)]
                self.table = context.depending_on(" | ".join(_cells(source)))
                yield Passage(block.start, block.end, context)
            case "row":
                yield from self._fit(block.start, block.end, self.table, self._describe_row)
            case "code":
                yield from self._code(block, context)
            case "paragraph" | "item":
                yield from self._prose(block, following, context)

    def _heading(self, block: Block, following: Block) -> Passage:
        heading = read_heading(self.text, block)
        level, context = self.sections[-1]
        if self.leads and self.leads[-1].run == "heading" and heading.level > level:
            self.sections[-1] = (level, self.leads[-1].context)
        while self.sections[-1][0] >= heading.level:
            self.sections.pop()
        context = self.sections[-1][1]
        self.base = context.under_heading(heading.title, self.text[block.start : block.end])
        self.sections.append((heading.level, self.base))
        self.leads.clear()
        empty = following.end == 0 or 0 < following.level <= heading.level
        if empty and _ORDER.match(heading.title):
            return Passage(block.start, block.end, context, heading.title)
        return Passage(block.start, block.end, self.base)

    def _context_of(self, block: Block) -> Context:
        while self.leads:
            lead = self.leads[-1]
            if block.kind in (lead.run, "row") or block.indent > lead.indent:
                if lead.run == "paragraph" and block.indent <= lead.indent:
                    lead.run = None
                return lead.context
            self.leads.pop()
        return self.base

    def _prose(self, block: Block, following: Block, context: Context) -> Iterator[Passage]:
        source = self.text[block.start : block.end]
        body = plain(source)
        bold, colon = bool(_BOLD_LINE.fullmatch(source)), body.endswith(COLONS)
        has_follower = following.kind not in ("break", "heading")
        is_label = colon and len(body) <= SHORT_LEAD and last_sentence(body) == body
        if bold and block.kind == "paragraph" and not colon and not block.indent and has_follower:
            context = self.sections[-1][1]
            self.base, is_label = context.under_lead(f"{body}:"), not _ORDER.match(body)
            self.leads.clear()
        elif has_follower and following.indent > block.indent and block.kind == "item":
            is_label = (colon or bold or body.isalnum()) and len(body) <= SHORT_LEAD
            lead = body if colon or not is_label else f"{body}:"
            self.leads.append(_Lead(block.indent, context.under_lead(lead)))
        elif _introduces(block, body, following):
            is_label = colon and has_follower and len(body) <= SHORT_LEAD
            is_label = is_label or (colon and last_sentence(body) == body and len(body) < 80)
            self.leads.append(_Lead(block.indent, context.under_lead(body), following.kind))
        elif block.kind == "item":
            is_label = is_label and len(body.split()) < 4
        if is_label:
            yield Passage(block.start, block.end, context)
        else:
            yield from self._fit(block.start, block.end, context, plain, body)

    def _code(self, block: Block, context: Context) -> Iterator[Passage]:
        context = context.depending_on(block.language)
        if not holds_commands(self.text, block):
            yield from self._fit(block.start, block.end, context, describe_code)
            return
        banner, under_banner = "", context
        for group in command_groups(self.text, block):
            if group.banner is not banner and (banner := group.banner):
                under_banner = context.under_lead(banner)
            inner = under_banner if banner else context
            describe = partial(_describe_after, group.setup)
            yield from self._fit(group.start, group.end, inner.depending_on(group.setup), describe)

    def _describe_row(self, source: str) -> str:
        cells = _cells(source)
        named = zip_longest(self.columns[: len(cells)], cells, fillvalue="")
        return "; ".join(f"{name}: {cell}" if name else cell for name, cell in named if cell)

    def _fit(
        self, start: int, end: int, context: Context, describe: Callable[[str], str], body: str = ""
    ) -> Iterator[Passage]:
        """The block as one passage, or as several if it is over a limit."""
        source = self.text[start:end]
        body = body or describe(source)
        room = MAX_CLAIM - len(context.claim(": ", every_heading=True))
        parts = [(start, source, body)]
        if len(body) > room or len(source) > MAX_QUOTE:
            context = context.depending_on(source)
            size = max(room - 100, SHORT_LEAD)
            parts = [(start + at, part, said) for at, part, said in _parts(source, size, describe)]
        for at, part, said in parts:
            if quote := part.strip():
                first = at + len(part) - len(part.lstrip())
                said = "" if describe is plain and _SAYS_NOTHING.fullmatch(said) else said
                yield Passage(first, first + len(quote), context, said)


def _introduces(block: Block, body: str, following: Block) -> bool:
    """Whether a block leads in to the blocks after it, though they are not indented under it."""
    if block.kind == "item":
        return body.endswith(COLONS) and following.kind in ("code", "header")
    if body.endswith(COLONS):
        return True
    if following.kind not in ("item", "header", "code") or following.indent < block.indent:
        return False
    last = last_sentence(body)
    return bool(
        not body.endswith(_FULL_STOPS) or POINTS_AHEAD.search(last) or NEGATION.search(last)
    )


def _describe_after(setup: str, source: str) -> str:
    body = describe_commands(source)
    return f"{body} (after {code_span(setup)})" if setup and body else body


def _cells(row: str) -> list[str]:
    cells = _CELL_EDGE.split(row.lstrip("> \t").removeprefix("|"))
    return [plain(cell).replace("\\|", "|") for cell in cells]


def _parts(
    source: str, size: int, describe: Callable[[str], str]
) -> Iterator[tuple[int, str, str]]:
    """Cut at sentence ends, else line ends. A stretch with neither stays whole."""
    start = 0
    while start < len(source):
        end = len(source) if len(source) - start <= size else _cut(source, start, start + size)
        part = source[start:end]
        said = describe(part)
        if len(said) > size + 50 and len(part) <= size and size > SHORT_LEAD:
            for at, smaller, said in _parts(part, size // 2, describe):
                yield start + at, smaller, said
        else:
            yield start, part, said
        start = end


def _cut(source: str, start: int, limit: int) -> int:
    for boundary in (SENTENCE_END, _LINE_END):
        if ends := [found.end() for found in boundary.finditer(source, start, limit)]:
            return ends[-1]
    later = _ANY_END.search(source, limit)
    return later.end() if later else len(source)
