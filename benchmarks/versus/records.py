"""What both sides import."""

from itertools import islice

from benchmarks.texts import plain

PER_SOURCE = 1_000


def records(count: int) -> list[dict[str, str]]:
    return [
        {"claim": each.claim, "quote": each.quote, "source_id": f"SRC-{at // PER_SOURCE:07d}"}
        for at, each in enumerate(islice(plain(), count))
    ]
