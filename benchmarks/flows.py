"""Work that the worker finishes, from the click until the page shows its end. It has no floors."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from benchmarks.report import Report, Row
from benchmarks.stage import progress, seeded_server, signed_in
from benchmarks.timings import changes, inbox, removal, runs, stores, work

# In this order: each adds or removes what those before it count on.
FLOWS = (runs, work, stores, inbox, changes, removal)


def measure(sizes: Sequence[int], samples: int, keep: Path | None) -> Report:
    report = Report()
    for size in sizes:
        figures = report.figures[str(size)] = {}
        with seeded_server("seed", size, keep) as (server, seeded):
            server.start()
            with signed_in(server, size, seeded, samples) as context:
                for flow in FLOWS:
                    progress(f"{size:,} records: {flow.__name__}")
                    # A connection may have been left idle for too long.
                    with closing(context.client), closing(context.owner):
                        figures |= flow.measure(context).percentiles()
            if "Traceback" in server.log:
                progress(server.log)
                report.rows.append(Row(f"The server at {size:,}", "Logged an error", met=False))
    for name in figures:
        found = (f"{each[name]['p50']:,g} ms at {int(n):,}" for n, each in report.figures.items())
        report.rows.append(Row(f"`{name}`", "; ".join(found)))
    return report
