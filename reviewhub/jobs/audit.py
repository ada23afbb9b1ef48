"""Checks the whole journal, and the tables against it, in one snapshot of the database."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager

from reviewhub.actions.audits import claim_audit, finish_audit
from reviewhub.jobs.auditing.findings import Findings, Progress
from reviewhub.jobs.auditing.hashes import check_hashes, check_triggers
from reviewhub.jobs.auditing.ledger import Ledger
from reviewhub.jobs.auditing.replay import replay
from reviewhub.jobs.auditing.signatures import check_signatures, count_signed
from reviewhub.jobs.auditing.tables import read_tables
from reviewhub.models import JournalHead
from reviewhub.queries.snapshot import snapshot


def amount_of_work() -> int:
    """What `progress` is told, in all."""
    return JournalHead.objects.get().size + count_signed()


def run_audit(
    checkpoints: Mapping[str, str], *, progress: Progress = lambda _: None, processes: int = 1
) -> Findings:
    """`checkpoints` are notes that were kept elsewhere, by the name to call them."""
    findings = Findings()

    @contextmanager
    def timed(name: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        findings.seconds[name] = round(time.perf_counter() - began, 3)

    with snapshot():
        check_triggers(findings)
        with timed("hashes"):
            check_hashes(findings, checkpoints, progress)
        with timed("tables"), closing(Ledger()) as ledger:
            replay(ledger, findings)
            read_tables(ledger)
            for problem in ledger.problems():
                findings.add(problem)
        with timed("signatures"):
            check_signatures(findings, progress, processes)
    return findings


def audit_if_due() -> None:
    if (audit := claim_audit()) is None:
        return
    findings = Findings(problem_count=1, problems=["The check failed; see the worker's log."])
    try:
        # In one process, since a Celery worker's may have no children.
        findings = run_audit({})
    finally:
        finish_audit(
            audit,
            entries=findings.entries,
            problem_count=findings.problem_count,
            problems=findings.problems,
        )
