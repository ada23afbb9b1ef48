"""Whether a revision is fit to deliver. One derived rule, shared by the gate and every page."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.db import models
from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, Value, When

from reviewhub.models import Hold, Kind, Permission, Record, Revision
from reviewhub.queries.journal import unindexed


class Standing(models.TextChoices):
    CURRENT = "current", "Current"
    WITHDRAWN = "withdrawn", "Withdrawn"
    SUPERSEDED = "superseded", "Superseded"
    DISPUTED = "disputed", "Disputed"
    DROPPED = "dropped", "Never took effect"
    STAGED = "staged", "Staged: waiting for the source to be pushed"
    UNACKNOWLEDGED = "unacknowledged", "Waiting for the owner's acknowledgement"
    UNACCEPTED = "unaccepted", "Waiting for a signature"
    REPLACED = "replaced", "Replaced by a newer revision"
    SOURCE_CHANGED = "source_changed", "Source changed"
    SOURCE_SILENT = "source_silent", "Source not confirmed in time"
    EXPIRED = "expired", "Expired"
    UNPERMITTED = "unpermitted", "Permission revoked"
    HELD = "held", "On hold"
    STORING = "storing", "Being stored"
    NOT_YET_VALID = "not_yet_valid", "Not valid yet"
    FROZEN = "frozen", "Frozen after a restore"


# A record in one of these has left the scope's set for good, so a run does not wait for it.
RETIRED = (Standing.WITHDRAWN, Standing.SUPERSEDED)
# A revision in one of these has a signature, but is not yet its record's head.
WAITING = (Standing.STAGED, Standing.UNACKNOWLEDGED, Standing.UNACCEPTED)


def expired_by(moment: datetime) -> Q:
    """Past the stricter of the limit that was signed and the scope's limit today."""
    expired = Q(expires_at__lte=moment)
    for kind in Kind:
        expired |= Q(kind=kind, checked_at__lte=moment - F(f"scope__fresh_{kind}"))
    return expired


def holds_on(revision_id: str | OuterRef, record_id: str | OuterRef) -> QuerySet[Hold]:
    """Its own open holds, and that of an earlier write of its record, behind which it waits."""
    return Hold.objects.filter(
        Q(revision=revision_id) | Q(operation__isnull=False), target_id=record_id, cleared_at=None
    )


def with_standing(revisions: QuerySet[Revision], now: datetime) -> QuerySet[Any]:
    """Adds `standing`: the first reason below that applies, or "current"."""
    permissions = Permission.objects.filter(scope=OuterRef("scope"), revoked_at=None)
    reasons = {
        Standing.WITHDRAWN: Q(record__withdrawn_at__isnull=False)
        | Q(record__erased_at__isnull=False)
        | Q(source_revision__source__withdrawn_at__isnull=False)
        | Q(scope__withdrawn_at__isnull=False),
        Standing.DROPPED: Q(accepted_at=None, proposal__decided_at__isnull=False),
        Standing.UNACCEPTED: Q(accepted_at=None, proposal__signed_at=None),
        Standing.STAGED: Q(accepted_at=None, source_revision__number=None),
        Standing.UNACKNOWLEDGED: Q(accepted_at=None),
        Standing.REPLACED: ~Q(id=F("record__head")) | Q(record__head=None),
        Standing.SUPERSEDED: Q(record__superseded_by__isnull=False) | Q(status="superseded"),
        Standing.DISPUTED: Q(record__disputed_at__isnull=False) | ~Q(status="active"),
        Standing.SOURCE_CHANGED: ~Q(
            source_revision__number=F("source_revision__source__head_number")
        ),
        Standing.SOURCE_SILENT: Q(source_revision__source__heartbeat_due_at__lte=now),
        Standing.EXPIRED: expired_by(now),
        Standing.UNPERMITTED: ~Exists(permissions.filter(source=None))
        & ~Exists(permissions.filter(source=OuterRef("source_revision__source"))),
        Standing.HELD: Exists(holds_on(OuterRef("id"), OuterRef("record"))),
        Standing.STORING: Q(confirmed_at=None)
        | Q(record__store__isnull=False) & ~Q(record__store__workspace=F("scope__workspace")),
        Standing.NOT_YET_VALID: Q(valid_from__gt=now),
        Standing.FROZEN: Q(scope__frozen_at__isnull=False),
    }
    cases = [When(applies, then=Value(reason.value)) for reason, applies in reasons.items()]
    return revisions.annotate(standing=Case(*cases, default=Value(Standing.CURRENT.value)))


def head_revisions_of(scope_id: str) -> QuerySet[Revision]:
    # Not a join on both columns, which PostgreSQL expects to leave one row and so reads whole.
    is_head = Exists(Record.objects.filter(head=OuterRef("id")))
    return Revision.objects.filter(is_head, scope_id=scope_id)


def chosen_records(scope_id: str, record_ids: Collection[str]) -> QuerySet[Record]:
    """Found by their IDs. With a plain filter, SQLite reads all of the scope's."""
    return Record.objects.alias(within=unindexed("scope")).filter(
        id__in=record_ids, within=scope_id
    )


def heads_of(records: QuerySet[Record]) -> QuerySet[Revision]:
    return Revision.objects.filter(id__in=records.values("head"))
