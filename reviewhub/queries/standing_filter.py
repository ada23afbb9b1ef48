"""A scope's revisions with one standing, found without reading all the others.

`with_standing` alone decides. This only narrows the search to the rows that could have the
standing, each way along an index.
"""

from datetime import datetime
from typing import Any, assert_never

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from reviewhub.models import Record, Revision, Scope, SourceRevision
from reviewhub.models.records import STOPPED, UNUSUAL
from reviewhub.queries.standing import WAITING, Standing, head_revisions_of, with_standing

# With more than this, reading from the newest revision soon fills a page.
FEW = 500
Ids = QuerySet[Any, Any]
_HOLDS_RECORDS = Exists(Record.objects.filter(store=OuterRef("id")))


def having(scope: Scope, standing: Standing, now: datetime) -> QuerySet[Any]:
    """Heads only, unless it is the standing of a revision that waits to become one."""
    rows = scope.revisions.all() if standing in WAITING else head_revisions_of(scope.id)
    if (ways := _ways(scope, standing, now)) is not None:
        ids = {each for way in ways for each in way[: FEW + 1]}
        rows = rows.filter(id__in=ids) if len(ids) <= FEW else rows
    return with_standing(rows, now).filter(standing=standing)


def _ways(scope: Scope, standing: Standing, now: datetime) -> list[Ids] | None:
    """Between them they hold every revision with the standing. None if any revision might."""
    revisions = scope.revisions.values_list("id", flat=True)
    stopped = scope.records.filter(STOPPED).exclude(head=None).values_list("head", flat=True)
    # Without an order, PostgreSQL hopes to reach the limit sooner by reading the table.
    unusual = revisions.filter(UNUSUAL).order_by("id")
    texts = SourceRevision.objects.filter(source__scope=scope)

    def citing(some: QuerySet[SourceRevision]) -> list[Ids] | None:
        ids = list(some.values_list("id", flat=True)[: FEW + 1])
        cited = Revision.objects.filter(source_revision__in=ids).values_list("id", flat=True)
        return [cited] if len(ids) <= FEW else None

    match standing:
        case Standing.CURRENT | Standing.REPLACED:
            return None
        case Standing.FROZEN:
            return None if scope.frozen_at else []
        case Standing.WITHDRAWN:
            ways = citing(texts.filter(source__withdrawn_at__isnull=False))
            gone = stopped.exclude(withdrawn_at=None, erased_at=None)
            return None if scope.withdrawn_at or ways is None else [*ways, gone]
        case Standing.SUPERSEDED:
            return [stopped.exclude(superseded_by=None), unusual.exclude(status="active")]
        case Standing.DISPUTED:
            return [stopped.exclude(disputed_at=None), unusual.exclude(status="active")]
        case Standing.DROPPED | Standing.STAGED | Standing.UNACKNOWLEDGED | Standing.UNACCEPTED:
            return [unusual.filter(accepted_at=None)]
        case Standing.SOURCE_CHANGED:
            return citing(texts.exclude(number=F("source__head_number")))
        case Standing.SOURCE_SILENT:
            return citing(texts.filter(source__heartbeat_due_at__lte=now))
        case Standing.UNPERMITTED:
            live = scope.permissions.filter(revoked_at=None)
            if live.filter(source=None).exists():
                return []
            return citing(texts.filter(~Exists(live.filter(source=OuterRef("source")))))
        case Standing.EXPIRED:
            # The renewal scheduler dates a revision anew, or marks it due, once a policy changes.
            if scope.watched_policy_version != scope.policy_version:
                return None
            dated = revisions.alias(expiry=Coalesce("watched_expiry", "expires_at"))
            return [dated.filter(expiry__lte=now), revisions.filter(watch_at__lte=now)]
        case Standing.HELD:
            held = scope.holds.filter(cleared_at=None).values("target_id")
            return [Revision.objects.filter(record__in=held).values_list("id", flat=True)]
        case Standing.STORING:
            if scope.stores.filter(~Q(workspace=scope.workspace_id), _HOLDS_RECORDS).exists():
                return None
            return [unusual.filter(confirmed_at=None)]
        case Standing.NOT_YET_VALID:
            return [unusual.filter(valid_from__gt=now)]
        case _:
            assert_never(standing)
