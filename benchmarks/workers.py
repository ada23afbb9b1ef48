"""The worker against a slow provider: throughput, a run, and withdrawals behind other work."""

import json
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path
from statistics import median
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from waitress.server import create_server
from werkzeug import Response

from benchmarks import texts
from benchmarks.client import Client, expect
from benchmarks.context import OWNER, Seeded
from benchmarks.report import Report, Row
from benchmarks.server import Server, wait_for
from benchmarks.stage import in_django, progress, scratch_server, sign_in
from reviewhub.local_provider.app import create_app

LATENCY = 0.1
APPROVALS, RUN_RECORDS, IMPORT_ROWS, SLOW_RUNS = 2_000, 50, 100_000, 20
RUNS = WITHDRAWALS = 5
LONGEST_SECONDS = 900


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    began: float
    ended: float


class SlowProvider:
    """The Local provider, answering late and noting each call. Its agents can be kept at work."""

    def __init__(self, database: Path, api_key: str) -> None:
        self.app = create_app(database, api_key)
        self.latency, self.agents_finish = 0.0, True
        self.calls: list[Call] = []

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        began, method, path = time.time(), environ["REQUEST_METHOD"], environ["PATH_INFO"]
        time.sleep(self.latency)
        response = Response.from_app(self.app, environ, buffered=True)
        if not self.agents_finish and method == "GET" and path.endswith("/events"):
            events = json.loads(response.data)
            events["data"] = [each for each in events["data"] if each["type"] == "user.message"]
            response.data = json.dumps(events).encode()
        self.calls.append(Call(method, path, began, time.time()))
        return response(environ, start_response)

    def matching(self, method: str, pattern: str) -> list[Call]:
        return [c for c in list(self.calls) if c.method == method and re.search(pattern, c.path)]

    def wait_for(self, method: str, pattern: str, count: int = 1) -> list[Call]:
        wait_for(lambda: len(self.matching(method, pattern)) >= count, LONGEST_SECONDS)
        return self.matching(method, pattern)


@contextmanager
def _slow_provider(server: Server) -> Iterator[SlowProvider]:
    key: str = in_django(server, "reviewhub.jobs.connections:local_api_key")
    provider = SlowProvider(server.folder / "provider.sqlite3", key)
    served: Any = create_server(provider, host="127.0.0.1", port=0, threads=64)
    server.environment["REVIEWHUB_LOCAL_URL"] = f"http://127.0.0.1:{served.effective_port}"
    threading.Thread(target=served.run, daemon=True).start()
    try:
        yield provider
    finally:
        server.stop()
        served.close()


def approve_backlog(count: int) -> tuple[str, str]:
    """Approved and not yet written, in a scope of their own. Returns it and its store."""
    from benchmarks.building import Team, join, work
    from reviewhub.actions.permissions import grant_permission
    from reviewhub.actions.scopes import create_scope
    from reviewhub.models import Person, Workspace
    from reviewhub.queries.actors import User

    owner = User(Person.objects.get(email=OWNER), "password")
    scope = create_scope(owner, name="backlog", workspace=Workspace.objects.get())
    reviewer = join(owner, scope, "backlog@example.com", "reviewer", "a benchmark's password")
    work()
    grant_permission(owner, scope_id=scope.id, source_id=None)
    team = Team(scope, owner, reviewer, texts.mixed("backlog"))
    team.approve(team.propose(count))
    return scope.id, scope.stores.get().provider_id


def last_confirmed(scope_id: str) -> float:
    from reviewhub.models import Revision

    revisions = Revision.objects.filter(scope=scope_id)
    wait_for(lambda: not revisions.filter(confirmed_at=None).exists(), LONGEST_SECONDS, 0.5)
    moment = revisions.latest("confirmed_at").confirmed_at
    assert moment
    return moment.timestamp()


