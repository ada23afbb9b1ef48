"""Sends what is owed by mail. A message has counts, scope names and links, never a claim."""

import logging
from datetime import timedelta
from smtplib import SMTPDataError, SMTPRecipientsRefused
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.db.models import Max, Sum
from django.template.loader import render_to_string
from django.utils import timezone

from reviewhub.actions.notices import (
    collect_notices,
    issue_mailed_link,
    lease_mailbox,
    note_mailed,
)
from reviewhub.models.notices import Mailbox, Notice
from reviewhub.queries.access import Right, scope_ids
from reviewhub.queries.actors import User
from reviewhub.queries.needs import long_waiting, needs_of
from reviewhub.queries.notices import due_mailboxes

logger = logging.getLogger(__name__)

PEOPLE_PER_PASS = 100
LINES_PER_MESSAGE = 20
# What stops after a message has gone waits this long, and joins whatever else follows it.
BETWEEN_STOPS = timedelta(minutes=10)
BETWEEN_DIGESTS = timedelta(days=1)
BETWEEN_CUSTOMER_DIGESTS = timedelta(days=7)
AFTER_OUTAGE = timedelta(minutes=1)
AFTER_REFUSAL = timedelta(hours=1)


def send_notices() -> None:
    if not settings.MAIL_ENABLED:
        return
    collect_notices()
    # Digests last, so that a morning's worth of them delays nothing urgent.
    due = due_mailboxes(timezone.now()).order_by("-digest_due_at")
    for person_id in list(due.values_list("person", flat=True)[:PEOPLE_PER_PASS]):
        if (mailbox := lease_mailbox(person_id)) and not _write_to(mailbox):
            return


def _write_to(mailbox: Mailbox) -> bool:
    """False if the mail server is out of reach. Whatever was not sent stays owed."""
    now, reachable, pause = timezone.now(), True, timedelta()
    reader = User(mailbox.person, signed_in_with="")
    try:
        if mailbox.wants_link:
            _send_link(mailbox)
        if mailbox.stops_due_at <= now:
            _send_stops(mailbox, reader)
        if mailbox.digest_due_at <= now:
            _send_digest(mailbox, reader)
    except (SMTPRecipientsRefused, SMTPDataError, ValueError) as error:
        logger.warning("Mail to %s was refused: %s", mailbox.pk, type(error).__name__)
        pause = AFTER_REFUSAL
    except OSError as error:
        logger.warning("The mail server is out of reach: %s", error)
        reachable, pause = False, AFTER_OUTAGE
    note_mailed(mailbox, leased_until=now + pause)
    return reachable


def _send(mailbox: Mailbox, subject: str, template: str, **context: Any) -> None:
    """`subject` is a constant: nothing that a person typed goes in a header but their address."""
    context |= {"site": settings.PUBLIC_URL, "person": mailbox.person}
    body = render_to_string(f"mail/{template}.txt", context)
    headers = {"Auto-Submitted": "auto-generated"}
    EmailMessage(subject, body, to=[mailbox.person.email], headers=headers).send()


def _send_link(mailbox: Mailbox) -> None:
    # Each try issues a link, so a request that could not be met soon is dropped.
    still_waiting = timezone.now() < mailbox.link_allowed_at
    if still_waiting and (link := issue_mailed_link(mailbox.person)):
        _send(mailbox, "Your sign-in link", "link", link=link)
    note_mailed(mailbox, wants_link=False)


def _send_stops(mailbox: Mailbox, reader: User) -> None:
    last = mailbox.notices.aggregate(last=Max("id"))["last"]
    if last is None:
        return
    # Their roles may have ended since.
    notices = mailbox.notices.filter(id__lte=last, scope__in=scope_ids(reader, Right.OPERATE))
    if mailbox.person.is_customer:
        notices = notices.exclude(reason=Notice.Reason.HOLD)
    totals = notices.values_list("scope__name", "scope", "reason").annotate(Sum("count"))
    lines = [
        (" ".join(name.split()), scope_id, Notice.Reason(reason).label, count)
        for name, scope_id, reason, count in totals.order_by("scope__name", "reason")[
            : LINES_PER_MESSAGE + 1
        ]
    ]
    if lines and mailbox.person.is_customer:
        _send(mailbox, "Something remembered about you is paused", "customer", paused=True)
    elif lines:
        shown, more = lines[:LINES_PER_MESSAGE], len(lines) > LINES_PER_MESSAGE
        _send(mailbox, "ReviewHub: deliveries have stopped", "stops", lines=shown, more=more)
    note_mailed(mailbox, up_to=last, stops_due_at=timezone.now() + BETWEEN_STOPS)


def _send_digest(mailbox: Mailbox, reader: User) -> None:
    now, pause = timezone.now(), BETWEEN_DIGESTS
    if mailbox.wants_digest:
        needs, forgotten = needs_of(reader, now), long_waiting(reader, now)
        if not mailbox.person.is_customer and (needs or forgotten):
            _send(mailbox, "ReviewHub: what needs you", "digest", needs=needs, forgotten=forgotten)
        elif any(need.asks_customer for need in needs):
            _send(mailbox, "Something is waiting for your answer", "customer")
            pause = BETWEEN_CUSTOMER_DIGESTS
    note_mailed(mailbox, digest_due_at=now + pause)
