"""Pages, proofs and the audit at a given number of entries: `python -m benchmarks.journal`."""

import json
import os
import secrets
import signal
import subprocess

import click

from benchmarks.client import expect
from benchmarks.context import Seeded
from benchmarks.server import BIN, Server
from benchmarks.stage import in_django, progress, scratch_server, signed_in
from benchmarks.timings import journal


@click.command()
@click.option("--entries", default="10000,1000000", show_default=True, help="Journal lengths.")
@click.option("--samples", type=click.IntRange(1, 100), default=20, show_default=True)
def main(entries: str, samples: int) -> None:
    """Time the journal of a real server, and print the figures as JSON."""
    sizes = [click.IntRange(min=10_000)(each) for each in entries.split(",")]
    # So that the server is stopped and the scratch data removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    click.echo(json.dumps({size: _measure(size, samples) for size in sizes}, indent=2))


def _measure(size: int, samples: int) -> dict[str, object]:
    with scratch_server() as server:
        server.stop()
        progress(f"{size:,} entries: seeding")
        seeded = in_django(server, _seed, size)
        server.start()
        progress(f"{size:,} entries: pages and proofs")
        with signed_in(server, size, seeded, samples) as context:
            timings = journal.measure(context)
        progress(f"{size:,} entries: audit")
        return {"latency_ms": timings.percentiles(), "audit": _audit(server)}


def _seed(size: int) -> Seeded:
    """A thousand real records. The rest are entries with no rows behind them."""
    from django.db import connection

    from benchmarks.seed import one_source
    from reviewhub.actions.change import scope_change
    from reviewhub.models import JournalHead
    from reviewhub.models.fields import ordered_id
    from reviewhub.queries.actors import SYSTEM

    seeded = one_source(1_000)
    while (missing := size - JournalHead.objects.get().size) > 0:
        with scope_change(SYSTEM, seeded.scope_id, None) as change:
            for _ in range(min(missing, 20_000)):
                change.log(
                    "record.retrieved",
                    ordered_id("rev"),
                    record_id=ordered_id("rec"),
                    related=[ordered_id("rcp")],
                    snapshot_sha256=secrets.token_hex(32),
                )
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")
    return seeded


def _audit(server: Server) -> dict[str, object]:
    command = [str(BIN / "reviewhub"), "audit", "--json"]
    with subprocess.Popen(command, env=server.environment, stdout=subprocess.PIPE) as process:
        found = json.load(process.stdout) if process.stdout else {}
        usage = os.wait4(process.pid, 0)[2]
    expect(found["ok"], found["problems"])
    return {
        "seconds": found["seconds"],
        "entries_per_second": round(found["entries"] / found["seconds"]["hashes"]),
        "signatures_per_second": round(found["signatures"] / found["seconds"]["signatures"]),
        "peak_memory_mib": usage.ru_maxrss // 1024,
    }


if __name__ == "__main__":
    main()
