"""Provider accounts, for admins."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path, reverse

from reviewhub.actions.workspaces import add_workspace, allow_models, check_key_variable
from reviewhub.jobs.catalog import check_key
from reviewhub.models import Workspace
from reviewhub.queries.access import require_admin
from reviewhub.queries.actors import User
from reviewhub.queries.refusals import NotVisible
from reviewhub.web.forms import Form, render_form
from reviewhub.web.pages import PAGE_SIZE, page, page_of


class ModelNames(forms.RegexField):
    def __init__(self) -> None:
        super().__init__(
            r"^[\s,]*[\w.:@-][\w.:@\s,-]*$",
            label="Allowed models",
            help_text="Separated by commas. A run on any other model is refused.",
            max_length=1_000,
            error_messages={"invalid": "Give model IDs, separated by commas."},
        )

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return str(super().clean(value)).replace(",", " ").split()


class WorkspaceForm(Form):
    name = forms.CharField(max_length=100, initial="Anthropic")
    key_variable = forms.CharField(
        label="Variable that holds the API key",
        help_text="Set it for the server and its workers. The key itself is never stored.",
        initial="ANTHROPIC_API_KEY",
        max_length=100,
    )
    provider_id = forms.RegexField(
        r"^[A-Za-z0-9_-]+$",
        label="Anthropic workspace ID",
        help_text="Needed if the key can reach more than one workspace.",
        max_length=200,
        strip=True,
        required=False,
    )
    allowed_models = ModelNames()


class ModelsForm(Form):
    allowed_models = ModelNames()


@page("GET", "POST")
def workspaces(request: HttpRequest, user: User) -> HttpResponse:
    require_admin(user)
    form = WorkspaceForm.of(request, initial={"allowed_models": ["claude-haiku-5-5"]})
    if form.is_valid():
        with form.catching():
            check_key_variable(form.cleaned_data["key_variable"])
            check_key(Workspace(**form.cleaned_data))
            workspace = add_workspace(user, **form.cleaned_data)
            messages.success(request, "The key works. Now give the workspace its first scope.")
            return redirect(f"{reverse('new_scope')}?workspace={workspace.id}")
    listed = Workspace.objects.order_by("id")
    return render_form(request, "site/workspaces.html", form, workspaces=listed)


@page("GET", "POST")
def workspace(request: HttpRequest, user: User, workspace_id: str) -> HttpResponse:
    require_admin(user)
    found = Workspace.objects.filter(id=workspace_id).first()
    if found is None:
        raise NotVisible
    form = ModelsForm.of(request, initial={"allowed_models": found.allowed_models})
    if form.is_valid():
        allow_models(user, workspace_id=workspace_id, **form.cleaned_data)
        messages.success(request, "Allowed models saved.")
        return redirect("workspace", workspace_id)
    scopes = found.scopes.filter(name__gt=request.GET.get("after", "")).order_by("name")
    listed = page_of(request, list(scopes[: PAGE_SIZE + 1]), lambda scope: scope.name)
    return render_form(request, "site/workspace.html", form, workspace=found, page=listed)


urlpatterns = [
    path("workspaces/", workspaces, name="workspaces"),
    path("workspaces/<id:workspace_id>/", workspace, name="workspace"),
]
