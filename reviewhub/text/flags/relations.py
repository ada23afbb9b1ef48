"""How two claims stand to each other, and the keys under which they find each other.

A claim is read as a frame (its headings and labels) and a statement. A statement has slots: places
that take one value, such as the object of "uses". Two claims contradict when they are the same but
for one slot's value, or but for a negation. The keys are those same shapes, so a lookup finds them.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal
from zlib import crc32

from reviewhub.text.flags import english
from reviewhub.text.flags.flag import quoted
from reviewhub.text.flags.terms import CONTENT, MEASURES, POLES, Term, is_name, terms
from reviewhub.text.prose import word_set

MAX_KEYS = 8
MIN_SIMILARITY = 0.6
# Starts a key that only samples a claim's words. No contradiction depends on one.
SAMPLE = "~"

_MAX_SLOTS = 3
_MAX_VALUE = 3
_CODE_OR_FRAME_END = re.compile(r"```.*?```|`[^`\n]*+`|( › | — |:\s|：)(?=\s*+\S)", re.S)
_CHOOSES = word_set("uses prefers")
_PLACES = word_set("with in on to by at via from")
_TAKES_A_NAME = _PLACES | word_set("is are was use prefer")
_TAKES_A_NUMBER = _TAKES_A_NAME | word_set(
    "of for after within than every most least port version requires require needs has costs"
)
# "Runs on Linux" leaves no room for another place. "Use tabs in Go" and "works on Linux" do.
_SETTLES = word_set("is are was lives live runs resides")
_ONE_OF_MANY = word_set("available supported compatible tested also")
_LEADS_TO_A_VALUE = _CHOOSES | _TAKES_A_NAME
_DIRECTIONS = word_set("to from into than")
_CURRENCIES = word_set("$ € £ ¥")


@dataclass(frozen=True, slots=True)
class Relation:
    """The sentence may quote both claims, so it is erased with either."""

    kind: Literal["duplicate", "contradiction", "related"]
    sentence: str


@dataclass(frozen=True, slots=True)
class _Reading:
    frame: tuple[str, ...]
    wording: tuple[str, ...]
    # The statement's words without negations, and with opposites as one.
    shape: str
    negations: int
    poles: tuple[Term, ...]
    # The shape with one slot left open, and that slot's value.
    slots: dict[str, tuple[Term, ...]]
    topic: frozenset[str]


def relate(claim: str, other: str) -> Relation | None:
    """A contradiction blocks approval, so whatever is in doubt is only related."""
    ours, theirs = _read(claim), _read(other)
    same_frame = ours.frame == theirs.frame or not ours.frame or not theirs.frame
    if same_frame and ours.wording == theirs.wording and ours.negations == theirs.negations:
        return Relation("duplicate", "Both say the same.")
    if ours.shape == theirs.shape:
        swapped = [(a, b) for a, b in zip(ours.poles, theirs.poles, strict=True) if _differ(a, b)]
        denied = abs(ours.negations - theirs.negations)
        if same_frame and len(swapped) + denied == 1:
            if denied:
                return Relation("contradiction", "One denies what the other says.")
            return Relation("contradiction", _contrast(swapped[0][:1], swapped[0][1:]))
        return Relation("related", "Both use nearly the same words.")
    for shape, value in ours.slots.items():
        if rival := theirs.slots.get(shape):
            mine, yours = ({term.key for term in side} for side in (value, rival))
            # Two things can both be forbidden, and "Postgres 16" only narrows "Postgres".
            exclusive = not (ours.negations or theirs.negations or mine < yours or yours < mine)
            alike = _sides(ours, value) == _sides(theirs, rival)
            clash = same_frame and exclusive and alike
            return Relation("contradiction" if clash else "related", _contrast(value, rival))
    shared = len(ours.topic & theirs.topic)
    if shared > 1 and 2 * shared >= MIN_SIMILARITY * (len(ours.topic) + len(theirs.topic)):
        return Relation("related", "Both use many of the same words.")
    return None


def neighbour_keys(claim: str) -> list[str]:
    """Keys that a duplicate or a contradiction shares, and a related claim may. Best first."""
    reading = _read(claim)
    shapes = [reading.shape, *reading.slots]
    if reading.frame:
        # A lookup is limited, so the same statement under many other headings must not fill it.
        shapes[:0] = [" ".join((*reading.frame, "›", shape)) for shape in shapes]
    if len(reading.topic) > 3:
        # Similar sets of words tend to have the same least elements under any fixed order.
        for order in zip(*map(_ranks, reading.topic), strict=True):
            shapes.append(SAMPLE + " ".join([word for _, word in sorted(order)[:3]]))
    keys = (f"{shape[:40]}#{len(shape)}#{_checksum(shape):x}" for shape in shapes)
    return list(dict.fromkeys(keys))[:MAX_KEYS]


@lru_cache(maxsize=30_000)
def _ranks(word: str) -> list[tuple[int, str]]:
    return [(_checksum(f"{word}{seed}") * 40503 % 65521, word) for seed in range(2)]


def _checksum(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass"))


def _differ(first: Term, second: Term) -> bool:
    return POLES[first.key] != POLES[second.key]


def _sides(reading: _Reading, value: tuple[Term, ...]) -> list[tuple[int, int]]:
    return [POLES[term.key] for term in reading.poles if term not in value]


def _contrast(ours: tuple[Term, ...], theirs: tuple[Term, ...]) -> str:
    first, second = (" ".join(dict.fromkeys(term.text for term in side)) for side in (ours, theirs))
    return f"This says {quoted([first])} where the other says {quoted([second])}."


@lru_cache(maxsize=2048)
def _read(claim: str) -> _Reading:
    cut = max((end.end() for end in _CODE_OR_FRAME_END.finditer(claim) if end[1]), default=0)
    frame, found = terms(claim[:cut]), terms(claim[cut:])
    frame_keys = tuple(term.key for term in frame if term.kind in CONTENT)
    marks = [_mark(term) for term in found]
    # "Retention: 30 days" says nothing without its label.
    brief = sum(term.kind in CONTENT and term.kind != "number" for term in found) < 2
    label = [*frame_keys, ":"] if brief and frame_keys else []
    slots: dict[str, tuple[Term, ...]] = {}
    for start, end in _slots(found, labelled=bool(label)):
        rest = [*marks[:start], "_", *marks[end:]]
        # With one quantity, word order is free: "keep logs for _", "logs are kept for _".
        if found[start].kind == "number" and all(
            term.kind != "number" and term.key not in _DIRECTIONS
            for term in found[:start] + found[end:]
        ):
            rest = sorted(mark for mark in rest if mark not in ("for", "of"))
        shape = " ".join(filter(None, [*label, *rest]))
        slots[shape] = tuple(found[start:end])
        if len(slots) == _MAX_SLOTS:
            break
    wording = [term.key for term in found if term.kind != "stop" and term.key not in english.FILLER]
    topic = {term.key for term in found if term.kind in CONTENT}
    return _Reading(
        frame=frame_keys,
        wording=(*label, *wording) if any(marks) else (claim,),
        shape=" ".join(filter(None, [*label, *marks])) if any(marks) else claim,
        negations=sum(term.kind == "negation" for term in frame + found),
        poles=tuple(term for term, mark in zip(found, marks, strict=True) if mark[:1] == "±"),
        slots=slots,
        topic=frozenset(topic.union(frame_keys[-2:]) if brief else topic),
    )


def _mark(term: Term) -> str:
    """What a term adds to a shape."""
    if term.kind in ("stop", "negation") or term.key in english.FILLER:
        return ""
    if term.key in english.PERMISSION:
        return ""
    return f"±{POLES[term.key][0]}" if term.kind != "code" and term.key in POLES else term.key


def _slots(found: list[Term], *, labelled: bool) -> Iterator[tuple[int, int]]:
    previous, has_subject, taken = "", False, 0
    spoken = {term.text.lower() for term in found}
    counts = any(term.kind in ("number", "date") for term in found)
    if not counts and spoken.isdisjoint(_LEADS_TO_A_VALUE):
        return
    settled = bool(spoken & _SETTLES) and not spoken & _ONE_OF_MANY
    for index, term in enumerate(found):
        if term.kind in CONTENT and index >= taken:
            end = _value_end(found, index, previous, has_subject=has_subject, labelled=labelled)
            if end and (settled or term.kind != "name" or previous not in _PLACES):
                taken = end
                yield index, end
        word = term.text.lower()
        if word not in ("a", "an", "the"):
            previous = word
        has_subject = has_subject or (term.kind in CONTENT and word not in ("use", "prefer"))


def _value_end(
    found: list[Term], start: int, previous: str, *, has_subject: bool, labelled: bool
) -> int | None:
    """Where the value that begins at `start` ends, if one does."""
    phrase = start
    while phrase < min(len(found), start + _MAX_VALUE + 1) and found[phrase].kind in CONTENT:
        phrase += 1
    is_short = phrase - start <= _MAX_VALUE
    term, following = found[start], found[start + 1].key if start + 1 < len(found) else ""
    if previous in _CHOOSES and has_subject and is_short:
        return phrase
    purpose = found[phrase].key if phrase < len(found) else ""
    if previous in ("use", "prefer") and is_short and purpose in ("for", "as"):
        return phrase
    end = start + 1
    if term.kind in ("number", "date"):
        while end < phrase and found[end].kind in ("number", "date"):
            end += 1
        if following in MEASURES:
            return end + 1 if has_subject or labelled else end
        # A number straight after a noun only says which one: "Customer 17", "Step 2".
        counts = previous in _TAKES_A_NUMBER or previous in _CURRENCIES
        return end if term.kind == "date" or counts or (labelled and not start) else None
    if previous in _TAKES_A_NAME and is_name(found, start):
        if following[:1].isdecimal() and previous in ("use", "on", "is"):
            return start + 2
        if has_subject and (term.kind == "name" or previous in ("is", "are")):
            while end < phrase and found[end].kind == "name":
                end += 1
            return end
    return None
