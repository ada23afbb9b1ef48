"""Copies what takes something away from the journal to the removal log.

The copy commits with the change and reaches the log only afterwards, so the log never tells of
what was rolled back. Whatever a crash leaves unwritten goes with the next write.
"""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from django.db import transaction

from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.removals import Batch, Removal
from reviewhub.models.restores import RemovalBatch
from reviewhub.queries.installation import keys
from reviewhub.queries.refusals import NotLogged
from reviewhub.queries.restores import own_batches, removal_log
from reviewhub.storage.files import StorageError
from reviewhub.storage.removal_log import RemovalLog

logger = logging.getLogger(__name__)

# A restore repeats these, or stops the delivery of what they stopped.
REPEATED = frozenset({
    "record.withdrawn", "source.withdrawn", "scope.withdrawn", "erasure.requested",
    "legal_hold.placed", "legal_hold.released", "permission.revoked", "attestation.revoked",
    "consumer.removed", "member.changed", "account.changed", "account.password_changed",
    "account.identity_unlinked", "account.reset", "passkey.removed", "key.rotated",
    "comment.removed", "record.disputed", "record.superseded", "source.revised",
    "account.factor_removed", "account.factor_reset", "policy.set", "policy.retention_set",
    "agent.replaced",
})  # fmt: skip
# These need text or a signature that the log does not have, so the owners are shown them.
SHOWN = frozenset({"record.reinstated", "scope.moved"})
_LOGGED = REPEATED | SHOWN | {"backup.started", "installation.restored"}
_NUMBERED_BY = {"policy.set": "version", "source.revised": "number"}


def is_logged(action: str, detail: Mapping[str, Any]) -> bool:
    """A scope's first policy and a source's first revision replace nothing."""
    return action in _LOGGED and (action not in _NUMBERED_BY or detail[_NUMBERED_BY[action]] > 1)


def what_is_kept(action: str, detail: Mapping[str, Any]) -> tuple[str, ...]:
    """What the subject is left with: its roles, or its policy as `name=number`."""
    if action == "policy.set":
        return tuple(f"{name}={int(value)}" for name, value in detail.items() if name != "version")
    if action == "policy.retention_set":
        return (f"retention={detail['days'] * 86_400}",)
    if action == "account.changed":
        return tuple(name for name in ("active", "admin", "auditor") if detail[name])
    return tuple(detail["roles"]) if action == "member.changed" else ()


def note_removals(removals: Sequence[Removal]) -> None:
    """Under the lock of the journal's head, which puts the batches in order."""
    last: Any = own_batches().values_list("number", "sha256").last()
    number, previous = last or (0, "")
    # With no place: a withdrawal must commit whatever is wrong with the store or its settings.
    data = RemovalLog(keys().current).encode(Batch(number + 1, previous, tuple(removals)))
    RemovalBatch.objects.create(sha256=sha256_hex(data), number=number + 1, unwritten=data)
    transaction.on_commit(catch_up_removal_log, robust=True)


def write_removals() -> None:
    """Returns once the log has everything committed so far. Safe to run twice at once."""
    waiting = RemovalBatch.objects.filter(unwritten__isnull=False).order_by("id")
    while rows := dict(waiting.values_list("id", "unwritten")[:50]):
        for data in filter(None, rows.values()):
            removal_log().write(bytes(data))
        RemovalBatch.objects.filter(id__in=rows).update(unwritten=None)


def catch_up_removal_log() -> None:
    try:
        write_removals()
    except StorageError as error:
        logger.warning("The removal log is behind. %s", error)


def require_logged() -> None:
    """The last step before a withdrawal or erasure is acknowledged, also when it is a repeat."""
    try:
        write_removals()
    except StorageError:
        raise NotLogged(
            "This has taken effect, but the removal log cannot be written, so a restore from a "
            "backup would undo it. Tell a site admin, and ask again once the log is back."
        ) from None
