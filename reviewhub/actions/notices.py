"""Who is owed mail. Only a person's own choice is journaled: the rest is bookkeeping."""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from reviewhub.actions.change import CHUNK, site_change
from reviewhub.actions.links import issue_link
from reviewhub.models import JournalHead, Link, Person
from reviewhub.models.notices import Mailbox, Notice, NoticeCursor
from reviewhub.queries.actors import SYSTEM, User
from reviewhub.queries.notices import due_mailboxes, may_sign_in_by_mail, recipients_in, stops

ENTRIES_PER_PASS = 20_000
LEASE = timedelta(minutes=5)
BETWEEN_LINKS = timedelta(minutes=15)


def choose_mail(user: User, *, stops: bool, digest: bool) -> None:
    with site_change(user) as change:
        Mailbox.objects.filter(person=user.person).update(wants_stops=stops, wants_digest=digest)
        if not stops:
            Notice.objects.filter(mailbox=user.id).delete()
        change.log("mail.chosen", user.id, stops=stops, digest=digest)


def collect_notices() -> None:
    """Moves the cursor and saves what it passed in one transaction. It starts at the present."""
    now, size = timezone.now(), JournalHead.objects.get().size
    seen, _ = NoticeCursor.objects.get_or_create(id=1, defaults={"entries": size, "read_at": now})
    if now <= seen.read_at or size < seen.entries:
        return
    end = min(size, seen.entries + ENTRIES_PER_PASS)
    found = stops(range(seen.entries, end), seen.read_at, now)
    recipients = recipients_in({scope_id for scope_id, _, _ in found})
    with transaction.atomic(durable=True):
        cursor = NoticeCursor.objects.filter(entries=seen.entries, read_at=seen.read_at)
        if cursor.update(entries=end, read_at=now):
            notices = (
                Notice(mailbox_id=person_id, scope_id=scope_id, reason=reason, count=count)
                for scope_id, reason, count in found
                for person_id in recipients[scope_id]
            )
            Notice.objects.bulk_create(notices, batch_size=CHUNK)


def lease_mailbox(person_id: str) -> Mailbox | None:
    """None if another scheduler has it, or has already written."""
    now = timezone.now()
    # The lease is compared in the row itself, so that a waiting update sees the winner's.
    if due_mailboxes(now).filter(person=person_id).update(leased_until=now + LEASE):
        return Mailbox.objects.select_related("person").get(person=person_id)
    return None


def note_mailed(mailbox: Mailbox, *, up_to: int = 0, **columns: datetime | bool) -> None:
    """`up_to` is the last notice that the message covered."""
    with transaction.atomic(durable=True):
        mailbox.notices.filter(id__lte=up_to).delete()
        Mailbox.objects.filter(person=mailbox.pk).update(**columns)


def ask_for_link(*, email: str) -> None:
    """Queued, so that neither the reply nor its timing says whether the address is known."""
    now = timezone.now()
    people = may_sign_in_by_mail().filter(email=email.lower())
    Mailbox.objects.filter(person__in=people, link_allowed_at__lte=now).update(
        wants_link=True, link_allowed_at=now + BETWEEN_LINKS
    )


def issue_mailed_link(person: Person) -> str | None:
    with site_change(SYSTEM) as change:
        if may_sign_in_by_mail().filter(id=person.id).exists():
            return issue_link(change, Link.Purpose.SIGN_IN, email=person.email)
    return None
