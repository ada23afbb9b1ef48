"""The owner's signed extension of approvals to other consumers."""

from collections.abc import Collection

from reviewhub.models import Scope
from reviewhub.queries.journal import about
from reviewhub.queries.signatures import signed_permissions
from reviewhub.storage.keys import KeyRing


def extended_consumers(
    scope: Scope, approval_ids: Collection[str], ring: KeyRing
) -> dict[str, tuple[str, ...]]:
    """For each of the approvals that the live extension covers: whom it now reaches."""
    if not approval_ids:
        return {}
    return {
        line.subject_id: signed.consumers
        for signed in signed_permissions(scope.extensions.filter(replaced_at=None), ring)
        if signed.extends_below and signed.workspace_id == scope.workspace_id
        for line in about(
            "subject_id", approval_ids, "approval.signed", before=signed.extends_below
        )
    }