def bare_loop(scope_id: str, concurrency: int) -> float:
    """Records a second, when the SDK alone creates and retrieves the same bytes."""
    import anthropic
    from django.conf import settings

    from reviewhub.jobs.connections import local_api_key
    from reviewhub.models import Revision

    stores = anthropic.Anthropic(
        api_key=local_api_key(),
        base_url=settings.LOCAL_PROVIDER_URL,
        max_retries=0,
        http_client=anthropic.DefaultHttpxClient(trust_env=False),
    ).beta.memory_stores
    store, memories = stores.create(name="bare loop").id, stores.memories.with_raw_response

    def write(revision: Revision) -> None:
        path, content = f"/records/{revision.record_id}.json", revision.content.decode()
        made: Any = memories.create(store, path=path, content=content).json()
        read: Any = memories.retrieve(made["id"], memory_store_id=store, view="full").json()
        expect(read["content"] == content, "the bare loop read other bytes")

    revisions = list(Revision.objects.filter(scope=scope_id))
    began = time.perf_counter()
    with ThreadPoolExecutor(concurrency) as pool:
        list(pool.map(write, revisions))
    return len(revisions) / (time.perf_counter() - began)


def _most_at_once(calls: list[Call]) -> int:
    steps = sorted([(each.began, 1) for each in calls] + [(each.ended, -1) for each in calls])
    return max(accumulate(step for _, step in steps))


@dataclass
class _Bench:
    server: Server
    provider: SlowProvider
    owner: Client
    seeded: Seeded

    def withdrawals(self, while_busy: Callable[[], bool] = lambda: True) -> list[float]:
        """Seconds from each confirmation until the provider has deleted the memory."""
        seconds = []
        for _ in range(WITHDRAWALS):
            form = self.owner.get(f"/records/{self.seeded.record_ids.pop()}/withdraw/")
            expect(while_busy(), "the other work ended before the withdrawals")
            earlier, began = len(self.provider.matching("DELETE", "/memories/")), time.time()
            self.owner.submit(form, reason="")
            deleted = self.provider.wait_for("DELETE", "/memories/", earlier + 1)[-1]
            seconds.append(deleted.ended - began)
            self.owner.poll(form.path, "No live memory is left", pause=0.1)
        return seconds

    def shows(self, path: str, text: str) -> Callable[[], bool]:
        return lambda: text in self.owner.get(path).text

    def start_run(self, records: int) -> tuple[str, float]:
        form = self.owner.get(f"/scopes/{self.seeded.scope_id}/runs/new/")
        ids, began = self.seeded.record_ids[:records], time.time()
        return self.owner.submit(form, question="What holds?", records=ids).path, began

    def run(self) -> tuple[float, int]:
        """Seconds until the provider has both messages, and how many memories were retrieved."""
        self.provider.calls.clear()
        path, began = self.start_run(RUN_RECORDS)
        sent = self.provider.wait_for("POST", "/events$", 2)
        self.owner.poll(path, ">Answered<", times=2, pause=0.1)
        return sent[-1].ended - began, len(self.provider.matching("GET", "/memories/"))

    def behind_slow_agents(self) -> list[float]:
        self.provider.calls.clear()
        self.provider.agents_finish = False
        paths = [self.start_run(1)[0] for _ in range(SLOW_RUNS)]
        self.provider.wait_for("POST", "/events$", 2 * SLOW_RUNS)
        seconds = self.withdrawals(lambda: ">Answered<" not in self.owner.get(paths[0]).text)
        self.provider.agents_finish = True
        for path in paths:
            self.owner.poll(path, ">Answered<", times=2, pause=0.2)
        return seconds

    def behind_import(self) -> tuple[list[float], list[float]]:
        """In the scope whose records are withdrawn: during the preview, and during the import."""
        rows = (json.dumps({"claim": each.claim}) for each in texts.mixed("import"))
        form = self.owner.get(f"/scopes/{self.seeded.scope_id}/import/")
        data = "\n".join(islice(rows, IMPORT_ROWS)).encode()
        path = self.owner.upload(form, "claims.jsonl", data).path
        previewing = self.withdrawals(self.shows(path, "You can leave this page"))
        preview = self.owner.poll(path, 'name="confirm"', pause=0.5)
        self.owner.submit(preview, confirm=preview.field("confirm"))
        self.owner.poll(path, f"of {IMPORT_ROWS:,} rows", pause=0.1)
        importing = self.withdrawals(self.shows(path, "You can leave this page"))
        self.owner.poll(path, "Import another file", pause=0.5)
        return previewing, importing

    def behind_audit(self) -> list[float]:
        self.owner.submit(self.owner.get("/journal/"), "/journal/audit/")
        return self.withdrawals(self.shows("/journal/", ">Checking<"))


