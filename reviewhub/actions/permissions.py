"""The owner's signed consent."""

import secrets
from collections.abc import Collection, Sequence

from reviewhub.actions.change import CHUNK, Change, scope_change
from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.dsse import sign_envelope
from reviewhub.formats.statements import PermissionStatement
from reviewhub.models import JournalHead, Permission
from reviewhub.models.scopes import Extension
from reviewhub.queries.access import Right
from reviewhub.queries.actors import User
from reviewhub.queries.keys import signing_key
from reviewhub.queries.refusals import NotVisible, Stale
from reviewhub.queries.sources import consumers_of


def _consumer_ids(scope_id: str) -> list[str]:
    return [consumer.id for consumer in consumers_of(scope_id)]


def _sign(
    change: Change,
    user: User,
    permission_id: str,
    consumers: Sequence[str],
    *,
    source_id: str | None = None,
    extends_below: int | None = None,
) -> bytes:
    statement = PermissionStatement(
        permission_id=permission_id,
        scope_id=change.scope.id,
        owner_id=user.id,
        signed_in_with=user.signed_in_with,
        source_id=source_id,
        workspace_id=change.scope.workspace_id,
        consumers=tuple(consumers),
        extends_below=extends_below,
        granted_at=change.now,
        nonce=secrets.token_hex(16),
    )
    envelope = sign_envelope(statement.encode(), signing_key())
    change.log(
        "permission.granted" if extends_below is None else "permission.extended",
        permission_id,
        related=[source_id or change.scope.id, *consumers],
        envelope_sha256=sha256_hex(envelope),
    )
    return envelope


def _permission(
    change: Change, user: User, source_id: str | None, consumers: list[str]
) -> Permission:
    permission = Permission(
        scope=change.scope,
        source_id=source_id,
        consumers=consumers,
        granted_by=user.person,
        granted_at=change.now,
    )
    permission.envelope = _sign(change, user, permission.id, consumers, source_id=source_id)
    return permission


def grant_permission(user: User, *, scope_id: str, source_id: str | None) -> Permission:
    """For the scope's present consumers; with no source, for every source of the scope."""
    with scope_change(user, scope_id, Right.CONSENT) as change:
        if source_id and not change.scope.sources.filter(id=source_id).exists():
            raise NotVisible
        return permit_in(change, user, source_id)


def permit_in(change: Change, user: User, source_id: str | None) -> Permission:
    consumers = _consumer_ids(change.scope.id)
    for same in change.scope.permissions.filter(source=source_id, revoked_at=None):
        if same.consumers == consumers:
            return same
    permission = _permission(change, user, source_id, consumers)
    permission.save(force_insert=True)
    return permission


def consent(user: User, *, scope_id: str, consumer_ids: Collection[str]) -> None:
    """Permits every source, and everything approved, for the consumers that the page showed."""
    with scope_change(user, scope_id, Right.CONSENT) as change:
        if set(consumer_ids) != set(_consumer_ids(scope_id)):
            raise Stale("The list of assistants has changed. Please read it again.")
        if change.scope.awaits_extension:
            extend_to_present_consumers(change, user)
        permit_in(change, user, None)


def take_back_consent(user: User, *, scope_id: str) -> None:
    """Revokes every permission, so that nothing is delivered. Nothing is removed."""
    with scope_change(user, scope_id, Right.CONSENT) as change:
        live = change.scope.permissions.filter(revoked_at=None)
        for permission_id in live.values_list("id", flat=True):
            change.log("permission.revoked", permission_id)
        live.update(revoked_at=change.now)


def revoke_permission(user: User, *, scope_id: str, permission_id: str) -> None:
    with scope_change(user, scope_id, Right.CONSENT) as change:
        live = change.scope.permissions.filter(id=permission_id, revoked_at=None)
        if live.update(revoked_at=change.now):
            change.log("permission.revoked", permission_id)


def extend_approvals(user: User, *, scope_id: str, consumer_ids: Collection[str]) -> None:
    """`consumer_ids` are those that the page showed."""
    with scope_change(user, scope_id, Right.OWN) as change:
        if set(consumer_ids) != set(_consumer_ids(scope_id)):
            raise Stale("An agent was replaced after you opened this page. Nothing was signed.")
        if change.scope.awaits_extension:
            extend_to_present_consumers(change, user)


def extend_to_present_consumers(change: Change, user: User) -> None:
    """Signs over what is permitted and approved today. No other source becomes permitted."""
    scope, consumers = change.scope, _consumer_ids(change.scope.id)
    live = scope.permissions.filter(revoked_at=None)
    old = list(live.order_by("id").values_list("id", "source"))
    sources = dict.fromkeys(source_id for _, source_id in old)
    reissued = {each: _permission(change, user, each, consumers) for each in sources}
    for permission_id, source_id in old:
        change.log("permission.revoked", permission_id, related=[reissued[source_id].id])
    live.update(revoked_at=change.now)
    Permission.objects.bulk_create(reissued.values(), batch_size=CHUNK)

    # An approval is journaled under the scope's lock, so each of today's is below this size.
    journaled = JournalHead.objects.get().size
    extension = Extension(scope=scope)
    extension.envelope = _sign(change, user, extension.id, consumers, extends_below=journaled)
    scope.extensions.filter(replaced_at=None).update(replaced_at=change.now)
    extension.save(force_insert=True)
    scope.awaits_extension = False
    scope.save(update_fields=["awaits_extension"])
