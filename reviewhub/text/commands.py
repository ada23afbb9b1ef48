"""Code blocks as groups of commands, each with the comment that explains it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import dedent

from reviewhub.text.blocks import Block
from reviewhub.text.prose import code_span

_SHELLS = {"", "bash", "sh", "shell", "zsh", "fish", "console", "powershell", "pwsh", "ps1"}
_COMMENTS = re.compile(r"(?:^[ \t]*+#(?!!).*+\n?)++", re.M)
_CHANGE_FOLDER = re.compile(r"\s*+cd [^\n&;|]{1,200}+\s*+")
_SCRIPT = re.compile(r"<<|^[ \t]*+(?:#!|(?:fi|done|esac|\})[ \t]*+$)", re.M)
_NEEDS_LINES = re.compile(r"^[ \t]|#|[\\|&{(,]$", re.M)


@dataclass(frozen=True, slots=True)
class Group:
    """`banner` is an earlier comment that stands alone, and `setup` a `cd` that opens the block."""

    start: int
    end: int
    banner: str = ""
    setup: str = ""


def holds_commands(text: str, block: Block) -> bool:
    """Scripts and other languages only make sense whole."""
    return block.language in _SHELLS and not _SCRIPT.search(text, block.start, block.end)


def command_groups(text: str, block: Block) -> Iterator[Group]:
    start, comment_end, banner, setup = block.start, block.start, "", ""
    for comment in _COMMENTS.finditer(text, block.start, block.end):
        before = text[start : comment.start()]
        if start == block.start and _CHANGE_FOLDER.fullmatch(before):
            setup = before.strip()
        elif text[comment_end : comment.start()].strip():
            yield Group(start, comment.start(), banner, setup)
        elif before.strip():
            banner = opening_comment(before) or banner
        start, comment_end = comment.span()
    yield Group(start, block.end, banner, setup)


def describe_setup(setup: str) -> str:
    return f"(after {code_span(setup)})" if setup else ""


def describe_commands(setup: str, source: str) -> str:
    comment = _COMMENTS.match(source)
    code = describe_code(source[comment.end() if comment else 0 :], commands=True)
    purpose = opening_comment(source).rstrip(".:")
    after = describe_setup(setup) if code else ""
    if "\n" in code:
        label = f"{purpose} {after}".strip()
        return f"{label}:{code}" if label else code
    return f"{': '.join(filter(None, [purpose, code]))} {after}".strip()


def opening_comment(source: str) -> str:
    comment = _COMMENTS.match(source)
    lines = (line.strip().lstrip("#").strip() for line in comment[0].split("\n")) if comment else ()
    return " ".join(line for line in lines if line.strip("-=*#"))


def describe_code(source: str, *, commands: bool = False) -> str:
    code = dedent("\n".join(line.rstrip() for line in source.split("\n"))).strip("\n")
    if "\n" in code and (not commands or _NEEDS_LINES.search(code)):
        fence = "~~~~" if "```" in code else "```"
        return f"\n{fence}\n{code}\n{fence}"
    return ", ".join(code_span(line) for line in code.split("\n") if line)
