"""What stopped deliveries in a stretch of the journal, and who is to be told."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from reviewhub.models import Entry, Hold, Person, Source
from reviewhub.models.notices import Mailbox, Notice
from reviewhub.queries.access import Right, live_memberships
from reviewhub.queries.batches import batched
from reviewhub.queries.needs import in_use


def stops(indexes: range, since: datetime, now: datetime) -> list[tuple[str, str, int]]:
    """Scope ID, reason and count. A missed heartbeat has no entry, so the clock is read too."""
    entries = Entry.objects.filter(index__gte=indexes.start, index__lt=indexes.stop)

    def subjects(action: str) -> Q:
        return Q(id__in=entries.filter(action=action).values("subject_id"))

    cited = in_use().filter(source_revision__source=OuterRef("id"))
    outdated = cited.filter(source_revision__number__lt=OuterRef("head_number"))
    sources = Source.objects.filter(withdrawn_at=None)
    fell_due = Q(heartbeat_due_at__gt=since, heartbeat_due_at__lte=now)
    # A shorter interval can put the deadline behind the cursor.
    made_overdue = subjects("source.heartbeat_set") & Q(heartbeat_due_at__lte=since)
    found: list[tuple[str, QuerySet[Any]]] = [
        (Notice.Reason.HOLD, Hold.objects.filter(subjects("hold.opened"), cleared_at=None)),
        (Notice.Reason.SOURCE, sources.filter(subjects("source.revised"), Exists(outdated))),
        (Notice.Reason.DISPUTE, entries.filter(action="record.disputed")),
        (Notice.Reason.HEARTBEAT, sources.filter(fell_due, Exists(cited))),
        (Notice.Reason.HEARTBEAT, sources.filter(made_overdue, Exists(cited))),
        (Notice.Reason.EXPIRY, entries.filter(action="record.expired")),
        (Notice.Reason.RESTORE, entries.filter(action="scope.frozen")),
    ]
    return [
        (scope_id, reason, count)
        for reason, rows in found
        for scope_id, count in rows.values_list("scope_id").annotate(Count("pk"))
    ]


def recipients_in(scope_ids: Collection[str]) -> dict[str, set[str]]:
    """By scope ID: its owners and reviewers who want to hear when deliveries stop."""
    members = live_memberships().filter(
        role__in=Right.OPERATE.roles, person__mailbox__wants_stops=True
    )
    found = defaultdict(set)
    for batch in batched(list(scope_ids), 500):
        for scope_id, person_id in members.filter(scope__in=batch).values_list("scope", "person"):
            found[scope_id].add(person_id)
    return found


def due_mailboxes(now: datetime) -> QuerySet[Mailbox]:
    has_stops = Q(person__in=Notice.objects.values("mailbox"), stops_due_at__lte=now)
    due = has_stops | Q(digest_due_at__lte=now) | Q(wants_link=True)
    return Mailbox.objects.filter(due, leased_until__lte=now)


def may_sign_in_by_mail() -> QuerySet[Person]:
    """Customers, who have no admin to ask. Nobody's mailbox opens a team's scope."""
    in_a_team = live_memberships().filter(person=OuterRef("id"), scope__personal=False)
    return Person.objects.filter(
        ~Exists(in_a_team), is_customer=True, is_active=True, is_admin=False, is_auditor=False
    )
