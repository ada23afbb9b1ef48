"""The journal's side of what people do to a store by hand."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import IntegrityError

from reviewhub.actions.change import Change, SiteChange, scope_change, site_change
from reviewhub.actions.drift import kept_stub
from reviewhub.actions.inbox import open_inbox, require_open
from reviewhub.actions.placement import close_store
from reviewhub.models import Hold, Scope, Store
from reviewhub.models.stores import KeptVersion
from reviewhub.provider.shapes import MemoryVersion
from reviewhub.queries.access import Right, require_admin
from reviewhub.queries.actors import User
from reviewhub.queries.refusals import Refusal
from reviewhub.queries.stores import Opened

DESTRUCTIVE = ("store.delete", "memory.delete", "version.redact")


@contextmanager
def _change(store: Opened, right: Right | None) -> Iterator[SiteChange]:
    if store.registered:
        with scope_change(store.user, store.registered.scope_id, right) as change:
            yield change
    else:
        with site_change(store.user) as site:
            yield site


def _log(change: SiteChange, store: Opened, action: str, outcome: str, **detail: Any) -> None:
    subject = store.registered or store.workspace
    change.log(action, subject.id, outcome=outcome, store=store.provider_id, **detail)


def require_no_legal_hold(change: Change) -> None:
    if change.scope.legal_holds.exists():
        raise Refusal("This scope has a legal hold, so nothing here may be destroyed.")


def begin_store_request(store: Opened, action: str, right: Right, **detail: Any) -> None:
    with _change(store, right) as change:
        if isinstance(change, Change) and store.registered:
            if action in DESTRUCTIVE:
                require_no_legal_hold(change)
            if action == "store.delete":
                if store.registered.records.exists():
                    raise Refusal("Records still live in this store. Archive it to move them out.")
                # Before the request, so that no record is placed in it meanwhile.
                close_store(change, store.registered)
        _log(change, store, action, "pending", **detail)


def end_store_request(store: Opened, action: str, outcome: str, **detail: Any) -> None:
    """No role is checked: what has happened is journaled whoever is a member by now."""
    with _change(store, None) as change:
        _log(change, store, action, outcome, **detail)
        closes = outcome == "done" and action in ("store.archive", "store.delete")
        if closes and isinstance(change, Change) and store.registered:
            close_store(change, store.registered, deleted=action == "store.delete")


def log_export(store: Opened) -> None:
    with _change(store, Right.EXPORT) as change:
        _log(change, store, "store.exported", "done")


def forget_version(store: Opened, version: MemoryVersion) -> None:
    """Removes ReviewHub's own copies of a redacted version. Approved revisions are not copies."""
    if store.registered is None or not store.is_reviewed:
        return
    with scope_change(store.user, store.registered.scope_id, None) as change:
        KeptVersion.objects.filter(store=store.registered, version_id=version.id).delete()
        # The stub keeps a check that read the version a moment ago from keeping its text.
        stub = kept_stub(store.registered, version)
        stub.redacted = True
        stub.save()
        for held in change.scope.holds.filter(found__version_id=version.id):
            kept = {k: v for k, v in held.found.items() if k not in ("text", "sha256", "path")}
            Hold.objects.filter(id=held.id).update(found=kept)


def log_store_creation(
    user: User, workspace_id: str, scope: Scope | None, outcome: str, provider_id: str = ""
) -> None:
    """With a scope, the store that was made becomes its inbox."""
    if scope is None:
        require_admin(user)
        with site_change(user) as site:
            site.log("store.create", workspace_id, outcome=outcome, store=provider_id)
        return
    with scope_change(user, scope.id, Right.OWN if outcome == "pending" else None) as change:
        if outcome == "pending":
            require_open(change)
        change.log("store.create", scope.id, outcome=outcome, store=provider_id)
        if provider_id:
            register_inbox(change, workspace_id, provider_id)


def assign_store(store: Opened, *, scope_name: str) -> None:
    require_admin(store.user)
    scope = store.workspace.scopes.filter(name=scope_name).first()
    if scope is None:
        raise Refusal("No scope of this workspace has that name.", field="scope")
    with scope_change(store.user, scope.id, None) as change:
        require_open(change)
        register_inbox(change, store.workspace.id, store.provider_id)


def register_inbox(
    change: Change, workspace_id: str, provider_id: str, *, paused: bool = False
) -> Store:
    try:
        store = change.scope.stores.create(
            workspace_id=workspace_id, provider_id=provider_id, purpose=Store.Purpose.INBOX
        )
    except IntegrityError:
        raise Refusal("That store already belongs to a scope.") from None
    change.log("store.registered", store.id, provider_id=provider_id, purpose=store.purpose)
    open_inbox(change, store, paused=paused)
    return store
