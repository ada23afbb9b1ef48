"""The text that a browser shows for an HTML file, as far as the file alone can tell."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from reviewhub.text.documents import markdown
from reviewhub.text.documents.markdown import MAX_DEPTH, UnreadableSource
from reviewhub.text.prose import code_span, word_set

MAX_HIDING_RULES = 500

_MAX_UNCLOSED = 5_000
# Spans are followed this far, which bounds what a small file can grow to.
_MAX_COLUMNS = 99
_TOO_DEEP = f"The HTML nests more than {MAX_DEPTH} elements deep. Save it as text or PDF."
_UNSHOWN = word_set(
    "head title script style template noscript noembed noframes iframe object svg canvas audio "
    "video datalist select rp"
)
_BLOCKS = word_set(
    "address article aside blockquote body caption center dd details dialog div dl dt fieldset "
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main menu nav ol p pre "
    "section summary table ul"
)
_NEEDS_NO_END = word_set(
    "area base br col embed hr img input li link meta option p source td th tr track wbr"
)
_TAG = re.compile(r"<!--.*?(?:-->|\Z)|<(/?)([a-z][a-z0-9-]*+)", re.I | re.S)
_CSS_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.S)
_CSS_PIECE = re.compile(r"([^{}]*+)([{}]|\Z)")
_HIDES = re.compile(
    r"""(?<![\w-])(?:display\s*+:\s*+none|(?:content-)?visibility\s*+:\s*+(?:hidden|collapse)
    |(?:opacity|font-size)\s*+:\s*+0(?:\.0++)?(?![\d.])|color\s*+:\s*+transparent
    |(?:left|top|text-indent)\s*+:\s*+-\d{4}|clip\s*+:\s*+rect\(\s*+[01](?:px)?[\s,]++[01]\D
    |(?:max-)?(?:height|width)\s*+:\s*+0(?![\d.])(?=[^{}]{0,200}overflow\s*+:\s*+hidden))""",
    re.I | re.X,
)
_SPACES = re.compile(r"[ \t\n\r\f]+")

# A piece of text, and whether it is a finished block.
Piece = tuple[str, bool]


def read_html(source: str) -> str:
    _check_nesting(source)
    tree = LexborHTMLParser(source)
    if tree.root is None:
        return ""
    return _Reader(_hidden_by_style_sheets(tree)).text(tree.root, 0)


def _check_nesting(source: str) -> None:
    """Parsing is quadratic in depth, so a rough count comes first."""
    unclosed: Counter[str] = Counter()
    total = 0
    for tag in _TAG.finditer(source):
        name, step = (tag[2] or "").lower(), -1 if tag[1] else 1
        if name and name not in _NEEDS_NO_END and unclosed[name] + step >= 0:
            unclosed[name] += step
            if (total := total + step) > _MAX_UNCLOSED:
                raise UnreadableSource(_TOO_DEEP)


def _hidden_by_style_sheets(tree: LexborHTMLParser) -> set[int]:
    sheets = [node.text() for node in tree.css("style") if node.attributes.get("media") != "print"]
    selectors = {found for sheet in sheets for found in _hiding_selectors(sheet)}
    if len(selectors) > MAX_HIDING_RULES:
        raise UnreadableSource(
            f"The HTML has over {MAX_HIDING_RULES} style rules that hide text. Print it to PDF."
        )
    hidden: set[int] = set()
    for selector in selectors:
        with suppress(SelectolaxError):  # a browser, too, skips a selector that it cannot parse
            hidden.update(node.mem_id for node in tree.css(selector))
    return hidden


def _hiding_selectors(sheet: str) -> Iterator[str]:
    opened: list[tuple[str, bool]] = []
    for text, brace in _CSS_PIECE.findall(_CSS_COMMENT.sub("", sheet)):
        if brace == "{":
            selector = text.rpartition(";")[2].strip()
            on_paper = selector.split()[:2] == ["@media", "print"]
            opened.append((selector, on_paper or bool(opened and opened[-1][1])))
        elif opened:
            selector, on_paper = opened.pop()
            if not on_paper and _HIDES.search(text):
                yield selector


class _Reader:
    def __init__(self, hidden: set[int]) -> None:
        self.hidden = hidden

    def text(self, parent: LexborNode, depth: int) -> str:
        blocks: list[str] = []
        run: list[str] = []
        for text, is_block in [*self._pieces(parent, depth), ("", True)]:
            if is_block:
                lines = map(markdown.one_line, "".join(run).split("\n"))
                blocks += [markdown.literal("\n".join(lines).strip()), text]
                run = []
            else:
                run.append(text)
        return markdown.document(blocks)

    def _shown(self, parent: LexborNode, depth: int) -> Iterator[LexborNode]:
        if depth > MAX_DEPTH:
            raise UnreadableSource(_TOO_DEEP)
        for node in parent.iter(include_text=True):
            if node.is_text_node or (node.is_element_node and not self._is_hidden(node)):
                yield node

    def _is_hidden(self, node: LexborNode) -> bool:
        attributes = node.attributes
        return (
            node.tag in _UNSHOWN
            or node.mem_id in self.hidden
            or "hidden" in attributes
            or (node.tag == "dialog" and "open" not in attributes)
            or bool(_HIDES.search(_CSS_COMMENT.sub("", attributes.get("style") or "")))
        )

    def _pieces(self, parent: LexborNode, depth: int) -> Iterator[Piece]:
        for node in self._shown(parent, depth):
            if node.is_text_node:
                yield _SPACES.sub(" ", node.text_content or ""), False
            elif node.tag == "br":
                yield "\n", False
            elif node.tag in _BLOCKS:
                yield self._block(node, depth + 1), True
            elif node.tag == "code":
                code = markdown.one_line(self._verbatim(node, depth + 1))
                yield code and code_span(code), False
            elif node.tag in ("del", "s", "strike"):
                struck = markdown.one_line(self._verbatim(node, depth + 1))
                yield struck and f"~~{struck}~~", False
            elif node.tag == "sup":
                for text, is_block in self._pieces(node, depth + 1):
                    yield markdown.superscript(text), is_block
            else:
                yield from self._pieces(node, depth + 1)

    def _verbatim(self, node: LexborNode, depth: int) -> str:
        if node.is_text_node or node.tag == "br":
            return node.text_content or "\n"
        return "".join([self._verbatim(child, depth + 1) for child in self._shown(node, depth)])

    def _block(self, node: LexborNode, depth: int) -> str:
        match node.tag:
            case "h1" | "h2" | "h3" | "h4" | "h5" | "h6" as tag:
                return markdown.heading(int(tag[1]), self.text(node, depth))
            case "li":
                return markdown.bullet("-", self.text(node, depth))
            case "pre":
                code = self._verbatim(node, depth).strip("\n")
                fence = "`" * (max(map(len, re.findall("`+", code + " ``"))) + 1)
                return code and f"{fence}\n{code}\n{fence}"
            case "table":
                return self._table(node, depth)
        return self.text(node, depth)

    def _table(self, node: LexborNode, depth: int) -> str:
        captions: list[str] = []
        rows: list[list[str]] = []
        for part in self._shown(node, depth):
            if part.tag == "caption":
                captions.append(self.text(part, depth + 1))
            elif part.is_element_node:
                rows += self._rows(part, depth)
        return markdown.document([*captions, markdown.table(rows)])

    def _rows(self, group: LexborNode, depth: int) -> Iterator[list[str]]:
        """What a cell spans is left empty, so that every other cell keeps its column."""
        # By column, the last row that a cell above reaches.
        covered: dict[int, float] = {}
        for number, row in enumerate(_elements(self._shown(group, depth))):
            cells: list[str] = []
            for cell in _elements(self._shown(row, depth + 2)):
                while covered.get(len(cells), -1) >= number:
                    cells.append("")
                first, width = len(cells), min(_span(cell, "colspan") or 1, _MAX_COLUMNS)
                cells += [self.text(cell, depth + 3), *[""] * (width - 1)]
                # A height of 0 is the rest of the group.
                last = number + (_span(cell, "rowspan") or math.inf) - 1
                covered |= dict.fromkeys(range(first, min(len(cells), _MAX_COLUMNS)), last)
            yield cells


def _elements(nodes: Iterator[LexborNode]) -> Iterator[LexborNode]:
    return (node for node in nodes if node.is_element_node)


def _span(cell: LexborNode, name: str) -> int:
    span = (cell.attributes.get(name) or "").strip()
    return int(span) if span.isdecimal() and len(span) < 10 else 1
