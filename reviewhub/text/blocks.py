"""Markdown's block structure, as a stream with exact offsets.

A CommonMark parser builds a tree, gives only line numbers and drops what nests too deeply.
This scanner makes one pass in constant memory and leaves nesting to its caller, as indents.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from reviewhub.text.prose import BOLD_LINE, COLONS

Kind = Literal["heading", "paragraph", "item", "header", "row", "code", "hidden", "break"]

_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\n(?=(?:#.*\n)*+[\w\"'-]+[ \t]*[:=])(?:.*\n)*?(?:\1|\.\.\.)[ \t]*$", re.M
)
_LINE = re.compile(
    r"""(?P<margin>[^\S\n]*+)(?P<quotes>(?:[ \t]*+>(?![=\d]))*+)(?P<pad>[^\S\n]*+)
    (?: (?P<rule>(?:=++|-++|(?:-[ \t]*+){3,}+|(?:\*[ \t]*+){3,}+|(?:_[ \t]*+){3,}+)[ \t]*+$)
      | (?P<divider>(?=[-: \t]*+\|)(?=[|: \t]*+-)[-|: \t]++$)
      | (?P<hashes>\#{1,6})(?:[^\S\n]++|$)
      | (?P<marker>(?:[-*+•◦▪]|(?P<number>[0-9]{1,9})[.)])(?:[^\S\n]++|$))?
        (?P<fence>`{3,}+(?=[^`\n]*+$)|~{3,}+)?
    )(?P<rest>.*)\n?""",
    re.M | re.X,
)
_FENCE_END = re.compile(r"^([ \t>]*+)(`{3,}+|~{3,}+)[ \t]*+$", re.M)
_BLANK_LINES = re.compile(r"\s*\n|")
_CODE_INDENT = 4


@dataclass(slots=True)
class Block:
    """`start` and `end` bound the content, without bullet, heading marks or fence."""

    kind: Kind
    start: int
    end: int
    indent: int = 0
    level: int = 0
    language: str = ""


def scan(text: str) -> Iterator[Block]:
    """Yield the blocks in order. Front matter and comments are `hidden`."""
    return _Scanner(text).blocks()


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self.open: Block | None = None
        self.quote_depth = 0
        self.list_indent = 0
        self.in_table = False
        self.last_comment_end = text.rfind("-->")

    def blocks(self) -> Iterator[Block]:
        if front := _FRONT_MATTER.match(self.text):
            self.position = front.end()
            yield Block("hidden", 0, front.end())
        while self.position < len(self.text) and (line := _LINE.match(self.text, self.position)):
            self.position = line.end()
            yield from self._read(line)
        yield from self._close()

    def _close(self) -> Iterator[Block]:
        if self.open:
            yield self.open
        self.open, self.in_table = None, False

    def _read(self, line: re.Match[str]) -> Iterator[Block]:
        margin, quotes, pad, rule, divider, hashes, marker, _, fence, rest = line.groups()
        start, end = line.end("pad"), line.start() + len(line[0].rstrip())
        if start >= end:
            yield from self._close()
            if blank := _BLANK_LINES.match(self.text, self.position):
                self.position = blank.end()
            return
        indent = _width(margin) + _width(pad.removeprefix(" "))
        indented = indent >= self.list_indent + _CODE_INDENT
        depth, block = quotes.count(">"), self.open
        if depth > self.quote_depth or (block and block.kind == "code" and not indented):
            yield from self._close()
            block = None
        quoted, self.quote_depth = depth or self.quote_depth, depth

        if rule and block and not quoted and self._underlines(block, rule.rstrip(), indent):
            block.kind, block.level = "heading", 1 if rule[0] == "=" else 2
            yield from self._close()
        elif rule and not indented:
            yield from self._close()
            if len(rule.strip()) > 1:
                yield Block("break", start, end, indent)
        elif divider and block and (header := self._take_header(block)):
            if block.end <= block.start:
                self.open = None
            yield from self._close()
            self.in_table = True
            yield header
        elif hashes and indent < _CODE_INDENT and not depth:
            yield from self._close()
            self.list_indent = 0
            yield Block("heading", min(line.start("rest"), end), end, level=len(hashes))
        elif fence and not indented:
            yield from self._close()
            yield self._fenced(line, indent + _width(marker or ""))
        elif marker and self._starts_item(line, indent):
            yield from self._close()
            self.list_indent = indent + _width(marker)
            if rest:
                self.open = Block("item", line.start("rest"), end, indent)
        elif self._starts_comment(line.start(), start):
            yield from self._close()
            self.position = self.text.index("-->", start) + len("-->")
            yield Block("hidden", start, self.position)
        elif self.in_table and "|" in line[0]:
            yield Block("row", start, end, indent)
        elif block and not _is_next_label(block, self.text[start:end], indent):
            block.end = end
        else:
            yield from self._close()
            self.list_indent = min(self.list_indent, indent)
            self.open = Block("code" if indented else "paragraph", start, end, indent)

    def _underlines(self, block: Block, rule: str, indent: int) -> bool:
        return (
            block.kind == "paragraph"
            and min(self.list_indent, block.indent) <= indent < _CODE_INDENT
            and (not rule.strip("=") or (len(rule) > 1 and not rule.strip("-")))
        )

    def _take_header(self, block: Block) -> Block | None:
        """Cut a table's header row from the end of the block before the divider."""
        start = max(block.start, self.text.rfind("\n", block.start, block.end) + 1)
        if self.text.find("|", start, block.end) < 0:
            return None
        header = Block("header", start, block.end, self.list_indent)
        block.end = block.start + len(self.text[block.start : start].rstrip())
        return header

    def _starts_item(self, line: re.Match[str], indent: int) -> bool:
        """A wrapped line may begin with a number, such as a year that ends a sentence."""
        if self.open is None or line["number"] in (None, "1") or indent < self.list_indent:
            return True
        return self.text[self.open.end - 1] in ":.："

    def _starts_comment(self, line_start: int, start: int) -> bool:
        """Only a line's first comment is a block, or a line of them would be read for each."""
        return (
            self.text.startswith("<!--", start)
            and start < self.last_comment_end
            and (not line_start or self.text[line_start - 1] == "\n")
        )

    def _fenced(self, line: re.Match[str], indent: int) -> Block:
        start, end = self.position, len(self.text)
        self.position = end
        for closing in _FENCE_END.finditer(self.text, start):
            limit = indent + len(line["quotes"]) + _CODE_INDENT
            if closing[2].startswith(line["fence"]) and _width(closing[1]) < limit:
                end, self.position = closing.span()
                break
        language = line["rest"].strip().partition(" ")[0].lower()
        return Block("code", start, end, indent, language=language)


def _is_next_label(block: Block, line: str, indent: int) -> bool:
    """CommonMark would join an unindented "Don't:" to the last bullet of the "Do:" list."""
    if block.kind != "item" or indent > block.indent or line[0].islower():
        return False
    return line.endswith(COLONS) or bool(BOLD_LINE.fullmatch(line))


def _width(space: str) -> int:
    return len(space.expandtabs(4))
