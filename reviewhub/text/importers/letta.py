"""The claims in a Letta memory block, which is loose Markdown with one thought to a line."""

import re
from collections.abc import Iterator

from reviewhub.text.rules import split_rules

_STRUCTURED = re.compile(r"\s|[-*+•]\s|\d+[.)]\s|[#|>]")
_FENCE = re.compile(r"\s*(?:```|~~~)")
# Not after "Dr." or "J.", and not before a sentence that leans on the last one.
_SENTENCE_BREAK = re.compile(
    r"(?<=[.!?])(?<!\b\w\.)(?<!\b[A-Z][a-z]\.)(?<!\b(?:Mrs|Inc|Ltd|etc)\.)"
    r"(?<!\bProf\.)(?<!\bvs\.) +(?=[A-Z])"
    r"(?!(?:It|Its|This|That|These|Those|But|However|Otherwise|Instead|Then|Except|Unless)\b)"
    r"|(?<=[。！？])(?=\w)"
)


def block_claims(text: str) -> list[str]:
    return [rule.claim for rule in split_rules("\n".join(_paragraphs(text)))]


def _paragraphs(text: str) -> Iterator[str]:
    """Make each plain sentence a paragraph. Lists, tables and code keep their lines."""
    fenced, unfinished = False, False
    for line in text.splitlines():
        fence = bool(_FENCE.match(line))
        if fenced or fence or _STRUCTURED.match(line):
            yield line
        else:
            wrapped = unfinished and line[:1].islower() and ": " not in line[:40]
            yield ("" if wrapped else "\n") + _SENTENCE_BREAK.sub("\n\n", line)
        fenced ^= fence
        unfinished = not line.rstrip().endswith((".", "!", "?"))
