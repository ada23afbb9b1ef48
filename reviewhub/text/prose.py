"""Small facts about words and inline Markdown."""

import re

# Scripts written without spaces between words: Thai to Khmer, kana and Han.
UNSPACED = (
    r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u2fdf\u3001-\u30ff\u3400-\u9fff"
    r"\uf900-\ufaff\uff01-\uff9f\U00020000-\U0003ffff"
)
WORD_CHARACTER = rf"(?:[^\W{UNSPACED}]|[\u0300-\u036f\u0900-\u0963])"
WORD = re.compile(rf"{WORD_CHARACTER}++|[{UNSPACED}]")
SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)[.!?][\"'”’)*_]{0,4}\s+|[。！？]\s*")

LIGATURES = str.maketrans(
    {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"}
)
COLONS = (":", "：")
BOLD_LINE = re.compile(r"(?:[^\w\s*]{1,3} )?(\*\*|__)[^*\n]{1,80}(?<![.!。])\1:?")

_CODE = r"(?P<code>(?<!`)(?P<ticks>`{1,3})(?!`).{1,500}?(?<!`)(?P=ticks)(?!`))"
_CODE_OR_COMMENT = re.compile(rf"{_CODE}|<!--(?:(?!<!--).)*?-->", re.S)
# Stricter than CommonMark, so that bare globs, products and __dunder__ names keep their marks.
_CODE_OR_EMPHASIS = re.compile(
    rf"""{_CODE}|(?=[*_])(?<![^\s(\["'“‘—–{UNSPACED}])(?!__[a-z]+__)
    (?P<mark>\*{{1,3}}+|_{{1,3}}+)(?![\s/,)]|(?<!\*\*)\.)
    (?P<inner>(?:`[^`]{{1,500}}+`|(?<=\s)(?!(?P=mark))\*\w[^*`]{{0,200}}+(?<!\s)\*|(?!(?P=mark))[^`]){{1,999}}+)
    (?<![\s\\])(?<!\w[/.](?=\*(?!\*)\S))
    (?P=mark)(?![*_]|{WORD_CHARACTER})""",
    re.X,
)
_UNSPACED_WRAP = re.compile(rf"(?<=[{UNSPACED}])\n(?=[{UNSPACED}])")
QUOTE_MARKS = re.compile(r"^[ \t]*+(?:>(?![=\d])[ \t]*+)++", re.M)
_CODE_OR_SPACES = re.compile(rf"{_CODE}|[ \t]{{2,}}")


def word_set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def words(text: str) -> list[str]:
    return WORD.findall(text.casefold())


def plain(markdown: str) -> str:
    """One line without emphasis marks or comments. Code, links and ~~strikes~~ stay."""
    text = markdown
    if "<!--" in text:
        text = _CODE_OR_COMMENT.sub(lambda found: found["code"] or "", text)
    if "\n" in text:
        lines = [line.strip() for line in QUOTE_MARKS.sub("", text).split("\n")]
        if BOLD_LINE.fullmatch(lines[0]) and ":" not in lines[0] and lines[1][:1].isupper():
            lines[0] += ":"
        text = _UNSPACED_WRAP.sub("", "\n".join(lines)).replace("\n", " ")
    if "  " in text:
        text = _CODE_OR_SPACES.sub(lambda found: found["code"] or " ", text)
    return _without_emphasis(text).strip()


def _without_emphasis(text: str, depth: int = 3) -> str:
    if not depth or ("*" not in text and "_" not in text):
        return text
    return _CODE_OR_EMPHASIS.sub(
        lambda found: found["code"] or _without_emphasis(found["inner"], depth - 1), text
    )


def code_span(code: str) -> str:
    return f"`` {code} ``" if "`" in code else f"`{code}`"
