"""Adding and removing working agents and pull consumers."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path

from reviewhub.actions import work
from reviewhub.jobs.catalog import agents_not_in, environments_of
from reviewhub.models import Scope
from reviewhub.provider.isolation import inspect_agent, inspect_environment
from reviewhub.provider.setup import TOKEN_PREFIX, Setup
from reviewhub.queries.access import Access, Right, access_of, require_admin
from reviewhub.queries.actors import User
from reviewhub.queries.refusals import NotVisible
from reviewhub.web.forms import Form, render_form
from reviewhub.web.new_scope import choice_of
from reviewhub.web.pages import as_id, page
from reviewhub.web.tags import spelled


class WorkingAgentForm(Form):
    agent = forms.ChoiceField(required=False)
    environment_id = forms.ChoiceField(label="Environment", required=False)
    repository = forms.CharField(
        label="Repository (optional)", required=False, help_text="https://github.com/OWNER/NAME"
    )
    branch = forms.CharField(label="Branch (optional)", required=False)
    token_variable = forms.CharField(
        label="Variable that holds the repository's token (optional)",
        required=False,
        help_text=f"In the server's environment. Its name must begin with {TOKEN_PREFIX}.",
    )
    vault_ids = forms.CharField(
        label="Vault IDs (optional)",
        required=False,
        max_length=2_000,
        help_text="Separated by spaces.",
    )


def scope_for_admin(user: User, scope_id: str) -> tuple[Scope, Access]:
    """For its members, and for admins: a page that uses this shows no record."""
    can = access_of(user, scope_id)
    if not user.person.is_admin:
        can.require(Right.READ)
    scope = Scope.objects.select_related("workspace").filter(id=scope_id).first()
    if scope is None:
        raise NotVisible
    return scope, can


@page("GET", "POST")
def add_working_agent(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    scope, can = scope_for_admin(user, scope_id)
    require_admin(user)
    agents = {each["id"]: each for each in agents_not_in(scope)}
    form = WorkingAgentForm.of(request)
    for field, default, listed, inspect in (
        ("agent", "A new sealed agent", agents.values(), inspect_agent),
        (
            "environment_id",
            "This scope's own",
            environments_of(scope.workspace),
            inspect_environment,
        ),
    ):
        choices = [choice_of(each, inspect(each)) for each in listed]
        form.fields[field].choices = [("", default), *((k, spelled(v)) for k, v in choices)]
    if form.is_valid():
        typed = dict(form.cleaned_data)
        agent = agents.get(typed.pop("agent"))
        setup = Setup(**typed | {"vault_ids": typed["vault_ids"].split()})
        with form.catching():
            work.add_working_agent(user, scope_id=scope_id, agent=agent, setup=setup)
            messages.success(request, "Agent added.")
            return redirect("agents", scope_id)
    context = {"scope": scope, "can": can, "tab": "agents"}
    return render_form(request, "scopes/working_agent.html", form, **context)


@page("POST")
def add_pull_consumer(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    scope_for_admin(user, scope_id)
    work.add_pull_consumer(user, scope_id=scope_id, name=request.POST.get("name", "").strip())
    messages.success(request, "Added. Once an owner permits it, make its token on the API tab.")
    return redirect("agents", scope_id)


@page("POST")
def remove_consumer(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    work.remove_consumer(user, scope_id=scope_id, consumer_id=as_id(request.POST.get("consumer")))
    messages.success(request, "Removed. It receives nothing more.")
    return redirect("agents", scope_id)


urlpatterns = [
    path("scopes/<id:scope_id>/agents/new/", add_working_agent, name="add_working_agent"),
    path("scopes/<id:scope_id>/agents/pull/", add_pull_consumer, name="add_pull_consumer"),
    path("scopes/<id:scope_id>/agents/remove/", remove_consumer, name="remove_consumer"),
]
