"""Splitting a rule file, such as AGENTS.md, into claims that each stand alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from reviewhub.text.context import Passage
from reviewhub.text.passages import passages


@dataclass(frozen=True, slots=True)
class Rule:
    """The rule's quote is `text[start:end]`."""

    claim: str
    kind: str
    start: int
    end: int
    headings: tuple[str, ...]


def split_rules(text: str) -> list[Rule]:
    """One rule for each bullet, paragraph, table row and group of commands."""
    return [rule for rule in rules_of(list(passages(text))) if rule]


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
        )
        if claim
        else None
        for claim, item in zip(claims, found, strict=True)
    ]
