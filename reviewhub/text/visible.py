"""Naming the characters that a reviewer could not otherwise see."""

import re
import unicodedata
from functools import lru_cache

# Invisible, yet classed as letters, marks or symbols, so str.isprintable accepts them.
_BLANK = (
    r"\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc"
    r"\U0001d159\U000e0100-\U000e01ef"
)
_PICTURE = (
    r"[\u00a9\u00ae\u203c\u2049\u2122\u2139\u2194-\u2199\u21a9\u21aa\u231a\u231b\u2328\u23cf"
    r"\u23e9-\u23fa\u24c2\u25aa\u25ab\u25b6\u25c0\u25fb-\u25fe\u2600-\u27bf\u2934\u2935"
    r"\u2b05-\u2b07\u2b1b\u2b1c\u2b50\u2b55\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]"
)
# Only the three flags in general use: any other run of tags can spell out hidden text.
_FLAG_TAGS = "|".join(
    "".join(chr(0xE0000 + ord(letter)) for letter in region)
    for region in ("gbeng", "gbsct", "gbwls")
)
_EMOJI_OR_SUSPECT = re.compile(
    rf"(?P<emoji>\U0001f3f4(?:{_FLAG_TAGS})\U000e007f|(?<=[0-9#*])\ufe0f\u20e3"
    rf"|{_PICTURE}[\ufe0e\ufe0f]?(?:\u200d(?={_PICTURE}))?)|[^\t\n -~]"
)
_HAS_BLANK = re.compile(f"[{_BLANK}]")
_UNNAMED = {"Cc": "CONTROL CHARACTER", "Co": "PRIVATE USE", "Cs": "SURROGATE"}
_CONTROL_NAMES = {"\r": "CARRIAGE RETURN", "\x1b": "ESCAPE", "\b": "BACKSPACE", "\x7f": "DELETE"}


def reveal(text: str) -> list[tuple[str, str]]:
    """Runs of (text, label) that rejoin to `text`. Only a hidden character has a label."""
    printable = text.replace("\n", "").replace("\t", "").isprintable()
    if printable and (text.isascii() or not _HAS_BLANK.search(text)):
        return [(text, "")] if text else []
    runs, position = [], 0
    for found in _EMOJI_OR_SUSPECT.finditer(text):
        if not found["emoji"] and (label := _label(found[0])):
            if position < found.start():
                runs.append((text[position : found.start()], ""))
            runs.append((found[0], label))
            position = found.end()
    if position < len(text):
        runs.append((text[position:], ""))
    return runs


@lru_cache(maxsize=8192)
def _label(character: str) -> str:
    if character.isprintable() and not _HAS_BLANK.match(character):
        return ""
    unnamed = _UNNAMED.get(unicodedata.category(character), "UNASSIGNED")
    name = unicodedata.name(character, _CONTROL_NAMES.get(character, unnamed))
    return f"U+{ord(character):04X} {name}"
