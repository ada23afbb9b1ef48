"""How many times better ReviewHub is at each kind of work, against the floors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.report import Report, Row
from benchmarks.stage import progress
from benchmarks.versus import label_studio, ours

SNAPSHOT_P95_MS = 250


class Work(NamedTuple):
    label: str
    figure: str
    unit: str
    goal: float = 0
    floor: float = 0


WORK = [
    Work("Queue page, 50 rows", "queue", "ms", 10, 5),
    Work("Open one review", "open", "ms", 10, 5),
    Work("Signed decision, until the next has loaded", "decision", "ms", 10, 5),
    Work("Text search", "search", "ms", 10, 5),
    Work("Import", "import_per_s", "a second", 3, 2),
    Work("First start", "first_start_s", "s", 10, 5),
    Work("Later start", "later_start_s", "s", 3, 2),
    Work("Memory after reviewing", "memory_mib", "MiB", 2, 1.5),
    Work("Script and style, gzipped", "assets_kb", "KB", 40, 20),
    Work("Memory at the import's peak", "import_peak_mib", "MiB"),
    Work("Empty signed-in view", "empty_view", "ms"),
]


def measure(sizes: Sequence[int], samples: int, peer: Path | None) -> Report:
    report = Report()
    for size in sizes:
        progress(f"{size:,} proposals: ReviewHub")
        sides = report.figures[str(size)] = {"reviewhub": ours.measure(size, samples)}
        if peer:
            progress(f"{size:,} proposals: Label Studio")
            sides["label_studio"] = label_studio.measure(peer, size, samples)
        report.rows += [row_of(work, size, *sides.values()) for work in WORK]
        p95 = sides["reviewhub"]["latency_ms"]["approval_to_snapshot"]["p95"]
        label, target = f"Approval to confirmed snapshot, {size:,}", f"under {SNAPSHOT_P95_MS} ms"
        report.rows.append(Row(label, f"p95 {p95:g} ms", target, p95 < SNAPSHOT_P95_MS))
    return report


def _value(work: Work, figures: dict[str, Any]) -> float:
    return float(
        figures["latency_ms"][work.figure]["p50"] if work.unit == "ms" else figures[work.figure]
    )


def row_of(work: Work, size: int, own: dict[str, Any], peer: dict[str, Any] | None = None) -> Row:
    label, mine = f"{work.label}, {size:,}", _value(work, own)
    if peer is None:
        return Row(label, f"{mine:,g} {work.unit}")
    theirs = _value(work, peer)
    times = mine / theirs if work.unit == "a second" else theirs / mine
    found = f"{mine:,g} against {theirs:,g} {work.unit}: {times:.1f}x"
    if not work.floor:
        return Row(label, found)
    return Row(label, found, f"{work.floor:g}x (goal {work.goal:g}x)", times >= work.floor)
