"""The owner's signed consent."""

import secrets

from reviewhub.actions.change import scope_change
from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.dsse import sign_envelope
from reviewhub.formats.statements import PermissionStatement
from reviewhub.models import Permission
from reviewhub.queries.access import Right
from reviewhub.queries.actors import User
from reviewhub.queries.installation import keys
from reviewhub.queries.refusals import NotVisible
from reviewhub.queries.sources import consumers_of


def grant_permission(user: User, *, scope_id: str, source_id: str | None) -> Permission:
    """For the scope's present consumers; with no source, for every source of the scope."""
    with scope_change(user, scope_id, Right.OWN) as change:
        scope = change.scope
        if source_id and not scope.sources.filter(id=source_id).exists():
            raise NotVisible
        consumers = [consumer.id for consumer in consumers_of(scope_id)]
        for same in scope.permissions.filter(source=source_id, revoked_at=None):
            if same.consumers == consumers:
                return same
        permission = Permission(
            scope=scope,
            source_id=source_id,
            consumers=consumers,
            granted_by=user.person,
            granted_at=change.now,
        )
        statement = PermissionStatement(
            permission_id=permission.id,
            scope_id=scope_id,
            owner_id=user.id,
            signed_in_with=user.signed_in_with,
            source_id=source_id,
            workspace_id=scope.workspace_id,
            consumers=tuple(consumers),
            extends=(),
            granted_at=change.now,
            nonce=secrets.token_hex(16),
        )
        permission.envelope = sign_envelope(statement.encode(), keys().signing_key)
        permission.save(force_insert=True)
        change.log(
            "permission.granted",
            permission.id,
            related=[source_id or scope_id, *consumers],
            envelope_sha256=sha256_hex(permission.envelope),
        )
    return permission


def revoke_permission(user: User, *, scope_id: str, permission_id: str) -> None:
    with scope_change(user, scope_id, Right.OWN) as change:
        live = change.scope.permissions.filter(id=permission_id, revoked_at=None)
        if live.update(revoked_at=change.now):
            change.log("permission.revoked", permission_id)
