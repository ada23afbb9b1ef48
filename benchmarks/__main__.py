import json
import os
import platform
import signal
import sys
import traceback
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TextIO

import click

from benchmarks import crowd, flows, linear
from benchmarks.flat import compare as flat
from benchmarks.report import Report, Row
from benchmarks.stage import progress
from benchmarks.versus import compare as versus

PARTS = ("versus", "flat", "workers", "crowd", *linear.JOBS, "flows")
FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.option("--only", type=click.Choice(PARTS), multiple=True, help="Run just this part.")
@click.option("--peer", type=FOLDER, help="A virtual environment with Label Studio.")
@click.option("--keep", type=FOLDER, help="Keep seeded data here, and start from it next time.")
@click.option("--markdown", type=click.File("a"), help="Append the tables to this file.")
@click.option("--sizes", default="10000,100000", show_default=True, help="For versus and flows.")
@click.option("--large", type=click.IntRange(20_000), default=1_000_000, help="Records, for flat.")
@click.option("--seconds", type=click.IntRange(5, 900), default=300, help="For crowd.")
def main(
    only: tuple[str, ...],
    peer: Path | None,
    keep: Path | None,
    markdown: TextIO | None,
    sizes: str,
    large: int,
    seconds: int,
) -> None:
    """Time ReviewHub and print the figures as JSON. Exits 1 if a floor is missed."""
    counts = [click.IntRange(min=1_000)(each) for each in sizes.split(",")]
    on_postgresql = bool(os.environ.get("DATABASE_URL"))
    if peer and not (peer / "bin/label-studio").is_file():
        raise click.UsageError(f"Label Studio is not installed in {peer}.")
    keep = keep and keep.resolve()
    parts: dict[str, Callable[[], Report]] = {
        "versus": partial(versus.measure, counts, 40, peer),
        "flat": partial(flat.measure, (10_000, large), 7, keep),
        "workers": lambda: import_module("benchmarks.workers").measure(),
        "crowd": partial(crowd.measure, seconds, keep),
        **{name: partial(linear.measure, name, keep) for name in linear.JOBS},
        "flows": partial(flows.measure, counts, 20, keep),
    }
    # So that servers are stopped and scratch data removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    load = os.getloadavg()[0]
    usual = [name for name in PARTS if name != "flows" and (name != "flat" or on_postgresql)]
    reports = {name: _attempt(name, parts[name]) for name in only or usual}
    missed = [work for report in reports.values() for work in report.missed]
    database = "PostgreSQL" if on_postgresql else "SQLite"
    summary = {
        "database": database,
        "worker": "redis" if os.environ.get("REDIS_URL") else "embedded",
        "python": platform.python_version(),
        "cores": os.cpu_count(),
        "load_average": [round(load, 1), round(os.getloadavg()[0], 1)],
        "missed": missed,
        "not_run": [name for name in PARTS if name not in reports],
    }
    progress("done")
    click.echo(json.dumps(summary | {n: asdict(each) for n, each in reports.items()}, indent=2))
    if markdown:
        for name, report in reports.items():
            markdown.write(f"### `{name}` on {database}\n\n{report.markdown()}\n\n")
    sys.exit(bool(missed))


def _attempt(name: str, part: Callable[[], Report]) -> Report:
    """A wrong answer fails its own part, and the others still run."""
    try:
        return part()
    except Exception as error:
        traceback.print_exc()
        return Report([Row(name, f"Failed: {str(error)[:300]!r}", met=False)])


if __name__ == "__main__":
    main()
