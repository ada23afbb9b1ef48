import json
import os
import platform
import signal
import sys
from pathlib import Path

import click

from benchmarks.measure import NAMES, measure
from benchmarks.stage import progress


@click.command()
@click.option("--sizes", default="1000,100000", show_default=True, help="Numbers of records.")
@click.option("--only", type=click.Choice(NAMES), multiple=True, help="Run just this timing.")
@click.option("--samples", type=click.IntRange(1, 100), default=20, show_default=True)
@click.option(
    "--limit", type=click.IntRange(1), default=300, show_default=True, help="Seconds for a timing."
)
@click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the seeded data in this folder, and start from it next time. SQLite only.",
)
def main(sizes: str, only: tuple[str, ...], samples: int, limit: int, keep: Path | None) -> None:
    """Time a real server over HTTP, and print the figures as JSON."""
    counts = [click.IntRange(min=1_000)(each) for each in sizes.split(",")]
    if keep and os.environ.get("DATABASE_URL"):
        raise click.UsageError("--keep copies a data folder, so it works on SQLite only.")
    # So that the server is stopped and the scratch data removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    measured = {count: measure(count, only or NAMES, samples, limit, keep) for count in counts}
    report = {
        "database": "postgresql" if os.environ.get("DATABASE_URL") else "sqlite",
        "worker": "redis" if os.environ.get("REDIS_URL") else "embedded",
        "python": platform.python_version(),
        "cores": os.cpu_count(),
        "samples": samples,
        "sizes": measured,
    }
    progress("done")
    click.echo(json.dumps(report, indent=2))
    sys.exit(any(figures["failed"] for figures in measured.values()))


if __name__ == "__main__":
    main()
