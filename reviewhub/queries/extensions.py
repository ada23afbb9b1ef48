"""The owner's signed extensions of approvals to other consumers."""

from collections.abc import Collection

from django.db.models import OuterRef, Subquery

from reviewhub.formats.dsse import InvalidSignature, open_envelope
from reviewhub.formats.statements import InvalidStatement, PermissionStatement
from reviewhub.models import Approval, Scope
from reviewhub.models.scopes import Extension
from reviewhub.storage.keys import KeyRing


def extended_consumers(
    scope: Scope, approval_ids: Collection[str], ring: KeyRing
) -> dict[str, tuple[str, ...]]:
    """For each of the approvals that a live extension lists: whom it now reaches."""
    if not approval_ids:
        return {}
    stretch = Extension.objects.filter(
        scope=scope, replaced_at=None, last_approval_id__gte=OuterRef("id")
    ).order_by("last_approval_id")
    needed = Approval.objects.filter(id__in=approval_ids).annotate(
        extension=Subquery(stretch.values("id")[:1])
    )
    reached: dict[str, tuple[str, ...]] = {}
    for extension in Extension.objects.filter(id__in=needed.values("extension")):
        try:
            signed = PermissionStatement.decode(open_envelope(extension.envelope, ring.public_keys))
        except (InvalidSignature, InvalidStatement):
            continue
        named = (signed.permission_id, signed.scope_id, signed.workspace_id)
        if named == (extension.id, scope.id, scope.workspace_id):
            reached |= dict.fromkeys(signed.extends, signed.consumers)
    return reached
