"""Who runs the next audit, and what it found."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from kombu.exceptions import OperationalError

from reviewhub.broker import app
from reviewhub.models import Entry, JournalHead
from reviewhub.models.journal import Audit
from reviewhub.queries.access import has_site_role
from reviewhub.queries.actors import Actor, User
from reviewhub.queries.refusals import Forbidden
from reviewhub.queues import Queue

# An audit reads one snapshot and can write nothing meanwhile, so its lease is simply long.
TAKE_OVER_AFTER = timedelta(hours=1)


@contextmanager
def alone() -> Iterator[None]:
    """A transaction that no other scheduler shares."""
    with transaction.atomic(durable=True):
        JournalHead.objects.select_for_update().get()
        yield


def request_audit(actor: Actor) -> None:
    if isinstance(actor, User) and not has_site_role(actor):
        raise Forbidden("This needs a site admin or a site auditor.")
    with alone():
        Audit.objects.get_or_create(finished_at=None, defaults={"requested_at": timezone.now()})
    # Without the broker, the scheduler finds the request within a minute.
    with suppress(OperationalError):
        app.send_task("reviewhub.audit_if_due", queue=Queue.BULK.value)


def claim_audit() -> Audit | None:
    """The audit that is requested or due, unless another worker has it."""
    now = timezone.now()
    with alone():
        waiting = Audit.objects.filter(finished_at=None)
        last = (
            Audit.objects.order_by("id").values_list("requested_at", flat=True).last()
            or Entry.objects.values_list("time", flat=True).first()
        )
        if last and last <= now - settings.AUDIT_EVERY and not waiting.exists():
            Audit.objects.create(requested_at=now)
        free = waiting.filter(Q(alive_at=None) | Q(alive_at__lt=now - TAKE_OVER_AFTER))
        return waiting.get() if free.update(alive_at=now) else None


def finish_audit(audit: Audit, *, entries: int, problem_count: int, problems: list[str]) -> None:
    Audit.objects.filter(id=audit.id).update(
        finished_at=timezone.now(), entries=entries, problem_count=problem_count, problems=problems
    )
