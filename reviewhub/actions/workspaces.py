"""Provider accounts."""

import re

from django.db import IntegrityError

from reviewhub.actions.change import SiteChange, site_change
from reviewhub.models import Workspace
from reviewhub.queries.access import require_admin
from reviewhub.queries.actors import Actor, User
from reviewhub.queries.refusals import NotVisible, Refusal

LOCAL_MODEL = "local-scripted"


def local_workspace(actor: Actor) -> Workspace:
    require_admin(actor)
    with site_change(actor) as change:
        workspace, created = Workspace.objects.get_or_create(
            is_local=True, defaults={"name": "Local", "allowed_models": [LOCAL_MODEL]}
        )
        if created:
            _log(change, "workspace.added", workspace)
    return workspace


def check_key_variable(name: str) -> None:
    # Any other name would let an admin send one of the server's own secrets to the provider.
    if not re.fullmatch(r"ANTHROPIC_API_KEY[A-Z0-9_]*", name):
        raise Refusal(
            "Give the name of a variable that starts with ANTHROPIC_API_KEY, not the key itself.",
            field="key_variable",
        )


def add_workspace(
    user: User, *, name: str, key_variable: str, provider_id: str, allowed_models: list[str]
) -> Workspace:
    require_admin(user)
    check_key_variable(key_variable)
    if name.casefold() == "local":
        raise Refusal("That name belongs to the built-in workspace.", field="name")
    with site_change(user) as change:
        try:
            workspace = Workspace.objects.create(
                name=name,
                key_variable=key_variable,
                provider_id=provider_id,
                allowed_models=allowed_models,
            )
        except IntegrityError:
            raise Refusal("Another workspace has that name.", field="name") from None
        _log(change, "workspace.added", workspace)
    return workspace


def allow_models(user: User, *, workspace_id: str, allowed_models: list[str]) -> None:
    require_admin(user)
    with site_change(user) as change:
        workspace = Workspace.objects.filter(id=workspace_id, is_local=False).first()
        if workspace is None:
            raise NotVisible
        workspace.allowed_models = allowed_models
        workspace.save(update_fields=["allowed_models"])
        _log(change, "workspace.changed", workspace)


def _log(change: SiteChange, action: str, workspace: Workspace) -> None:
    change.log(
        action,
        workspace.id,
        name=workspace.name,
        local=workspace.is_local,
        key_variable=workspace.key_variable,
        allowed_models=workspace.allowed_models,
    )
