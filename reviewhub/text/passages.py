"""A document as passages: each block, or part of one, with the context it stands under."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, zip_longest

from reviewhub.text.blocks import Block, scan
from reviewhub.text.commands import (
    command_groups,
    describe_code,
    describe_commands,
    describe_setup,
    holds_commands,
)
from reviewhub.text.context import (
    NEGATION,
    POINTS_AHEAD,
    SHORT_LEAD,
    Context,
    Passage,
    last_sentence,
)
from reviewhub.text.fitting import fit
from reviewhub.text.outline import read_heading
from reviewhub.text.prose import BOLD_LINE, COLONS, QUOTE_MARKS, plain

_END = Block("break", 0, 0)
_MAX_LABELS = 30
_FULL_STOPS = (".", "!", "。", "！")
_ORDER = re.compile(r"(?:always|never|do not|don['’]t|avoid|prefer|use) \S+ \S", re.I)
_ANNOUNCES = re.compile(r"\b(?:the following|as follows|these)(?: \w+)?\.?$", re.I)
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_SAYS_NOTHING = re.compile(r"(?:</?(?:details|div|p|pre|br|hr)\b[^<>]*+>|[\W_])*+")
_SUMMARY = re.compile(r"(?:<details[^<>]*+>\s*+)?<summary>(?:<\w+>)?([^<>]+)(?:</\w+>){1,2}")
_BARE_LABEL = re.compile(r"\W*+(?:[\w'’]++|do not|(?:never|always|don['’]t) do(?: this)?)", re.I)


@dataclass(slots=True)
class _Lead:
    """A block that governs those indented under it, and the `run` of one kind that follows it."""

    indent: int
    context: Context
    run: str | None = None
    # It governs one paragraph only.
    once: bool = False
    # It looks like the blocks it governs, so the next such lead-in replaces it.
    among_peers: bool = False

    def governs(self, block: Block, *, ends_run: bool) -> bool:
        if block.kind == self.run and self.run in ("code", "header"):
            return True
        if block.indent != self.indent:
            return block.indent > self.indent
        if ends_run and self.among_peers:
            return False
        # An unindented example between two bullets does not end their list.
        return block.kind == self.run or (block.kind == "code" and self.run == "item")


def passages(text: str) -> Iterator[Passage]:
    return _Reader(text).read()


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.sections: list[tuple[int, Context]] = [(0, Context())]
        # The section's context, with any bold line or <summary> that acts as a subheading.
        self.base = Context()
        self.leads: list[_Lead] = []
        self.columns: list[str] = []
        self.table = Context()

    def read(self) -> Iterator[Passage]:
        # Each block is read with the next visible one in sight, since a lead-in depends on it.
        waiting: list[Block] = []
        for following in chain(scan(self.text), [_END]):
            if following.kind != "hidden":
                for block in waiting:
                    yield from self._block(block, following)
                waiting.clear()
            waiting.append(following)

    def _block(self, block: Block, following: Block) -> Iterator[Passage]:
        source = self.text[block.start : block.end]
        match block.kind:
            case "heading":
                yield self._heading(block, following)
            case "hidden":
                yield Passage(block.start, block.end, self.base)
            case "break":
                self._start_subsection("")
            case "header":
                context, self.columns = self._context_of(block), _cells(source)
                names = (name[:SHORT_LEAD] for name in self.columns[:_MAX_LABELS])
                self.table = context.depending_on(" | ".join(self.columns)).labelled(*names)
                yield Passage(block.start, block.end, context)
            case "row":
                yield Passage(block.start, block.end, self.table, _row(self.columns, source))
            case "code":
                yield from self._code(block, self._context_of(block))
            case "paragraph" if summary := _SUMMARY.fullmatch(source):
                self._start_subsection(plain(summary[1]))
                yield Passage(block.start, block.end, self.base)
            case "paragraph" if source == "</details>":
                self._start_subsection("")
            case "paragraph" | "item" if _SAYS_NOTHING.fullmatch(source):
                yield Passage(block.start, block.end, self.base)
            case "paragraph" | "item":
                yield from self._prose(block, following, source)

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
        empty = following is _END or 0 < following.level <= heading.level
        if empty and _ORDER.match(heading.title):
            return Passage(block.start, block.end, context, heading.title)
        return Passage(block.start, block.end, self.base)

    def _start_subsection(self, title: str) -> None:
        section = self.sections[-1][1]
        self.base = section.under_lead(f"{title}:") if title else section
        self.leads.clear()

    def _context_of(self, block: Block, *, ends_run: bool = False) -> Context:
        while self.leads and not self.leads[-1].governs(block, ends_run=ends_run):
            self.leads.pop()
        if not self.leads:
            return self.base
        if self.leads[-1].once:
            self.leads[-1].run = None
        return self.leads[-1].context

    def _prose(self, block: Block, following: Block, source: str) -> Iterator[Passage]:
        body = plain(source)
        bold, colon = bool(BOLD_LINE.fullmatch(source)), body.endswith(COLONS)
        has_follower = following.kind not in ("break", "heading")
        has_children = has_follower and block.kind == "item" and following.indent > block.indent
        is_label = colon and len(body) <= SHORT_LEAD
        is_label = is_label and (has_follower or last_sentence(body) == body)
        context = self._context_of(block, ends_run=colon and not has_children)
        if bold and block.kind == "paragraph" and not block.indent and has_follower and not colon:
            context, is_label = self.sections[-1][1], not _ORDER.match(body)
            self._start_subsection(body)
        elif has_children:
            is_label = (colon or bold or bool(_BARE_LABEL.fullmatch(body))) and len(
                body
            ) <= SHORT_LEAD
            lead = f"{body}:" if is_label and not colon else body
            self.leads.append(_Lead(block.indent, context.under_lead(lead)))
        elif _introduces(block, body, following):
            indent = min(block.indent, following.indent) if not self.leads else block.indent
            once = following.kind == "paragraph" and not (bold or POINTS_AHEAD.search(body))
            among_peers = following.kind == block.kind and not once
            if not colon and _only_announces(body):
                is_label, body = True, body.rstrip(".。") + ":"
            inner = context.under_lead(body)
            self.leads.append(_Lead(indent, inner, following.kind, once, among_peers))
        elif block.kind == "item":
            is_label = is_label and len(body.split()) < 4
        if is_label or not body:
            yield Passage(block.start, block.end, context)
        else:
            yield from fit(source, block.start, context, plain)

    def _code(self, block: Block, context: Context) -> Iterator[Passage]:
        context = context.depending_on(block.language)
        if not holds_commands(self.text, block):
            yield from fit(self.text[block.start : block.end], block.start, context, describe_code)
            return
        banner, under_banner = "", context
        for group in command_groups(self.text, block):
            if group.banner is not banner:
                banner, under_banner = group.banner, context.under_lead(group.banner)
            inner = under_banner.depending_on(group.setup).labelled(describe_setup(group.setup))
            describe = partial(describe_commands, group.setup)
            yield from fit(self.text[group.start : group.end], group.start, inner, describe)


def _introduces(block: Block, body: str, following: Block) -> bool:
    """Whether a block leads in to the blocks after it, though they are not indented under it."""
    if block.kind == "item":
        adjoins = following.indent == block.indent or following.kind in ("code", "header")
        return body.endswith(COLONS) and adjoins and following.kind not in ("break", "heading")
    if body.endswith(COLONS):
        return True
    if following.kind not in ("item", "header", "code") or following.indent < block.indent - 1:
        return False
    last = last_sentence(body)
    return bool(
        not body.endswith(_FULL_STOPS) or POINTS_AHEAD.search(last) or NEGATION.search(last)
    )


def _only_announces(body: str) -> bool:
    """Such as "Things to avoid" or "Never do the following." above a list."""
    if len(body) > 80 or last_sentence(body) != body:
        return False
    if _ANNOUNCES.search(body):
        return True
    return body[-1:].isalpha() and len(body.split()) <= 3 and not _ORDER.match(body)


def _row(columns: list[str], source: str) -> str:
    cells = _cells(source)
    named = zip_longest(columns[: len(cells)], cells, fillvalue="")
    return "; ".join(
        f"{name[:SHORT_LEAD]}: {cell}" if name else cell for name, cell in named if cell
    )


def _cells(row: str) -> list[str]:
    cells = _CELL_EDGE.split(QUOTE_MARKS.sub("", row).lstrip().removeprefix("|"))
    return [plain(cell).replace("\\|", "|") for cell in cells]
