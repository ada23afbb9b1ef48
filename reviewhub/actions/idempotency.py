"""Idempotency keys: bookkeeping around an action, which does its own journaling."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from reviewhub.models.tokens import IdempotencyKey
from reviewhub.queries.refusals import Stale

KEPT_FOR = timedelta(days=1)


def claim_key(token_id: str, key_mac: str, request_mac: str) -> IdempotencyKey:
    """A row with a reply is that of an earlier request. One without is the caller's."""
    now = timezone.now()
    IdempotencyKey.objects.filter(begun_at__lt=now - KEPT_FOR).delete()
    key, created = IdempotencyKey.objects.get_or_create(
        token_id=token_id, key_mac=key_mac, defaults={"request_mac": request_mac, "begun_at": now}
    )
    if key.request_mac != request_mac:
        raise Stale("This Idempotency-Key was used for a different request.")
    if not created and key.reply is None:
        raise Stale(
            "The first request with this Idempotency-Key is still running, or was cut off. "
            "Try again shortly, and look for its result before you use a new key."
        )
    return key


def keep_reply(key: IdempotencyKey, reply: dict[str, Any]) -> None:
    key.reply = reply
    key.save(update_fields=["reply"])


def release_key(key: IdempotencyKey) -> None:
    """After a refusal, which changed nothing."""
    key.delete()
