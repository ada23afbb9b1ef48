"""A 404 is also what a key of another workspace gets, so it counts only after this check."""

from contextlib import suppress
from typing import TYPE_CHECKING

from reviewhub.models import Scope
from reviewhub.provider.errors import NotFound, Refused

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider


def require_workspace(provider: "Provider", scope: Scope, workspace_id: str) -> None:
    """Passes if the key still sees something that the scope has in that workspace."""
    stores = list(scope.stores.filter(workspace=workspace_id).values_list("provider_id", flat=True))
    for store_id in stores:
        with suppress(NotFound):
            provider.stores.retrieve(store_id)
            return
    if scope.workspace_id == workspace_id and scope.environment_id:
        with suppress(NotFound):
            provider.environments.retrieve(scope.environment_id)
            return
    raise Refused("The key no longer reaches the workspace, so nothing can be shown to be gone")
