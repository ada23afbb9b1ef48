"""Large jobs at one tenth of their size and at full size. Ten times the work may cost ten times."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from benchmarks import texts
from benchmarks.client import Client, expect
from benchmarks.context import OWNER, Seeded
from benchmarks.memory import watching
from benchmarks.report import Report, Row
from benchmarks.server import BIN
from benchmarks.stage import progress, seeded_server, sign_in

# Ten, and a quarter for the noise between two single runs.
MOST_TIMES = 12.5
# Below this, growth is mostly the allocator using memory that it already has.
LEAST_GROWTH_MIB = 5
POLL_SECONDS = 0.1
Cost = dict[str, float]


@contextmanager
def _costing(pids: list[int], cost: Cost) -> Iterator[None]:
    with watching(pids) as peak:
        began = time.perf_counter()
        yield
        cost["seconds"] = round(time.perf_counter() - began, 2)
    cost |= {"peak_mib": peak.mib, "growth_mib": round(peak.mib - peak.before, 1)}
    cost["cpu_seconds"] = peak.cpu_seconds


@contextmanager
def _as_owner(
    seeder: str, size: int, keep: Path | None, cost: Cost
) -> Iterator[tuple[Client, Seeded]]:
    with seeded_server(seeder, size, keep) as (server, seeded):
        server.start()
        with closing(sign_in(server, OWNER, seeded.password)) as owner:
            # Loads the SDK, which would otherwise count as growth.
            stores = owner.get(f"/scopes/{seeded.scope_id}/stores/")
            owner.submit(stores, f"{stores.path}check/")
            owner.poll(stores.path, "Last checked", pause=POLL_SECONDS)
            with _costing([each.pid for each in server.processes], cost):
                yield owner, seeded
        expect("Traceback" not in server.log, server.log)


def _add_source(size: int, keep: Path | None) -> Cost:
    cost: Cost = {}
    whole = texts.document(list(islice(texts.mixed("source"), size // 200))).encode()
    data = whole[: whole.rindex(b"\n", 0, size)]
    expect(len(data) > size * 0.99, "the source is too short")
    with _as_owner("empty", 0, keep, cost) as (owner, seeded):
        page = owner.upload(owner.get(f"/scopes/{seeded.scope_id}/sources/new/"), "large.md", data)
        expect(page.path.startswith("/sources/"), "the source was refused")
    return cost


def _revise(size: int, keep: Path | None) -> Cost:
    """Of each 20 rules one is reworded and one is gone."""
    cost: Cost = {}
    rules = [
        each._replace(quote=f"Always {each.quote[7:]}") if at % 20 == 0 else each
        for at, each in enumerate(islice(texts.mixed("huge"), size))
        if at % 20 != 10
    ]
    with _as_owner("one_source", size, keep, cost) as (owner, seeded):
        form = owner.get(f"/sources/{seeded.source_ids[0]}/revise/")
        changes = owner.upload(form, "rules.md", texts.document(rules).encode())
        done = owner.poll(changes.path, "Unchanged</h2>", pause=POLL_SECONDS)
        unchanged = size * 18 // 20
        done.find(rf"\b(?:{unchanged:,}|{unchanged})\b")
    return cost


def _erase(size: int, keep: Path | None) -> Cost:
    cost: Cost = {}
    with _as_owner("one_source", size, keep, cost) as (owner, seeded):
        form = owner.get(f"/sources/{seeded.source_ids[0]}/erase/")
        begun = owner.submit(form, confirmation="erase this source")
        done = owner.poll(begun.path, "Download the signed receipt", pause=POLL_SECONDS)
        done.find(rf"\b(?:{size:,}|{size})\b")
    return cost


def _export(size: int, keep: Path | None) -> Cost:
    """The command checks the bundle that it has written, and reports on it."""
    cost: Cost = {}
    with seeded_server("signed", size, keep) as (server, _):
        command = [f"{BIN}/reviewhub", "export", "--scope", "benchmark", "--out", "bundle.zip"]
        with (
            subprocess.Popen(
                command, env=server.environment, cwd=server.folder, stdout=subprocess.PIPE
            ) as process,
            _costing([process.pid], cost),
        ):
            said = process.communicate()[0].decode()
    expect(f"Records: {size:,} " in said and "tampered" not in said, said)
    return cost


JOBS: dict[str, tuple[str, Callable[[int, Path | None], Cost], int]] = {
    "source": ("A 25 MB source", _add_source, 25_000_000),
    "revision": ("A 2,000-rule source revision", _revise, 2_000),
    "erasure": ("Erasing 2,000 records", _erase, 2_000),
    "export": ("Exporting a 100,000-record scope", _export, 100_000),
}


def measure(name: str, keep: Path | None) -> Report:
    label, job, size = JOBS[name]
    progress(label)
    tenth, full = job(size // 10, keep), job(size, keep)
    slower = full["seconds"] / tenth["seconds"]
    larger = full["growth_mib"] / max(tenth["growth_mib"], LEAST_GROWTH_MIB)
    found = (
        f"{tenth['seconds']:g} s at a tenth, {full['seconds']:g} s in full: {slower:.1f}x. "
        f"Peak {tenth['peak_mib']:.0f} and {full['peak_mib']:.0f} MiB; growth {larger:.1f}x"
    )
    row = Row(label, found, "linear", max(slower, larger) <= MOST_TIMES)
    return Report([row], {"tenth": tenth, "full": full})
