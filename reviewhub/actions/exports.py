"""Journals a finished bundle before anyone can have it."""

from reviewhub.actions.change import scope_change
from reviewhub.models import Entry
from reviewhub.models.erasures import Erasure
from reviewhub.queries.access import Right
from reviewhub.queries.actors import Actor
from reviewhub.queries.refusals import Stale


def record_export(actor: Actor, *, scope_id: str, record_id: str | None, size: int) -> None:
    """`size` is that of the bundle's checkpoint."""
    with scope_change(actor, scope_id, Right.EXPORT) as change:
        since = Entry.objects.filter(scope_id=scope_id, index__gte=size)
        halfway = change.scope.erasures.filter(step__in=[Erasure.Step.ROWS, Erasure.Step.SOURCES])
        if since.filter(action__startswith="erasure.").exists() or halfway.exists():
            raise Stale("An erasure is changing this scope. Export it again when that has ended.")
        change.log("bundle.exported", record_id or scope_id, record_id=record_id, checkpoint=size)
