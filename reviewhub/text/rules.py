"""Splitting a rule file, such as AGENTS.md, into claims that each stand alone."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from reviewhub.text.context import Context, Passage
from reviewhub.text.passages import passages


@dataclass(frozen=True, slots=True)
class Rule:
    """The rule's quote is `text[start:end]`, and `context` is what `claim_flags` takes."""

    claim: str
    kind: str
    start: int
    end: int
    headings: tuple[str, ...]
    context: str = field(default="", compare=False)


def split_rules(text: str) -> list[Rule]:
    """One rule for each bullet, paragraph, table row and group of commands."""
    return [rule for rule in rules_of(list(passages(text))) if rule]


class QuoteContexts:
    """The headings, lead-ins and column names above a quote, and nothing beside it.

    The text is read once, and only as far as needed.
    """

    def __init__(self, text: str) -> None:
        self._unread = iter(passages(text))
        self._ends: list[int] = []
        self._contexts: list[Context] = []

    def at(self, start: int, titles: Sequence[str] = ()) -> str:
        """`titles` are enclosing headings that the text does not show, outermost first."""
        while (reached := self._ends[-1] if self._ends else 0) <= start:
            if (item := next(self._unread, None)) is None:
                break
            self._ends.append(max(reached, item.end))
            self._contexts.append(item.context)
        outer = Context()
        for title in titles:
            outer = outer.under_heading(title, "")
        found = bisect_right(self._ends, start)
        inner = self._contexts[found] if found < len(self._contexts) else outer
        headings, topics = outer.headings + inner.headings, outer.topics + inner.topics
        return replace(inner, headings=headings, topics=topics).lines()


def rules_of(found: Sequence[Passage]) -> list[Rule | None]:
    """Each passage's rule, or None where it says nothing by itself."""
    claims = [item.context.claim(item.body) if item.body else "" for item in found]
    first_under: dict[str, tuple[str, ...]] = {}
    ambiguous = {
        claim
        for claim, item in zip(claims, found, strict=True)
        if first_under.setdefault(claim, item.context.headings) != item.context.headings
    }
    return [
        Rule(
            item.context.claim(item.body, every_heading=True) if claim in ambiguous else claim,
            "project_rule",
            item.start,
            item.end,
            item.context.headings,
            item.context.lines(),
        )
        if claim
        else None
        for claim, item in zip(claims, found, strict=True)
    ]
