"""How long withdrawn text is kept, and the legal holds that keep it longer."""

from datetime import timedelta

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from reviewhub.actions.change import CHUNK, scope_change
from reviewhub.actions.erasures import begin_erasure
from reviewhub.actions.inputs import MAX_REASON_CHARS, check_text
from reviewhub.models import Proposal, Record, Revision, Scope, Source
from reviewhub.models.erasures import Erasure, LegalHold
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import SYSTEM, User
from reviewhub.queries.refusals import Refusal, Stale
from reviewhub.queries.removal import Target

MAX_RETENTION_DAYS = 36_500
# One erasure takes many overdue records, since each lists whole stores and rewrites SQLite's file.
RECORDS_PER_ERASURE = 5 * CHUNK


def set_retention(user: User, *, scope_id: str, days: int) -> None:
    with scope_change(user, scope_id, Right.OWN) as change:
        if not 0 <= days <= MAX_RETENTION_DAYS:
            raise Refusal(f"Choose from 0 to {MAX_RETENTION_DAYS:,} days.", field="days")
        if change.scope.retention != timedelta(days=days):
            Scope.objects.filter(id=scope_id).update(retention=timedelta(days=days))
            change.log("policy.retention_set", scope_id, days=days)


def place_legal_hold(user: User, row: Record | Source | Scope, *, reason: str) -> None:
    target = Target.of(row)
    with scope_change(user, target.scope_id, Right.OWN) as change:
        check_text(reason, field="reason", limit=MAX_REASON_CHARS)
        row.refresh_from_db()
        doomed = target.proposals().filter(source_revision__source__erased_at__isnull=False)
        going = target.items and doomed.exists()
        if row.erased_at or change.scope.erased_at or going:
            raise Stale("Its erasure has already begun, and cannot be stopped.")
        if LegalHold.objects.filter(target_id=row.id).exists():
            raise Stale("This is already on legal hold.")
        LegalHold.objects.create(
            scope=change.scope,
            target_id=row.id,
            reason=reason,
            placed_by=user.person,
            placed_at=change.now,
        )
        record_id = row.id if isinstance(row, Record) else None
        change.log("legal_hold.placed", row.id, record_id=record_id, reason=reason)


def release_legal_hold(user: User, *, hold_id: str) -> None:
    held, _ = find(user, LegalHold.objects.all(), hold_id, Right.OWN)
    with scope_change(user, held.scope_id, Right.OWN) as change:
        if LegalHold.objects.filter(id=hold_id).delete()[0]:
            record = Record.objects.filter(id=held.target_id).first()
            change.log(
                "legal_hold.released", held.target_id, record_id=record.id if record else None
            )


def _overdue(scope: str) -> Q:
    """`scope` is the path to the row's scope. A frozen one may have lost a reason to keep text."""
    return Q(
        withdrawn_at__isnull=False,
        erased_at=None,
        withdrawn_at__lte=timezone.now() - F(f"{scope}retention"),
        **{f"{scope}frozen_at": None},
    )


def _overdue_records() -> QuerySet[Record]:
    held = LegalHold.objects.values("target_id")
    kept_or_going = Proposal.objects.filter(
        Q(source_revision__source__in=held) | Q(source_revision__source__erased_at__isnull=False),
        record_key=OuterRef("id"),
    )
    return Record.objects.filter(
        _overdue("scope__"), ~Exists(kept_or_going), scope__erased_at=None
    ).exclude(Q(id__in=held) | Q(scope__in=held))


def _overdue_sources() -> QuerySet[Source]:
    """Erasing a source takes every record that ever cited it, so one still in use keeps it."""
    moved_on = Revision.objects.filter(
        source_revision__source=OuterRef("id"),
        record__withdrawn_at=None,
        record__head__isnull=False,
        record__head__source_revision__source__withdrawn_at=None,
    )
    return Source.objects.filter(_overdue("scope__"), ~Exists(moved_on), scope__erased_at=None)


def erase_overdue() -> None:
    """Begins erasing what was withdrawn longer ago than its scope's retention period."""
    for rows in (Scope.objects.filter(_overdue("")), _overdue_sources()):
        for row in rows.all():
            target = Target.of(row)
            with scope_change(SYSTEM, target.scope_id, None) as change:
                if rows.filter(id=row.id).exists() and not target.legal_holds().exists():
                    begin_erasure(change, target)
    for scope_id in set(_overdue_records().values_list("scope", flat=True)):
        with scope_change(SYSTEM, scope_id, None) as change:
            due = _overdue_records().filter(scope=scope_id).values_list("id", flat=True)
            if ids := list(due[:RECORDS_PER_ERASURE]):
                begin_erasure(change, Target(Erasure.Kind.RETENTION, "", scope_id, ids))
