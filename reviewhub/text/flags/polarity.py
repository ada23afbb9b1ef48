"""Where a claim turns its quote around, or makes it stronger."""

from collections.abc import Iterator

from reviewhub.text.flags import english
from reviewhub.text.flags.flag import Flag, quoted
from reviewhub.text.flags.terms import CONTENT, POLES, Term

_NEGATION_REACH = 2


def _denials(found: list[Term]) -> tuple[list[tuple[str, list[str]]], set[str]]:
    """Each negation with the words that it denies, and the words of clauses that deny nothing."""
    denials = []
    affirmed: set[str] = set()
    clause: list[str] = []
    marks: list[tuple[str, int]] = []
    for kind, key, text in (*found, Term("stop", "", "")):
        if kind in CONTENT:
            clause.append(key)
        elif kind == "negation":
            marks.append((text, len(clause)))
        elif kind == "stop":
            for word, at in marks:
                denials.append((word, clause[at : at + _NEGATION_REACH] or clause[-2:]))
            affirmed.update(clause[: marks[0][1]] if marks and marks[-1][1] < len(clause) else ())
            affirmed.update(() if marks else clause)
            clause, marks = [], []
    return denials, affirmed


def polarity_flags(said: list[Term], quote: list[Term], known: set[str]) -> Iterator[Flag]:
    denies = "negation" in [term.kind for term in said + quote]
    if not denies and all(term.key in known for term in said if term.kind in CONTENT):
        # With no negation and no word of its own, the claim can reverse nothing.
        yield from _overstated(said, quote)
        return
    ours, we_affirm = _denials(said)
    theirs, they_affirm = _denials(quote)
    we_deny = {key for _, keys in ours for key in keys}
    they_deny = {key for _, keys in theirs for key in keys}
    pairs = list(_opposed(said, quote, known))
    # "Not enabled" and "disabled" agree.
    turned = {term.key for pair in pairs for term in pair}
    added = [
        word
        for word, keys in ours
        if turned.isdisjoint(keys)
        and (
            (not theirs and (word != "without" or not known.isdisjoint(keys)))
            or (keys and keys[0] in they_affirm and they_deny.isdisjoint(keys))
        )
    ]
    dropped = [
        word
        for word, keys in theirs
        if keys
        and turned.isdisjoint(keys)
        and we_deny.isdisjoint(keys)
        and any(key in we_affirm and key not in they_affirm for key in keys[: 1 if ours else None])
    ]
    if added:
        yield Flag("negation", f"The claim says {quoted(added)} where the quote does not.")
    elif dropped:
        yield Flag("negation", f"The quote says {quoted(dropped)} where the claim does not.")
    for mine, other in pairs:
        if (mine.key in we_deny) == (other.key in they_deny):
            yield Flag(
                "opposite",
                f"The claim says {quoted([mine.text])} and the quote {quoted([other.text])}.",
            )
            return
    if not ours and not theirs:
        yield from _overstated(said, quote)


def _opposed(said: list[Term], quote: list[Term], known: set[str]) -> Iterator[tuple[Term, Term]]:
    used = {term.key for term in said}
    others = {term.key: term for term in quote if term.kind in CONTENT and term.key not in used}
    poles = {POLES[key]: term for key, term in others.items() if key in POLES}
    agreed = {POLES[key] for key in known if key in POLES}
    for term in said:
        if term.kind not in CONTENT or term.key in known:
            continue
        pole = POLES.get(term.key)
        if pole and pole not in agreed and (other := poles.get((pole[0], 1 - pole[1]))):
            yield term, other
        elif len(term.key) > 2:
            for prefix in english.NEGATING_PREFIXES:
                bare = term.key.removeprefix(prefix)
                other = others.get(prefix + term.key) or others.get(bare)
                if other and min(len(other.text), len(term.text)) > 3:
                    yield term, other


def _overstated(said: list[Term], quote: list[Term]) -> Iterator[Flag]:
    if any(term.text == "only" for term in said) and english.EXCLUSIVE.isdisjoint(
        term.text.lower() for term in quote
    ):
        yield Flag("overstated", "The claim says “only” where the quote does not.")
    elif sweeping := [term.text for term in said if term.text.lower() in english.UNIVERSAL]:
        spoken = {term.text.lower() for term in quote}
        if not spoken & english.UNIVERSAL and (partial := sorted(spoken & english.PARTIAL)):
            sentence = f"The claim says {quoted(sweeping)} and the quote only {quoted(partial)}."
            yield Flag("overstated", sentence)
