"""The claims in a memory that an agent wrote: which are new, and cutting some out."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from reviewhub.text.rules import Rule, split_rules

# A shorter phrase turns up in unrelated text, so it counts only as a whole claim.
SHORTEST_QUOTE = 12


def added_rules(rules: Iterable[Rule], earlier: str) -> list[Rule]:
    """Each claim once, unless the earlier text makes it too."""
    known = {rule.claim for rule in split_rules(earlier)}
    return list({rule.claim: rule for rule in rules if rule.claim not in known}.values())


def without(text: str, rules: Iterable[Rule]) -> str:
    """Cuts out the whole lines on which these rules stand."""
    kept, at = [], 0
    for rule in sorted(rules, key=lambda rule: rule.start):
        kept.append(text[at : text.rfind("\n", 0, rule.start) + 1])
        at = text.find("\n", rule.end - 1) + 1 or len(text)
    return "".join([*kept, text[at:]])


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


@dataclass
class Wanted:
    """Claims to be found, by their fingerprints or word for word."""

    fingerprint: Callable[[str], str]
    everything: bool
    fingerprints: set[str] = field(default_factory=set)
    phrases: set[str] = field(default_factory=set)

    def learn(self, texts: Iterable[str]) -> None:
        phrases = (_folded(text).rstrip(".") for text in texts)
        self.phrases.update(each for each in phrases if len(each) >= SHORTEST_QUOTE)

    def quoted_in(self, text: str) -> bool:
        folded = _folded(text)
        return self.everything or any(phrase in folded for phrase in self.phrases)

    def rules_in(self, text: str) -> list[Rule]:
        """Also learns how the memory words them, which a person's edit may have changed."""
        rules = split_rules(text)
        same = {rule for rule in rules if self.fingerprint(rule.claim) in self.fingerprints}
        self.learn(rule.claim for rule in same)
        return [rule for rule in rules if rule in same or self.quoted_in(rule.claim)]

    def is_in(self, text: str) -> bool:
        return bool(self.rules_in(text)) or self.quoted_in(text)

    def others_in(self, text: str) -> set[str]:
        ours = {rule.claim for rule in self.rules_in(text)}
        return {rule.claim for rule in split_rules(text)} - ours
