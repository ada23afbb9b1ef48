"""How many wrong claims the flags catch, and how many right ones they flag.

    python -m benchmarks.flag_quality FOLDER

FOLDER holds labelled pairs (*.jsonl with claim, evidence and label) and rule files (*.md, *.txt).
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from statistics import median
from time import perf_counter

from reviewhub.text.extract import extract
from reviewhub.text.flags import claim_flags, neighbour_keys, relate
from reviewhub.text.rules import split_rules

BLOCKING = ("duplicate", "contradiction")
CHANGES = {
    "number changed": (r"(?<= )\d+(?= )", "731"),
    "negation added": (r"\b(is|are|should|must|can|will)\b(?! not|['’])", r"\1 not"),
    "negation dropped": (r" (?:not|never)\b", ""),
    "name changed": (r"(?<=[a-z] )[A-Z][a-z]{3,}\b", "Zephyr"),
}


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / max(whole, 1):.1%})"


def measure_pairs(path: Path) -> None:
    rows = [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]
    middle = len(rows) // 2
    for half, pairs in (("first half", rows[:middle]), ("second half", rows[middle:])):
        for label in sorted({pair["label"] for pair in pairs}):
            found = [claim_flags(p["claim"], p["evidence"]) for p in pairs if p["label"] == label]
            codes = Counter(flag.code for flags in found for flag in flags)
            flagged = share(sum(map(bool, found)), len(found))
            print(f"{path.name}, {half}, {label}: {flagged} {dict(codes.most_common())}")
    print(f"  median {median(seconds(p['claim'], p['evidence'], '') for p in rows) * 1e6:.0f} µs")


def seconds(claim: str, quote: str, context: str) -> float:
    start = perf_counter()
    claim_flags(claim, quote, context=context)
    return perf_counter() - start


def changed(claim: str, quote: str) -> Iterator[tuple[str, str]]:
    """Wrong versions of a claim that ends with its quote."""
    if claim.endswith(quote):
        for change, (pattern, replacement) in CHANGES.items():
            if (wrong := re.sub(pattern, replacement, quote, count=1)) != quote:
                yield change, claim.removesuffix(quote) + wrong


def measure_rules(paths: list[Path]) -> None:
    hits: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    times = []

    def count(name: str, hit: object) -> None:
        totals[name] += 1
        hits[name] += bool(hit)

    for path in paths:
        text = extract(path.read_bytes()).text
        rules = split_rules(text)
        keys = {rule.claim: set(neighbour_keys(rule.claim)) for rule in rules}
        flagged = set()
        for first, second in combinations(keys, 2):
            relation = relate(first, second)
            if relation and relation.kind in BLOCKING:
                flagged |= {first, second}
                count("flagged pairs of one file that contradict", relation.kind != "duplicate")
            name = f"{relation.kind if relation else 'unrelated'} pairs that share a key"
            count(name, keys[first] & keys[second])
        for rule in rules:
            quote = text[rule.start : rule.end]
            times.append(seconds(rule.claim, quote, rule.context))
            if claim_flags(rule.claim, quote, context=rule.context):
                flagged.add(rule.claim)
            count("rules flagged", rule.claim in flagged)
            for change, wrong in changed(rule.claim, quote):
                count(f"{change}, caught", claim_flags(wrong, quote, context=rule.context))
                relation = relate(wrong, rule.claim)
                clash = relation and relation.kind in BLOCKING
                count(f"{change}, contradicts the original", clash)
                if clash:
                    shared = keys[rule.claim].intersection(neighbour_keys(wrong))
                    count("those contradictions that share a key", shared)
        print(f"{path.name}: {share(sum(r.claim in flagged for r in rules), len(rules))} flagged")
    for name in sorted(totals):
        print(f"{name}: {share(hits[name], totals[name])}")
    if times:
        print(f"  median {median(times) * 1e6:.0f} µs")


def main(folder: Path) -> None:
    for path in sorted(folder.glob("*.jsonl")):
        measure_pairs(path)
    files = sorted([*folder.glob("*.md"), *folder.glob("*.txt")])
    measure_rules([path for path in files if path.name != "README.md"])


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_dir():
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
