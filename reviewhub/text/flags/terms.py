"""A text as terms that can be compared: stems, numbers by value, dates, names and negations."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from operator import itemgetter
from typing import Literal, NamedTuple

from reviewhub.text.flags import english
from reviewhub.text.prose import UNSPACED, WORD_CHARACTER

Kind = Literal["word", "name", "code", "number", "date", "negation", "small", "stop"]


class Term(NamedTuple):
    """`small` is a word of grammar, and `stop` is punctuation that ends a clause."""

    kind: Kind
    key: str
    text: str


_LETTER = rf"[^\W\d_{UNSPACED}]"
_TOKEN = re.compile(
    rf"""fail(?:s|ed)?\ to\b|[A-Za-z]++(?=[ ,]|$)|`[^`\n]{{1,200}}+`|\d{{4}}-\d\d-\d\d
    |(?:(?<![^\s(])[-−])?(?:\d{{1,3}}(?:,\d{{3}})++(?!\d)|\d++)(?:[.:·]\d++)*+
        (?:\^[-−]?\d++|st\b|nd\b|rd\b|th\b|k\b)?
    |(?:[A-Z]\.){{2,}}+|{_LETTER}{WORD_CHARACTER}*+(?:['’]{_LETTER}++|[-‐]\d++\b|\+\+|\#)?
    |[月火水木金土日]曜日?|禁止|ない|ません|[.!?;:,](?!\S)|[{UNSPACED}%$€£¥<>❌🚫⛔]""",
    re.X,
)
# What NFKC would join to the digit before it, or part from it.
_AFTER_A_DIGIT = re.compile(
    r"(?<=\d)(?:(?P<power>(?=[⁰¹²³⁴-⁹⁻]))|(?=[₀-₉¼-¾⅐-⅞])|(?P<thousands>\u202f(?=\d{3}(?!\d))))"
)
_ISO_DATE = re.compile(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)")
_DECIMAL = re.compile(r"-?\d{1,24}(?:\.\d{1,24})?")
_SUFFIX = re.compile(r"(?<=...)(?:ations?|ions?|ments?|ingly|ing|edly|ed|ly|es|(?<![su])s)$")
_ENDING = re.compile(r"(?<=..)(?:at)?e$|(?<=...)at$|(?<=(.))\1$")
_VOWEL = re.compile("[aeiouy]")
_VERSION = re.compile(r"[1-9]\d?\.[12]0")
_JOINING = frozenset({"number", "date", "negation"})
_KIND = itemgetter(0)
CONTENT = frozenset({"word", "name", "code", "number", "date"})


def stem(word: str) -> str:
    word = english.IRREGULAR.get(word, word)
    if not _VOWEL.search(word):
        return word  # HTTPS is not the plural of HTTP
    base = _ENDING.sub("", _SUFFIX.sub("", word))
    return base[:-1] + "i" if base.endswith("y") else base


def _opposites() -> dict[str, tuple[int, int]]:
    found: dict[str, tuple[int, int]] = {}
    for scale, line in enumerate(english.OPPOSITES):
        for side, half in enumerate(line.split("/")):
            found |= dict.fromkeys(map(stem, half.split()), (scale, side))
    return found


MEASURES = frozenset(map(stem, english.MEASURES.split()))
# A stem's scale, and which end of it the stem names.
POLES = _opposites()


def terms(text: str) -> list[Term]:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _AFTER_A_DIGIT.sub(_separator, text))
    tokens = _TOKEN.findall(text)
    # Long tokens would crowd the cache.
    apart = list(map(_term if max(map(len, tokens), default=0) < 40 else _any_term, tokens))
    if _JOINING.isdisjoint(map(_KIND, apart)):
        return apart
    found: list[Term] = []
    for term in apart:
        if term.kind in ("number", "date") or (found and found[-1].kind == "negation"):
            _join(found, term)
        else:
            found.append(term)
    return found


def _separator(found: re.Match[str]) -> str:
    return {"power": "^", "thousands": ","}.get(found.lastgroup or "", " ")


def _any_term(token: str) -> Term:
    return _term(token) if len(token) < 40 else _term.__wrapped__(token)


def _join(found: list[Term], term: Term) -> None:
    """Add a term whose meaning may depend on the one before it."""
    last = found[-1] if found else Term("stop", "", "")
    if date := _ISO_DATE.fullmatch(term.text):
        year, month, day = map(int, date.groups())
        found += [
            Term("date", english.MONTHS[month - 1], term.text),
            Term("number", str(day), term.text),
            Term("number", str(year), term.text),
        ]
    elif last.kind == "negation" and term.key in english.NOT_NEGATED:
        found[-1] = last._replace(kind="small")
        found.append(term)
    elif last.kind == term.kind == "number" and (value := _compound(last, term)):
        found[-1] = Term("number", value, f"{last.text} {term.text}")
    elif _VERSION.fullmatch(term.text) and last.text not in english.SIGNS:
        found.append(term._replace(key=term.text))  # 3.10 is not 3.1, unless it is money
    elif term.text == "May" and last.kind == "stop":
        found.append(Term("small", "may", term.text))
    else:
        found.append(term)


def _compound(first: Term, second: Term) -> str:
    """The value of "twenty five", "2 million" or "two hundred fifty"."""
    if not second.text.isalpha() or not _DECIMAL.fullmatch(first.key):
        return ""
    left, right = Decimal(first.key), Decimal(second.key)
    if right >= 100 and right > left:
        return _canonical(left * right)
    rounded = left >= 20 and left < 10**15 and left % (10 if right < 10 else 100) == 0
    return _canonical(left + right) if first.text[-1].isalpha() and rounded else ""


def _canonical(value: Decimal) -> str:
    return f"{value.normalize():f}"


@lru_cache(maxsize=30_000)
def _term(text: str) -> Term:
    word = text.casefold().replace("’", "'").replace("‐", "-")
    if text[0] == "`":
        return Term("code", word.strip("` "), text)
    if text[0].isdecimal() or text[0] in "-−":
        return Term("number", _number(word), text)
    if word in english.NUMBERS:
        return Term("number", str(english.NUMBERS[word]), text)
    if word in english.NEGATIONS or word.endswith("n't"):
        return Term("negation", "not", text)
    if word in english.CLAUSE_ENDS:
        return Term("stop", word, text)
    if word in english.DATES and (not text.islower() or word not in english.ALSO_WORDS):
        return Term("date", english.DATES[word], text)
    word = english.SIGNS.get(word) or word.partition("'")[0].replace(".", "")
    if word in english.SMALL and text != "US" and text != "U.S.":
        return Term("small", word, text)
    return Term("word" if text == text.lower() else "name", stem(word), text)


def _number(word: str) -> str:
    digits = word.rstrip("stndrhk").replace(",", "").replace("·", ".").replace("−", "-")
    digits = digits.removesuffix(":00")
    if not _DECIMAL.fullmatch(digits):
        return digits
    return _canonical(Decimal(digits) * (1000 if word.endswith("k") else 1))


def is_name(found: list[Term], index: int) -> bool:
    """A capital that opens a sentence does not make a name."""
    kind, _, text = found[index]
    if kind != "name":
        return kind == "code"
    opens = not index or found[index - 1].key in ".!?:"
    return len(text) > 1 and not (opens and text[1:].islower())
