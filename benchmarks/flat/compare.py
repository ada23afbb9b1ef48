"""Each request at both sizes: its time may double, and its queries may not grow."""

from pathlib import Path
from typing import Any

from benchmarks.report import Report, Row
from benchmarks.stage import in_django, progress, seeded_server

MOST_TIMES = 2
KINDS = {"page": "Pages", "form": "Forms", "api": "API endpoints", "mcp": "MCP tools"}
# An export must grow with what it covers, so it has no floor to miss.
NOT_TIMED = {
    "form export_scope": "writes out every record",
    "form export_journal": "writes out every entry",
}
Measured = dict[str, dict[str, Any]]


def measure(sizes: tuple[int, int], samples: int, keep: Path | None) -> Report:
    both: list[Measured] = []
    for size in sizes:
        with seeded_server("seed", size, keep) as (server, seeded):
            progress(f"{size:,} records: every route")
            both.append(in_django(server, "benchmarks.flat.timing:time_all", seeded, samples))
    return compare(*both)


def compare(small: Measured, large: Measured) -> Report:
    report = Report(figures={name: _pair(small[name], large[name]) for name in small})
    for kind, label in KINDS.items():
        pairs = {n: each for n, each in report.figures.items() if n.startswith(f"{kind} ")}
        ratios = sorted(each["ratio"] for each in pairs.values())
        steep = {name: each for name, each in pairs.items() if not each["flat"]}
        found = (
            f"{len(pairs) - len(steep)} of {len(pairs)} requests are flat; "
            f"median {ratios[len(ratios) // 2]:g}x, worst {ratios[-1]:g}x"
        )
        report.rows.append(Row(label, found, f"{MOST_TIMES}x, no more queries", not steep))
        for name, each in steep.items():
            told = "{:g} to {:g} ms, {} to {} queries".format(*each["ms"], *each["queries"])
            report.rows.append(Row(f"`{name}`", each["wrong"] or told, met=False))
    for name, why in NOT_TIMED.items():
        report.rows.append(Row(f"`{name}`", f"Not timed: it {why}"))
    return report


def _pair(small: dict[str, Any], large: dict[str, Any]) -> dict[str, Any]:
    wrong = small["wrong"] or large["wrong"]
    ratio = 0 if wrong else round(large["ms"] / small["ms"], 2)
    return {
        "ms": [small["ms"], large["ms"]],
        "ratio": ratio,
        "queries": [small["queries"], large["queries"]],
        "wrong": wrong,
        "flat": ratio <= MOST_TIMES and large["queries"] <= small["queries"] and not wrong,
    }
