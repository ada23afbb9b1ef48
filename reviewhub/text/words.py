"""The words that search knows. Both databases index these, so both find the same."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, compress, count, pairwise
from operator import itemgetter

from reviewhub.text.flags.terms import stem

PASSAGE_CHARS = 2_000
SNIPPET_CHARS = 240
_LEAD_CHARS = 60
_CUT_LONG_WORD = itemgetter(slice(64))
_BREAKS = ("\n\n", ". ", "。", "\n", " ", "、", "，")

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: a word may begin at any character.
_UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u3096\u30a1-\u30fa\u30fc"
    "\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\uff66-\uff9d\U00020000-\U0003134f"
)
# Accents, Hebrew and Arabic vowel points, and characters that cannot be seen.
_IGNORED = "\u00ad\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u200c\u200d\u2060"
_LETTER = f"(?:[^\\W_{_UNSPACED}]|[{_IGNORED}\u0900-\u0963\u0966-\u0dff])"
_SIGNS = r"(?:(?:\+\+|#)(?![a-zA-Z0-9]))?"
_WORD = re.compile(f"([{_UNSPACED}][\u3099\u309a\uff9e\uff9f]?|{_LETTER}+{_SIGNS})")
_ASCII_WORD = re.compile(f"([a-zA-Z0-9]+{_SIGNS})")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_WITHOUT_ACCENTS = re.compile(f"[{_IGNORED}]")
_NOT_OF_A_WORD = re.compile(r"[^a-z0-9+#\x80-\U0010ffff]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_PHRASE = re.compile(r'["“”„]([^"“”„]*)["“”„]|([^\s"“”„]+)')


@lru_cache(maxsize=50_000)
def _fold(word: str) -> str:
    if not word.isascii():
        bare = _WITHOUT_ACCENTS.sub("", unicodedata.normalize("NFKD", word).casefold())
        word = unicodedata.normalize("NFC", _NOT_OF_A_WORD.sub("", bare)).translate(_PLAIN_LETTERS)
    word = word.lower()
    return (stem(word) or word) if word.isascii() and word.isalpha() and len(word) > 3 else word


def _pattern(text: str) -> re.Pattern[str]:
    return _ASCII_WORD if text.isascii() else _WORD


def _folded(words: list[str]) -> Iterator[str]:
    """Empty where nothing is left of a word."""
    return map(_fold, map(_CUT_LONG_WORD, words))


def _words(text: str) -> list[str]:
    return list(filter(None, _folded(_pattern(text).findall(text))))


def index_terms(text: str) -> set[str]:
    """Each word, and each pair of characters in a script without spaces."""
    words = _words(text)
    if text.isascii():
        return set(words)
    pairs = (a + b for a, b in pairwise(words) if _IS_UNSPACED(a + b))
    return {*words, *(pair for pair in pairs if _IS_UNSPACED(pair[-1]))}


@dataclass(frozen=True)
class Query:
    """Every phrase must occur. Quotes make one, as does punctuation: `on-call`."""

    phrases: Sequence[Sequence[str]]
    terms: Sequence[str]

    @classmethod
    def parse(cls, text: str) -> "Query":
        parts = [quoted or bare for quoted, bare in _PHRASE.findall(text)]
        terms = {term for part in parts for term in index_terms(part)}
        return cls([words for part in parts if (words := _words(part))], sorted(terms))

    def spans(self, text: str) -> dict[int, list[tuple[int, int]]]:
        """Where each phrase that occurs stands, by its number."""
        # Gaps and words by turns, so word `n` lies between edges `2n` and `2n + 1`.
        parts = _pattern(text).split(text)
        folded = list(_folded(parts[1::2]))
        words, places = list(filter(None, folded)), list(compress(count(0, 2), folded))
        edges = list(accumulate(map(len, parts)))
        spans: dict[int, list[tuple[int, int]]] = {}
        for number, phrase in enumerate(self.phrases):
            for at in compress(count(), map(phrase[0].__eq__, words)):
                if words[at : at + len(phrase)] == phrase:
                    span = (edges[places[at]], edges[places[at + len(phrase) - 1] + 1])
                    spans.setdefault(number, []).append(span)
        return spans


def snippet(text: str, spans: Sequence[tuple[int, int]]) -> list[tuple[str, bool]]:
    """The text around the first span, in pieces, each with whether it is highlighted."""
    first = min(spans, default=(0, 0))
    start = 0
    if first[1] > SNIPPET_CHARS:
        start = max(first[0] - _LEAD_CHARS, 0)
        start = text.find(" ", start, first[0]) + 1 or start
    end = max(start + SNIPPET_CHARS, first[1])
    pieces, at = [("…" if start else "", False)], start
    for left, right in sorted(spans):
        if at < right and left < end:
            pieces += [(text[at:left], False), (text[max(at, left) : right], True)]
            at = right
    pieces.append((text[at:end] + ("…" if max(at, end) < len(text) else ""), False))
    return [piece for piece in pieces if piece[0]]


def search_passages(text: str) -> Iterator[tuple[int, int]]:
    """Spans that cover the text, cut at the widest break in reach. An empty text has one."""
    start = 0
    while (limit := start + PASSAGE_CHARS) < len(text):
        breaks = (text.rfind(mark, limit - PASSAGE_CHARS // 2, limit) for mark in _BREAKS)
        end = next((at + 1 for at in breaks if at >= 0), limit)
        yield start, end
        start = end
    yield start, len(text)
