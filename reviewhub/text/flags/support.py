"""Whether a quote says what its claim says."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise

from reviewhub.text.flags import english
from reviewhub.text.flags.flag import Flag, quoted
from reviewhub.text.flags.polarity import polarity_flags
from reviewhub.text.flags.terms import CONTENT, MEASURES, Term, is_name, terms
from reviewhub.text.prose import COLONS

MIN_OVERLAP = 0.25

_STEM_START = 5
_MARKS = str.maketrans("", "", "*_`|:;,.#>\\ \t\n")
_AFTER_LABEL = (" › ", " —", *COLONS)
_PLAIN_NUMBER = re.compile(r"\d{1,15}(?:\.\d{1,15})?")
_CODE = re.compile(r"(?<!`)`([^`\n]{1,200}+)`")
_SHORT_CLAIM = 7
_CLOSE_OVERLAP = 0.75


def support_flags(claim: str, quote: str, context: str) -> Iterator[Flag]:
    labels = context.split("\n") if context else []
    # A claim that leaves out the "Never:" above its quote says the opposite.
    left_out = [label for label in labels if label.rstrip(":：") not in claim]
    reversed_by = next(filter(_forbids, left_out), "")
    if reversed_by and not any(term.kind == "negation" for term in terms(claim)):
        yield Flag(
            "negation", f"The quote stands under {quoted([reversed_by])}; the claim does not."
        )
    if claim.endswith(quote) and not _without(labels, claim[: -len(quote)]).strip():
        return
    own = _without(labels, claim)
    said, quoted_terms = _keyed(own), _keyed(quote)
    if _gist(said) == _gist(quoted_terms):
        return
    above = _keyed(". ".join(labels))
    shared, total = _overlap(said, quoted_terms + above)
    known = {term.key for term in quoted_terms}
    yield from _numbers(said, quoted_terms, above)
    loose = total > _SHORT_CLAIM and shared < _CLOSE_OVERLAP * total
    names = list(_names(said, quoted_terms, known.union(_gist(above)), loose=loose))
    if names := _absent([*_CODE.findall(own), *names], f"{quote} {context}"):
        yield Flag("name", f"The claim names {quoted(names)}, which the quote does not.")
    if not reversed_by:
        yield from polarity_flags(said, quoted_terms, known)
    if shared < MIN_OVERLAP * total:
        yield Flag("unrelated", f"The quote has {shared} of the claim's {total} main words.")


def _keyed(text: str) -> list[Term]:
    """Backticks are formatting here, so code is compared word by word."""
    return terms(text.replace("`", " ").replace("_", " ").replace("-\n", "").replace("\u00ad", ""))


def _gist(found: list[Term]) -> list[str]:
    return [term.key for term in found if term.kind != "stop"]


def _without(labels: list[str], claim: str) -> str:
    """The claim without the headings, lead-ins and column names that it repeats as labels."""
    for label in sorted(filter(None, labels), key=len, reverse=True):
        for ending in ("",) if label.endswith((*COLONS, ")")) else _AFTER_LABEL:
            before, found, after = claim.partition(label + ending)
            if found and not before[-1:].isalnum():
                claim = before + after
                break
    return claim


def _forbids(label: str) -> bool:
    """Such as "Don't" or "Never do the following:", but not "Do and do not"."""
    if len(label) > 60:
        return False
    found = [term for term in terms(label) if term.kind != "stop"]
    if not found or any(term.key in ("and", "or") for term in found):
        return False
    at_edge = any(term.kind == "negation" for term in (*found[:2], *found[-3:]))
    return at_edge and sum(term.kind in CONTENT for term in found) <= 1


def _numbers(said: list[Term], quote: list[Term], above: list[Term]) -> Iterator[Flag]:
    if not any(term.kind in ("number", "date") for term in said):
        return
    given = {term.key for term in quote if term.kind in ("number", "date")}
    given |= {term.key for term in above if term.kind == "date"}
    measured = _measured(quote)
    values = sorted(map(Decimal, filter(_PLAIN_NUMBER.fullmatch, given)))
    # "Page 12" or "2. Testing" excuses a number only beside the same word.
    beside = {(a.key, b.key) for a, b in pairwise(above)}
    keys = ["", *(term.key for term in said), ""]
    missing: dict[str, list[str]] = {"number": [], "date": []}
    for index, (kind, key, text) in enumerate(said):
        before, after = keys[index], keys[index + 2]
        if kind not in missing or (before, key) in beside or (key, after) in beside:
            continue
        if key in given:
            units = measured.get(key, set())
            if after in MEASURES and units and units <= MEASURES and after not in units:
                missing[kind].append(f"{text} {said[index + 1].text}")
        elif text.lower() == "one" and after not in MEASURES and not given:
            continue
        elif not (before in english.APPROXIMATE and _rounds(key, values)):
            in_date = text[4:5] == "-" or before in english.MONTHS or after in english.MONTHS
            missing["date" if in_date else kind].append(text)
    for code, texts in missing.items():
        if texts:
            yield Flag(code, f"The claim has {quoted(texts)}, which the quote does not.")


def _measured(found: list[Term]) -> dict[str, set[str]]:
    after: dict[str, set[str]] = {}
    for term, following in pairwise(found):
        if term.kind == "number":
            after.setdefault(term.key, set()).add(following.key)
    return after


def _rounds(key: str, values: list[Decimal]) -> bool:
    """Whether "about 120" is a rounding of one of the given numbers."""
    if not _PLAIN_NUMBER.fullmatch(key):
        return False
    value = Decimal(key)
    error = min(Decimal(10) ** int(value.normalize().as_tuple().exponent) / 2, value / 20)
    return bisect_left(values, value - error) < bisect_right(values, value + error)


def _names(said: list[Term], quote: list[Term], known: set[str], *, loose: bool) -> Iterator[str]:
    unknown = [i for i, term in enumerate(said) if term.kind == "name" and term.key not in known]
    if not unknown:
        return
    initials = "".join([term.text[0] for term in quote if term.kind in CONTENT]).lower()
    used = set(_gist(said))
    before_rival = {a.key for a, b in pairwise(quote) if b.kind == "name" and b.key not in used}
    for index in unknown:
        term = said[index]
        if not (is_name(said, index) or (index == 0 and _other_subject(said, quote))):
            continue
        abbreviation = term.text.isupper() or (term.text[-1].isdecimal() and "-" in term.text)
        # A free paraphrase brings its own abbreviations. They count where they replace a name.
        swapped = index and said[index - 1].key in before_rival
        if abbreviation and ((loose and not swapped) or term.text.lower() in initials):
            continue
        if term.key not in english.TITLES:
            yield term.text


def _absent(names: list[str], source: str) -> list[str]:
    """Those that the source lacks in any spacing, even within a word, as in "PostgreSQL"."""
    if not names:
        return []
    squeezed = source.lower().translate(_MARKS)
    return [
        name
        for name in dict.fromkeys(names)
        if name.lower().translate(_MARKS) not in squeezed
        or (len(name) < 5 and name.isalpha() and not re.search(rf"\b{name}\b", source, re.I))
    ]


def _other_subject(said: list[Term], quote: list[Term]) -> bool:
    """Whether the quote says the same of someone else: "Alice approves", "Bob approves"."""
    rest = _gist(said[1:3])
    return (
        len(rest) == 2
        and said[1].text.endswith(("s", "ed"))
        and any(
            term.text.isalpha()
            and term.text.istitle()
            and _gist(quote[index + 1 : index + 3]) == rest
            for index, term in enumerate(quote)
        )
    )


def _overlap(said: list[Term], source: list[Term]) -> tuple[int, int]:
    """How many of the claim's main words the source has, and of how many."""
    ours = {term.key[:_STEM_START] for term in said if term.kind in CONTENT}
    return len(ours.intersection([term.key[:_STEM_START] for term in source])), len(ours)
