"""Reasons to look twice at a claim, found by rules. Flags inform; only people decide."""

from reviewhub.text.flags.flag import Flag
from reviewhub.text.flags.hazards import hazards
from reviewhub.text.flags.relations import Relation, neighbour_keys, relate
from reviewhub.text.flags.support import support_flags

__all__ = ["Flag", "Relation", "claim_flags", "neighbour_keys", "relate"]


def claim_flags(
    claim: str, quote: str, *, context: str = "", is_pointer: bool = False
) -> list[Flag]:
    """At most one flag for each code.

    `context` is what the quote stands under, a line each: `Rule.context` or `QuoteContexts.at`.
    It never holds neighbouring text, which would excuse a claim that mixes up two rules.
    """
    flags = list(hazards(claim, quote))
    if not is_pointer and quote.strip():
        flags += support_flags(claim, quote, context)
    return flags
