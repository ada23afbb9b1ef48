"""Stores: a scope's for its members, and those of no scope for admins."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from reviewhub.actions.drift import check_now
from reviewhub.actions.stores import assign_store
from reviewhub.jobs.browse import children_of, fullness_of, info_of, infos_of, unassigned_stores
from reviewhub.jobs.stores import archive_store, create_store, delete_store, describe_store
from reviewhub.models import Hold, Operation, Scope, Workspace
from reviewhub.provider.shapes import StoreInfo
from reviewhub.queries.access import Right, find, require_admin
from reviewhub.queries.actors import User
from reviewhub.queries.refusals import NotVisible, Refusal
from reviewhub.queries.stores import Opened, open_store, with_fullness
from reviewhub.web import memories
from reviewhub.web.authentication import require_recent_proof
from reviewhub.web.forms import Form, render_form
from reviewhub.web.history import listed_page
from reviewhub.web.pages import PAGE_SIZE, page, paged

# Each costs a request to the provider.
STORES_SHOWN = 12
DRIFT = (
    Hold.Reason.STORE_DIFFERS,
    Hold.Reason.WRITE_CONFLICT,
    Hold.Reason.FOREIGN_MEMORY,
    Hold.Reason.STORE_GONE,
)


class StoreForm(Form):
    name = forms.CharField(max_length=255)
    description = forms.CharField(max_length=1024, required=False)


class AssignForm(Form):
    scope = forms.CharField(label="Name of the scope", max_length=100)


class ConfirmForm(Form):
    name = forms.CharField(label="Type the store's name to confirm", strip=False)


@page("GET", "POST")
def scope_stores(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    right = Right.OWN if request.method == "POST" else Right.READ
    scope, can = find(user, Scope.objects.select_related("workspace"), scope_id, right)
    form = StoreForm.of(request)
    if form.is_valid():
        with form.catching():
            made = create_store(user, scope.workspace, scope, **form.cleaned_data)
            messages.success(request, "Inbox store created.")
            return redirect("store", scope.workspace_id, made.id)
    stores = scope.stores.select_related("state", "workspace", "inbox")
    listed = paged(request, stores, newest_first=True, size=STORES_SHOWN)
    infos, problem = infos_of(listed.rows)
    rows = [(each, infos.get(each.id), fullness) for each, fullness in with_fullness(listed.rows)]
    checks = scope.operations.filter(kind=Operation.Kind.CHECK_DRIFT)
    holds = scope.holds.filter(cleared_at=None, reason__in=DRIFT).defer("found")
    return render_form(
        request,
        "stores/scope.html",
        form,
        scope=scope,
        can=can,
        tab="stores",
        rows=rows,
        page=listed,
        problem=problem,
        check=checks.exclude(plan__has_key="foreign").order_by("id").first(),
        holds=holds.select_related("revision__proposal").order_by("id")[:PAGE_SIZE],
    )


@page("POST")
def check(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    check_now(user, scope_id=scope_id)
    return redirect("scope_stores", scope_id)


@page("GET", "POST")
def workspace_stores(request: HttpRequest, user: User, workspace_id: str) -> HttpResponse:
    require_admin(user)
    workspace = Workspace.objects.filter(id=workspace_id).first()
    if workspace is None:
        raise NotVisible
    form = StoreForm.of(request)
    if form.is_valid():
        with form.catching():
            made = create_store(user, workspace, None, **form.cleaned_data)
            messages.success(request, "Store created.")
            return redirect("store", workspace.id, made.id)
    listed = listed_page(request, unassigned_stores(workspace), lambda store: store.id)
    return render_form(request, "stores/workspace.html", form, workspace=workspace, page=listed)


def _info(store: Opened) -> StoreInfo:
    if info := info_of(store.workspace, store.provider_id):
        return info
    raise NotVisible


@page("GET")
def store(request: HttpRequest, user: User, workspace_id: str, store_id: str) -> HttpResponse:
    opened = open_store(user, workspace_id, store_id, Right.READ)
    names = [name for name in request.GET.get("folder", "").split("/") if name]
    folders = [(name, f"/{'/'.join(names[: depth + 1])}/") for depth, name in enumerate(names)]
    folder = folders[-1][1] if folders else "/"
    children = (
        (each, None) if isinstance(each, str) else (each.path, each.id)
        for each in children_of(opened, folder)
    )
    context = {
        "store": opened,
        "info": _info(opened),
        "folder": folder,
        "folders": folders,
        "page": listed_page(request, children, lambda child: child[0]),
        "fullness": None if folders else fullness_of(opened),
    }
    return render(request, "stores/store.html", context)


@page("GET", "POST")
def settings(request: HttpRequest, user: User, workspace_id: str, store_id: str) -> HttpResponse:
    opened = open_store(user, workspace_id, store_id, Right.OWN)
    info = _info(opened)
    form = StoreForm.of(request, initial=vars(info))
    if form.is_valid():
        with form.catching():
            describe_store(opened, **form.cleaned_data)
            messages.success(request, "Store saved.")
            return redirect(opened.url)
    return render_form(request, "stores/settings.html", form, store=opened, info=info)


@page("GET", "POST")
def assign(request: HttpRequest, user: User, workspace_id: str, store_id: str) -> HttpResponse:
    opened = open_store(user, workspace_id, store_id, Right.OWN)
    require_admin(user)
    info, form = _info(opened), AssignForm.of(request)
    if form.is_valid():
        with form.catching():
            assign_store(opened, scope_name=form.cleaned_data["scope"])
            messages.success(request, "Assigned. Only that scope's members can see it now.")
            return redirect("workspace_stores", opened.workspace.id)
    return render_form(request, "stores/assign.html", form, store=opened, info=info)


@page("GET", "POST")
def end(
    request: HttpRequest, user: User, workspace_id: str, store_id: str, deleting: bool
) -> HttpResponse:
    opened = open_store(user, workspace_id, store_id, Right.OWN)
    info, form = _info(opened), ConfirmForm.of(request)
    if form.is_valid():
        with form.catching():
            # The ID serves too, since a name can hold what no keyboard types.
            if form.cleaned_data["name"] not in (info.name, info.id):
                raise Refusal("That is not the store's name.", field="name")
            if deleting:
                require_recent_proof(request, "the store will be deleted")
            (delete_store if deleting else archive_store)(opened)
            messages.success(request, "Store deleted." if deleting else "Store archived.")
            if opened.registered:
                return redirect("scope_stores", opened.registered.scope_id)
            return redirect("workspace_stores", opened.workspace.id)
    context = {"store": opened, "info": info, "fullness": fullness_of(opened)}
    return render_form(request, "stores/end.html", form, deleting=deleting, **context)


STORE = "stores/<id:workspace_id>/<slug:store_id>/"
MEMORY = f"{STORE}memories/<slug:memory_id>/"

urlpatterns = [
    path("scopes/<id:scope_id>/stores/", scope_stores, name="scope_stores"),
    path("scopes/<id:scope_id>/stores/check/", check, name="check_stores"),
    path("workspaces/<id:workspace_id>/stores/", workspace_stores, name="workspace_stores"),
    path(STORE, store, name="store"),
    path(f"{STORE}settings/", settings, name="store_settings"),
    path(f"{STORE}assign/", assign, name="assign_store"),
    path(f"{STORE}archive/", end, {"deleting": False}, name="archive_store"),
    path(f"{STORE}delete/", end, {"deleting": True}, name="delete_store"),
    path(f"{STORE}versions/", memories.versions, name="store_versions"),
    path(f"{STORE}new/", memories.new_memory, name="new_memory"),
    path(MEMORY, memories.memory, name="memory"),
    path(f"{MEMORY}delete/", memories.remove_memory, name="delete_memory"),
    path(f"{MEMORY}<slug:version_id>/restore/", memories.restore, name="restore_version"),
    path(f"{MEMORY}<slug:version_id>/redact/", memories.redact, name="redact_version"),
]
