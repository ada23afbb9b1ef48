"""Checkpoints on a schedule. They are not journaled, or an idle journal would keep growing."""

from django.conf import settings
from django.core.mail import EmailMessage
from django.db.models import Q
from django.utils import timezone

from reviewhub.actions.audits import alone, request_audit
from reviewhub.models import Person, Role
from reviewhub.models.journal import Audit, SignedCheckpoint
from reviewhub.queries.access import live_memberships
from reviewhub.queries.actors import SYSTEM
from reviewhub.queries.proofs import Inconsistent, current_checkpoint, latest_checkpoint


def sign_checkpoint_if_due() -> None:
    now, last = timezone.now(), latest_checkpoint()
    if last is None or last.signed_at <= now - settings.CHECKPOINT_EVERY:
        try:
            checkpoint, note = current_checkpoint()
        except Inconsistent:
            # The audit puts what is wrong on the journal page.
            if not Audit.objects.filter(requested_at__gt=now - settings.CHECKPOINT_EVERY).exists():
                request_audit(SYSTEM)
            return
        if checkpoint.size:
            last = _keep(SignedCheckpoint(size=checkpoint.size, note=note, signed_at=now), last)
    if last and settings.MAIL_ENABLED:
        _mail_once(last)


def _keep(signed: SignedCheckpoint, after: SignedCheckpoint | None) -> SignedCheckpoint:
    """Unless the journal has not grown, or another scheduler has kept one meanwhile."""
    with alone():
        latest = latest_checkpoint()
        if latest and (latest != after or latest.size == signed.size):
            return latest
        signed.save()
    return signed


def _mail_once(checkpoint: SignedCheckpoint) -> None:
    row = SignedCheckpoint.objects.filter(size=checkpoint.size)
    if not row.filter(mailed_at=None).update(mailed_at=timezone.now()):
        return
    of_scopes = live_memberships().filter(role=Role.AUDITOR).values("person")
    auditors = Person.objects.filter(Q(is_auditor=True) | Q(id__in=of_scopes), is_active=True)
    message = EmailMessage(
        f"ReviewHub checkpoint: {checkpoint.size:,} journal entries",
        f"Keep this message. Its attachment is a signed checkpoint of {settings.PUBLIC_URL}.\n\n"
        "To check that no entry up to it has since been changed or removed, run:\n\n"
        f"    reviewhub audit --checkpoint checkpoint-{checkpoint.size}.txt\n",
        bcc=list(auditors.order_by("email").values_list("email", flat=True)),
    )
    # Not as text, whose line ends mail would change.
    message.attach(
        f"checkpoint-{checkpoint.size}.txt", checkpoint.note.encode(), "application/octet-stream"
    )
    try:
        message.send()
    except OSError:
        row.update(mailed_at=None)
        raise
