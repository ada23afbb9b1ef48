"""What a Local agent says. It has no model: it quotes the message that it was sent."""

import heapq
import json
import math
import re
from collections import Counter
from contextlib import suppress

INTRODUCTION = "I am a scripted Local agent, not a model, and I only quote what I was sent."
CLAIMS_QUOTED = 3
OPENING_CHARACTERS = 200
CHARACTERS_PER_TOKEN = 4

# Only a newline ends a line here, and JSON escapes those, so no record's text can fake either.
CLAIM = re.compile(r'^  "claim": (".*"),?$', re.MULTILINE)
QUESTION = re.compile(r"^(?:Question|Task):", re.MULTILINE)


def answer(message: str) -> str:
    first_claim = CLAIM.search(message)
    heading = first_claim and QUESTION.search(message, first_claim.end())
    claims = _claims(message[: heading.start()]) if heading else []
    if not heading or not claims:
        return f"{INTRODUCTION} The message begins: “{message[:OPENING_CHARACTERS]}”"
    best = _best_matches(claims, message[heading.end() :])
    lead = "Closest to your words:" if best else "No claim shares a word with yours. The first is:"
    quotes = [f"“{claim}”" for claim in best or claims[:1]]
    return "\n\n".join([f"{INTRODUCTION} {lead}", *quotes])


def estimate_tokens(text: str) -> int:
    return math.ceil(len(text) / CHARACTERS_PER_TOKEN)


def _claims(records: str) -> list[str]:
    claims = []
    for literal in CLAIM.findall(records):
        # ValueError covers a broken literal and a lone surrogate alike.
        with suppress(ValueError):
            claims.append(json.loads(literal).encode().decode())
    return claims


def _best_matches(claims: list[str], question: str) -> list[str]:
    asked = _words(question)
    shared = {claim: _words(claim) & asked for claim in claims}
    # A word that many claims have says little about which one is meant.
    spread = Counter(word for words in shared.values() for word in words)
    return heapq.nlargest(
        CLAIMS_QUOTED,
        (claim for claim, words in shared.items() if words),
        key=lambda claim: math.fsum(1 / spread[word] for word in shared[claim]),
    )


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
