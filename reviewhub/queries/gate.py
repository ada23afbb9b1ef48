"""The gate: whether a revision may leave. Every delivery passes all seven checks.

1. The caller may deliver, and the approval and a live permission allow the consumer.
2. The approval's signatures satisfy the policy.
3. A fresh retrieve returns the approved bytes, from the registered store and path.
4. Those bytes are a valid record of this record ID, scope and source revision.
5. to 7. The revision is the active head, its source is unchanged, and it is fresh (`standing`).

`check_database` runs before the retrieve and again, under the scope lock, to mark the send.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.record import InvalidRecord, parse_record, record_path
from reviewhub.formats.statements import ApprovalStatement, PermissionStatement
from reviewhub.models import Consumer, Revision, Scope
from reviewhub.provider.findings import Finding
from reviewhub.provider.shapes import Json, Memory
from reviewhub.queries.access import Right, access_of_id
from reviewhub.queries.extensions import extended_consumers
from reviewhub.queries.installation import keys
from reviewhub.queries.signatures import signatures_of, signed_permissions
from reviewhub.queries.sources import consumers_of, live_permissions
from reviewhub.queries.standing import Standing, with_standing

PULL_ISOLATION = "attested by an admin, not checked"


@dataclass(frozen=True)
class Refused:
    record_id: str
    revision_id: str
    reason: str
    sentence: str


def refused_in(found: Json) -> list[Refused]:
    """From what a stop or a hold of the gate found."""
    return [
        Refused(each["record"], each["revision"], each["reason"], each["sentence"])
        for each in found.get("refused", [])
    ]


def pull_isolation(consumer: Consumer) -> Finding:
    summary = f"The pull consumer {consumer.name} runs where ReviewHub cannot inspect it."
    return Finding("consumer.pull", summary, {"consumer": consumer.id}, attestable=True)


@dataclass(frozen=True)
class Verdict:
    """`approval` is the statement that lets the revision leave; without one, see `reason`."""

    revision: Revision
    approval: ApprovalStatement | None
    reason: str = ""
    sentence: str = ""


def check_database(
    *,
    scope: Scope,
    revisions: QuerySet[Revision],
    caller_id: str,
    consumer_ids: Collection[str],
    now: datetime,
    right: Right = Right.REVIEW,
) -> list[Verdict]:
    rows: list[Any] = list(
        with_standing(revisions, now)
        .select_related("proposal", "record__store", "source_revision")
        .prefetch_related("approvals")
        .order_by("id")
    )
    ring = keys()
    may_deliver = right in access_of_id(caller_id, scope.id).rights
    present = {consumer.id for consumer in consumers_of(scope.id)}
    source_ids = {row.source_revision.source_id for row in rows}
    permissions = signed_permissions(live_permissions(scope.id, source_ids), ring)
    signed = {row.id: signatures_of(row, row.approvals.all(), scope, ring) for row in rows}
    for_others = [
        approval.approval_id
        for signatures in signed.values()
        for approval in signatures.statements
        if not _named(approval, scope.workspace_id).issuperset(consumer_ids)
    ]
    extended = extended_consumers(scope, for_others, ring)

    def judge(revision: Any) -> Verdict:
        if revision.scope_id != scope.id:
            return Verdict(revision, None, "scope", "It belongs to another scope")
        if not may_deliver:
            return Verdict(revision, None, "caller", "Whoever asked may no longer deliver it")
        if revision.standing != Standing.CURRENT:
            return Verdict(revision, None, revision.standing, Standing(revision.standing).label)
        signatures = signed[revision.id]
        if signatures.missing:
            return Verdict(revision, None, "signatures", "Its signatures do not meet the policy")
        if not present.issuperset(consumer_ids) or not all(
            _allows(approval, permissions, extended, consumer_id, scope.workspace_id)
            for approval in signatures.statements
            for consumer_id in consumer_ids
        ):
            return Verdict(revision, None, "consumer", "No permission covers this consumer")
        return Verdict(revision, signatures.statements[0])

    return [judge(row) for row in rows]


def _named(approval: ApprovalStatement, workspace_id: str) -> set[str]:
    """A pull consumer outlasts a move, but what was approved for it does not."""
    return set(approval.consumers if approval.workspace_id == workspace_id else ())


def _allows(
    approval: ApprovalStatement,
    permissions: list[PermissionStatement],
    extended: dict[str, tuple[str, ...]],
    consumer_id: str,
    workspace_id: str,
) -> bool:
    approved = consumer_id in _named(approval, workspace_id)
    return (approved or consumer_id in extended.get(approval.approval_id, ())) and any(
        permission.source_id in (None, approval.source_id)
        and permission.workspace_id == workspace_id
        and consumer_id in permission.consumers
        for permission in permissions
    )


def check_retrieved(revision: Revision, memory: Memory, *, store_id: str, memory_id: str) -> str:
    """Checks 3 and 4, for the gate and for a write's read-back. Returns what differs, if any."""
    if (memory.store_id, memory.id) != (store_id, memory_id):
        return "The provider answered with another memory than the one asked for."
    if memory.path != record_path(revision.record_id):
        return "The memory has been moved from its path."
    if memory.content != revision.content:
        return "The memory's text is not the approved text."
    if not sha256_hex(revision.content) == memory.sha256 == revision.sha256:
        return "The provider's hash is not the hash of the approved text."
    try:
        record = parse_record(revision.content)
    except InvalidRecord:
        return "The stored bytes are not a valid record."
    expected = (revision.record_id, revision.scope_id, f"sha256:{revision.source_revision.sha256}")
    if (record.record_id, record.owner_scope_id, record.source_revision) != expected:
        return "The stored record names another record, scope or source revision."
    return ""
