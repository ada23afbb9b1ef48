"""Creating a scope: on Local with nothing to choose, or on Anthropic from the workspace's lists."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path

from reviewhub.actions.scopes import Picks, create_scope
from reviewhub.actions.workspaces import local_workspace
from reviewhub.jobs.catalog import Catalog, catalog_of, require_empty
from reviewhub.models import Consumer, Scope, Workspace
from reviewhub.provider.findings import Finding
from reviewhub.provider.isolation import inspect_agent, inspect_environment
from reviewhub.provider.shapes import Json
from reviewhub.queries.access import require_admin
from reviewhub.queries.actors import User
from reviewhub.web.forms import Form, render_form
from reviewhub.web.pages import as_id, page
from reviewhub.web.policy import PolicyForm
from reviewhub.web.tags import spelled


class ScopeForm(PolicyForm):
    name = forms.CharField(
        max_length=100,
        help_text="Whose memory this is: a project, a team or a customer.",
        widget=forms.TextInput({"autofocus": True}),
    )


def choice_of(item: Json, findings: list[Finding]) -> tuple[str, str]:
    state = f"{len(findings)} to attest or remove" if findings else "sealed"
    return item["id"], f"{item['name']} ({state})"


def add_picks(form: Form, workspace: Workspace, catalog: Catalog) -> None:
    """Every ID is a choice from the workspace's own lists, never free input."""

    def pick(label: str, create: str, choices: list[tuple[str, str]]) -> forms.ChoiceField:
        named = [(key, spelled(name)) for key, name in choices]
        return forms.ChoiceField(label=label, required=False, choices=[("", create), *named])

    agents = [choice_of(agent, inspect_agent(agent)) for agent in catalog.agents]
    environments = [choice_of(each, inspect_environment(each)) for each in catalog.environments]
    form.fields |= {
        "store": pick("Store", "Create a new store", [(s.id, s.name) for s in catalog.stores]),
        "environment": pick("Environment", "Create a sealed environment", environments),
        "agent_a": pick("Agent A", "Create a sealed agent", agents),
        "agent_b": pick("Agent B", "Create a sealed agent", agents),
        "model": forms.ChoiceField(
            label="Model of new agents", choices=[(name, name) for name in workspace.allowed_models]
        ),
    }


def picks_of(typed: dict[str, Any], workspace: Workspace, catalog: Catalog) -> Picks:
    if typed["store"]:
        require_empty(workspace, typed["store"])
    by_id = {agent["id"]: agent for agent in catalog.agents}
    agents = {str(s): by_id[typed[f"agent_{s}"]] for s in Consumer.RUN_SLOTS if typed[f"agent_{s}"]}
    return Picks(typed["store"], typed["environment"], agents, typed["model"])


@page("GET", "POST")
def new_scope(request: HttpRequest, user: User) -> HttpResponse:
    require_admin(user)
    workspaces = list(Workspace.objects.filter(is_local=False).order_by("name"))
    chosen = next((w for w in workspaces if w.id == as_id(request.GET.get("workspace"))), None)
    form = ScopeForm.of(request, initial=PolicyForm.initial_for(Scope()))
    catalog = catalog_of(chosen) if chosen else None
    if chosen and catalog:
        add_picks(form, chosen, catalog)
    if form.is_valid():
        typed = form.cleaned_data
        with form.catching():
            scope = create_scope(
                user,
                name=typed["name"],
                workspace=chosen or local_workspace(user),
                policy=typed,
                picks=picks_of(typed, chosen, catalog) if chosen and catalog else None,
            )
            return redirect("scope", scope.id)
    return render_form(request, "scopes/new.html", form, workspaces=workspaces, chosen=chosen)


urlpatterns = [path("scopes/new/", new_scope, name="new_scope")]
