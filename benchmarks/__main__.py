import json
import os
import platform
import signal

import click

from benchmarks.measure import NAMES, measure


@click.command()
@click.option("--sizes", default="1000,100000", show_default=True, help="Numbers of records.")
@click.option("--only", type=click.Choice(NAMES), multiple=True, help="Run just this timing.")
@click.option("--samples", type=click.IntRange(1, 100), default=40, show_default=True)
def main(sizes: str, only: tuple[str, ...], samples: int) -> None:
    """Time a real server over HTTP, and print the figures as JSON."""
    counts = [click.IntRange(min=1_000)(each) for each in sizes.split(",")]
    # So that the server is stopped and the scratch data removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    report = {
        "database": "postgresql" if os.environ.get("DATABASE_URL") else "sqlite",
        "worker": "redis" if os.environ.get("REDIS_URL") else "embedded",
        "python": platform.python_version(),
        "cores": os.cpu_count(),
        "samples": samples,
        "sizes": {count: measure(count, only or NAMES, samples) for count in counts},
    }
    click.echo(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
