"""Saving an import's rows, and a worker's place in the file."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from reviewhub.actions.change import Change
from reviewhub.actions.evidence import own_date, save_new
from reviewhub.actions.evidencing import attach_evidence
from reviewhub.actions.operations import LeaseLost, finish, leased_change, still_leased
from reviewhub.actions.proposals import require_still_head
from reviewhub.actions.storable import for_database
from reviewhub.models import Operation, Proposal
from reviewhub.models.imports import Import, ImportProblem
from reviewhub.queries.imports import NEW, Claimed, Outcome, Problem, Result, judge
from reviewhub.text.importers.bad_rows import bad_row_line
from reviewhub.text.importers.dates import CHOOSE_ORDER

SAMPLE_ROWS = 20


def save_rows(change: Change, rows: Sequence[Outcome]) -> list[Outcome]:
    outcomes = judge(change.actor, change.scope.id, rows, {})
    claimed = [each for each in outcomes if isinstance(each, Claimed)]
    for revision in {each.proposal.source_revision for each in claimed}:
        if revision:
            require_still_head(change, revision)
    save_new(change, [each.proposal for each in claimed if each.result in NEW])
    for each in claimed:
        if each.result == Result.EVIDENCED:
            _give_evidence(change, each)
    return outcomes


def _give_evidence(change: Change, claimed: Claimed) -> None:
    found = claimed.proposal
    waiting = Proposal.objects.get(fingerprint=found.fingerprint, stage="", decided_at=None)
    waiting.valid_from = (None if claimed.row.valid_from else own_date(waiting)) or found.valid_from
    waiting.source_revision, waiting.kind = found.source_revision, found.kind
    waiting.quote, waiting.quote_start = found.quote, found.quote_start
    attach_evidence(change, waiting)


def note_reading(operation: Operation, upload: Import, total: int, **details: Any) -> None:
    with leased_change(operation):
        if not upload.done:
            upload.problems.all().delete()
            upload.details |= {"sample": [], "ambiguous": False, **for_database(details)}
        upload.total = total
        upload.save()


def note_rows(operation: Operation, upload: Import, outcomes: Sequence[Outcome]) -> None:
    """In the transaction that saves these rows, if one does."""
    if not still_leased([operation]):
        raise LeaseLost
    problems = [each for each in outcomes if isinstance(each, Problem)]
    ImportProblem.objects.bulk_create(
        ImportProblem(
            upload=upload,
            line=each.row.line,
            sentence=for_database(each.row.problem),
            csv=bad_row_line(each.row).encode() if each.result == Result.BAD else b"",
        )
        for each in problems
    )
    upload.details["ambiguous"] |= any(CHOOSE_ORDER in each.row.problem for each in problems)
    sample = upload.details["sample"]
    new = [each for each in outcomes if isinstance(each, Claimed) and each.result in NEW]
    sample += [_sampled(each) for each in new[: SAMPLE_ROWS - len(sample)]]
    upload.counts = Counter(upload.counts) + Counter(each.result.name for each in outcomes)
    upload.done += len(outcomes)
    upload.save(update_fields=["details", "counts", "done"])


def _sampled(claimed: Claimed) -> dict[str, Any]:
    row = claimed.row
    return {
        "line": row.line,
        "claim": row.claim[:500],
        "kind": row.kind,
        "valid_from": row.valid_from.date().isoformat() if row.valid_from else "",
        "needs_evidence": claimed.result != Result.PROPOSED,
    }


def end_import(operation: Operation, upload: Import, state: Import.State, **details: Any) -> None:
    with leased_change(operation) as change:
        upload.refresh_from_db()
        if upload.state == Import.State.RUNNING:
            outcome = "done" if state == Import.State.DONE else "refused"
            change.log("import.finished", upload.id, outcome=outcome, counts=upload.counts)
        elif "refusal" in details:
            upload.problems.all().delete()
            upload.counts, upload.details["sample"] = {}, []
        upload.state = state
        upload.details |= for_database(details)
        upload.save()
        finish(change, [operation])
