"""Every signature, and the columns that repeat what was signed."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from datetime import timedelta
from multiprocessing import get_context
from typing import Any

import django
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from reviewhub.formats.dsse import open_envelope
from reviewhub.formats.passkeys import open_assertion
from reviewhub.formats.record import parse_record
from reviewhub.formats.statements import ApprovalStatement, PermissionStatement
from reviewhub.jobs.auditing.findings import Findings, Progress, as_bytes
from reviewhub.models import Approval, Permission
from reviewhub.queries.batches import batched
from reviewhub.queries.installation import keys

_BATCH = 200
# Below this, starting processes takes longer than the work.
_WORTH_PROCESSES = 5_000
Keys = tuple[Ed25519PublicKey, ...]
Signed = Approval | Permission


def count_signed() -> int:
    return Approval.objects.count() + Permission.objects.count()


def check_signatures(findings: Findings, progress: Progress, processes: int) -> None:
    def collect(checked: tuple[int, list[str]]) -> None:
        findings.signatures += checked[0]
        for problem in checked[1]:
            findings.add(problem)
        progress(checked[0])

    batches = batched(_signed_rows(), _BATCH)
    if processes == 1 or count_signed() < _WORTH_PROCESSES:
        for batch in batches:
            collect(_check(batch))
        return
    with ProcessPoolExecutor(processes, get_context("spawn"), django.setup) as pool:
        # Not `map`, which would read every row before the first result.
        running: deque[Future[tuple[int, list[str]]]] = deque()
        for batch in batches:
            running.append(pool.submit(_check, batch))
            if len(running) > 2 * processes:
                collect(running.popleft().result())
        for future in running:
            collect(future.result())


def _signed_rows() -> Iterator[Signed]:
    yield from Permission.objects.iterator(_BATCH)
    yield from Approval.objects.select_related("revision").iterator(_BATCH)


def _check(rows: list[Signed]) -> tuple[int, list[str]]:
    """May run in another process, outside the audit's snapshot, so it makes no query."""
    public_keys, problems = keys().public_keys, []
    for row in rows:
        differences: Callable[[Any, Keys], list[str]] = (
            _of_approval if isinstance(row, Approval) else _of_permission
        )
        name = f"{type(row).__name__} {row.id}"
        try:
            if differing := differences(row, public_keys):
                problems.append(f"{name} was not signed as it is stored: {', '.join(differing)}.")
        except ValueError:
            problems.append(f"{name} has no valid signature, or what it signs cannot be read.")
    return len(rows), problems


def _differing(pairs: dict[str, tuple[object, object]]) -> list[str]:
    return [name for name, (stored, signed) in pairs.items() if stored != signed]


def _of_permission(row: Permission, public_keys: Keys) -> list[str]:
    signed = PermissionStatement.decode(open_envelope(as_bytes(row.envelope), public_keys))
    return _differing(
        {
            "its ID": (row.id, signed.permission_id),
            "its scope": (row.scope_id, signed.scope_id),
            "its source": (row.source_id, signed.source_id),
            "its consumers": (row.consumers, list(signed.consumers)),
            "its owner": (row.granted_by_id, signed.owner_id),
            "its time": (row.granted_at, signed.granted_at),
        }
    )


def _of_approval(row: Approval, public_keys: Keys) -> list[str]:
    payload = open_envelope(as_bytes(row.envelope), public_keys)
    signed = ApprovalStatement.decode(payload)
    if row.assertion:
        open_assertion(as_bytes(row.assertion), payload, signed.approver_id, public_keys)
    revision = row.revision
    record = parse_record(as_bytes(revision.content))
    of_revision = {
        "hash": (revision.sha256, signed.sha256),
        "kind": (revision.kind, record.kind),
        "status": (revision.status, record.status),
        "start": (revision.valid_from.replace(microsecond=0), record.valid_from),
        "check time": (revision.checked_at.replace(microsecond=0), record.checked_at),
        "expiry": (
            revision.expires_at - revision.checked_at,
            timedelta(seconds=signed.fresh_seconds),
        ),
    }
    return _differing(
        {
            "its ID": (row.id, signed.approval_id),
            "its time": (row.approved_at, signed.approved_at),
            **{f"the {name} of revision {revision.id}": pair for name, pair in of_revision.items()},
        }
    )
