"""One run in one mode: start everything, work under faults, let it settle, and check."""

import json
import os
import re
import signal
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import click

from benchmarks.server import wait_for
from chaos import evidence
from chaos.checker import check
from chaos.evidence import UNAVAILABLE, UNSETTLED, Database, Evidence
from chaos.fleet import Member
from chaos.injector import Injector
from chaos.plan import Mode, Plan
from chaos.services import START_SECONDS, Postgres, Redis, reserve_port
from chaos.workload import Workload

WEBS, WORKERS = 2, 2
# People wait while this many jobs are fresh or running. A batch counts as one.
MOST_JOBS = 12
POLL_SECONDS, PROGRESS_SECONDS = 0.25, 15
_INHERITED = ("REVIEWHUB_", "ANTHROPIC_", "DATABASE_URL", "REDIS_URL", "EMAIL_URL")
_COUNTS = """
SELECT (SELECT count(*) FROM reviewhub_operation), count(DISTINCT
    CASE WHEN kind IN ('write', 'delete_memory') THEN scope_id || kind ELSE id END)
FROM reviewhub_operation WHERE state = 'pending' AND (note = '' OR lease <> '')
"""


def run(plan: Plan, folder: Path) -> dict[str, Any]:
    """Takes over this process's environment, which the forked ones inherit."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the services are stopped
    with ExitStack() as stack:
        return _Run(plan, folder, stack).perform()


class _Run:
    def __init__(self, plan: Plan, folder: Path, stack: ExitStack) -> None:
        self.plan, self.folder, self.stack = plan, folder, stack
        for part in ("logs", "provider"):
            (folder / part).mkdir(parents=True)
        separate = plan.mode == Mode.SEPARATE
        ports = [reserve_port(stack) for _ in range(WEBS if separate else 1)]
        provider_port = reserve_port(stack)
        self.workload = Workload(plan, ports)
        self.injector = injector = Injector(plan, self.workload.erase_soon)
        self.database = Database(folder / "data" / "reviewhub.sqlite3")
        self.provider = Database(folder / "provider" / "provider.sqlite3")
        self._set_environment(ports[0], provider_port)
        if separate:
            injector.postgres, injector.redis = Postgres(stack, folder), Redis(stack, folder)
            os.environ.update(DATABASE_URL=injector.postgres.url, REDIS_URL=injector.redis.url)
            self.database = Database(injector.postgres.url)
        call = ("chaos.proxy.serve", self.provider.where, provider_port, plan.quiet / 2)
        self.proxy = Member("proxy", folder / "proxy.out", injector.listen, *call)
        injector.members = [
            self._command("web" if separate else "serve", f"web-{n}", "serve", "--port", str(port))
            for n, port in enumerate(ports)
        ] + [self._command("worker", f"worker-{n}", "worker") for n in range(WORKERS * separate)]

    def perform(self) -> dict[str, Any]:
        self._start()
        began = time.monotonic()
        self._work_under_faults()
        stopped = time.monotonic()
        unsettled, settled = self._settle(stopped + self.plan.patience)
        self.proxy.stop()
        found = self._evidence(unsettled)
        rows, injector, ledger = check(found), self.injector, self.workload.ledger
        kinds = dict(
            self.database.rows("SELECT kind, count(*) FROM reviewhub_operation GROUP BY 1")
        )
        complete = sum(kinds.values()) >= self.plan.operations and injector.is_done
        return {
            "ok": complete and all(row["ok"] for row in rows.values()),
            "reached_its_counts": complete,
            "checks": rows,
            "seconds": {
                "under_faults": round(stopped - began),
                "to_settle": round(settled - stopped),
            },
            "operations": {"total": sum(kinds.values()), **kinds},
            "faults": {"total": found.faults, **{f: injector.fired[f] for f in self.plan.kinds}},
            "boundaries": {"seen": len(injector.seen), "hit": len(injector.hit)},
            "decisions": {
                "acknowledged": len(ledger.acknowledged),
                "refused": len(ledger.refused),
                "unanswered": len(ledger.unanswered),
            },
            "provider": Counter(each.what for each in injector.applied),
            "erasures_finished": sum(e.action == "erasure.completed" for e in found.journal),
            "open_holds": Counter(reason for _, reason in found.holds),
            "unprompted_exits": [
                code for each in injector.members for code in each.unprompted_exits
            ],
        }

    def _set_environment(self, web_port: int, provider_port: int) -> None:
        for name in [name for name in os.environ if name.startswith(_INHERITED)]:
            del os.environ[name]
        os.environ.update(
            DJANGO_SETTINGS_MODULE="reviewhub.settings",
            REVIEWHUB_DATA=str(self.folder / "data"),
            REVIEWHUB_URL=f"http://localhost:{web_port}",
            REVIEWHUB_LOCAL_URL=f"http://127.0.0.1:{provider_port}",
            REVIEWHUB_ANTHROPIC_URL=f"http://127.0.0.1:{provider_port}",
            REVIEWHUB_LEASE_SECONDS=str(self.plan.lease),
            REVIEWHUB_QUIET_SECONDS=str(self.plan.quiet),
            REVIEWHUB_STALL_SECONDS=str(round(self.plan.lease)),
            REVIEWHUB_DRIFT_MINUTES="0.5",
            REVIEWHUB_CHECKPOINT_MINUTES="0.5",
            REVIEWHUB_PROVIDER_READS_PER_MINUTE="60000",
            REVIEWHUB_PROVIDER_WRITES_PER_MINUTE="30000",
        )

    def _command(self, role: str, name: str, *arguments: str) -> Member:
        call = ("chaos.launcher.launch", list(arguments), self.plan.sabotage)
        return Member(role, self.folder / "logs" / name, self.injector.listen, *call)

    def _start(self) -> None:
        migrate = self._command("command", "migrate", "migrate")
        if migrate.run_once():
            raise click.ClickException(f"The migration failed. {migrate.log.read_text()}")
        first, *others = self.injector.members
        self._keep_running(self.proxy, first)
        link = wait_for(
            lambda: re.search(r"(/link/\S+)\n", first.log.read_text()),
            START_SECONDS,
        )
        assert isinstance(link, re.Match)
        self.workload.set_up(link[1])
        # Until an account exists, each new web process would replace the link.
        self._keep_running(*others)

    def _keep_running(self, *members: Member) -> None:
        for member in members:
            member.start()
            self.stack.callback(member.stop)

    def _work_under_faults(self) -> None:
        plan, began, reported, operations = self.plan, time.monotonic(), 0, 0
        with ExitStack() as stack:
            stack.callback(self._note_boundaries)
            stack.callback(self.injector.stop)
            stack.callback(self.workload.stop)
            self.workload.start()
            while (elapsed := time.monotonic() - began) < plan.seconds:
                self.workload.raise_if_broken()
                with suppress(*UNAVAILABLE):
                    [(operations, pending)] = self.database.rows(_COUNTS)
                    gate = self.workload.may_go_on
                    gate.set() if pending < MOST_JOBS else gate.clear()
                if operations >= plan.operations and self.injector.is_done:
                    break
                self.injector.advance(operations / plan.operations)
                if elapsed >= reported + PROGRESS_SECONDS:
                    reported += PROGRESS_SECONDS
                    so_far = f"{operations} operations, {self.injector.fired.total()} faults"
                    click.echo(f"{reported:4} s  {plan.mode}: {so_far}", err=True)
                time.sleep(POLL_SECONDS)

    def _note_boundaries(self) -> None:
        seen, hit = self.injector.seen, self.injector.hit
        lines = (f"{'hit ' if name in hit else 'seen'} {name}\n" for name in sorted(seen))
        (self.folder / "boundaries.txt").write_text("".join(lines))

    def _settle(self, deadline: float) -> tuple[list[str], float]:
        """What was unsettled at the deadline, and when the waiting ended. Stops the product."""
        while True:
            while (rows := self.database.rows(UNSETTLED)) and time.monotonic() < deadline:
                time.sleep(POLL_SECONDS)
            ended = time.monotonic()
            for member in self.injector.members:
                member.stop()
            # A job that was still running may have queued another.
            if rows or not self.database.rows(UNSETTLED):
                return [" ".join(row) for row in rows], ended
            deadline += time.monotonic() - ended
            for member in self.injector.members:
                member.start()

    def _audit(self) -> list[str]:
        audit = self._command("command", "audit", "audit", "--json")
        if audit.run_once() == 0:
            return []
        output = audit.log.read_text()
        with suppress(ValueError):
            return list(json.loads(output)["problems"])
        return [output[-2000:]]

    def _evidence(self, unsettled: list[str]) -> Evidence:
        redis = self.injector.redis
        traces = {
            part: evidence.traces_under(self.folder / part) for part in ("data", "provider", "logs")
        }
        traces["database"] = {
            t for table in self.database.cells() for t in evidence.traces_in(table)
        }
        traces["redis"] = evidence.traces_in(redis.contents() if redis else b"")
        holds = "SELECT target_id, reason FROM reviewhub_hold WHERE cleared_at IS NULL"
        return Evidence(
            ledger=self.workload.ledger,
            journal=evidence.journal_of(self.database),
            applied=self.injector.applied,
            memories=evidence.memories_of(self.provider),
            traces=traces,
            holds=self.database.rows(holds),
            unsettled=unsettled,
            audit_problems=self._audit(),
            faults=self.injector.fired.total(),
        )