def _throughput(bench: _Bench, report: Report, scope_id: str, store_id: str) -> None:
    ended = in_django(bench.server, last_confirmed, scope_id)
    calls = [each for each in bench.provider.calls if store_id in each.path]
    rate, at_once = APPROVALS / (ended - min(each.began for each in calls)), _most_at_once(calls)
    bare = in_django(bench.server, bare_loop, scope_id, at_once)
    share, per_record = rate / bare, len(calls) / APPROVALS
    report.figures["writes"] = {
        "per_second": round(rate, 1),
        "bare_per_second": round(bare, 1),
        "calls_at_once": at_once,
        "calls_per_record": round(per_record, 3),
    }
    work = f"{APPROVALS:,} approvals through write, read-back and snapshot"
    found = f"{rate:.0f} a second: {share:.0%} of a bare loop, both with {at_once} calls at once"
    report.rows += [
        Row(work, found, "80%", share >= 0.8),
        Row("Their provider calls", f"{per_record:.2f} a record", "2.2", per_record <= 2.2),
    ]


def _runs(bench: _Bench, report: Report) -> None:
    seconds, retrieved = zip(*(bench.run() for _ in range(RUNS)), strict=True)
    report.figures["run_seconds"] = [round(each, 3) for each in seconds]
    report.rows.append(
        Row(
            f"A run of {RUN_RECORDS} records, until both messages are sent",
            f"{max(seconds):.2f} s and {max(retrieved)} retrieves, the most of {RUNS} runs",
            "2 s, each record retrieved once",
            max(seconds) <= 2 and set(retrieved) == {RUN_RECORDS},
        )
    )


def _delays(report: Report, idle: list[float], behind: dict[str, list[float]]) -> None:
    report.figures["withdrawal_seconds"] = {
        name: [round(each, 3) for each in seconds]
        for name, seconds in {"nothing": idle, **behind}.items()
    }
    usual = median(idle)
    report.rows.append(Row("A withdrawal, until its memory is deleted", f"{usual:.2f} s"))
    for name, seconds in behind.items():
        delay = max(seconds) - usual
        found = f"{delay:.2f} s, the most of {len(seconds)}"
        report.rows.append(Row(f"Its delay behind {name}", found, "1 s", delay <= 1))


def measure() -> Report:
    report = Report()
    with scratch_server() as server, _slow_provider(server) as provider:
        server.stop()
        seeded: Seeded = in_django(server, "benchmarks.seed:one_source", 100)
        progress(f"approving {APPROVALS:,}")
        scope_id, store_id = in_django(server, approve_backlog, APPROVALS)
        provider.calls.clear()
        provider.latency = LATENCY
        server.start()
        with closing(sign_in(server, OWNER, seeded.password)) as owner:
            bench, creates = _Bench(server, provider, owner, seeded), f"{store_id}/memories$"
            provider.wait_for("POST", creates)
            backlog = bench.withdrawals(lambda: len(provider.matching("POST", creates)) < APPROVALS)
            behind = {f"{APPROVALS:,} approvals": backlog}
            _throughput(bench, report, scope_id, store_id)
            owner.close()  # the server has dropped the idle connection
            progress("runs and withdrawals")
            _runs(bench, report)
            idle = bench.withdrawals()
            behind[f"{2 * SLOW_RUNS} agents that do not answer"] = bench.behind_slow_agents()
            progress(f"importing {IMPORT_ROWS:,}")
            previewing, importing = bench.behind_import()
            behind[f"the preview of {IMPORT_ROWS:,} rows"] = previewing
            behind[f"the import of {IMPORT_ROWS:,} rows"] = importing
            behind["an audit"] = bench.behind_audit()
            _delays(report, idle, behind)
    return report
