"""The list of scopes, and a scope's policy."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from reviewhub.actions.scopes import set_policy
from reviewhub.models import Scope
from reviewhub.queries.access import Right, find, scope_ids
from reviewhub.queries.actors import User
from reviewhub.web.authentication import require_recent_proof
from reviewhub.web.forms import render_form
from reviewhub.web.pages import PAGE_SIZE, page, page_of
from reviewhub.web.policy import PolicyForm


def open_scope(user: User, scope_id: str, right: Right, tab: str) -> tuple[Scope, dict[str, Any]]:
    """The scope, and the context that `scopes/layout.html` needs."""
    scope, can = find(user, Scope.objects.select_related("workspace"), scope_id, right)
    return scope, {"scope": scope, "can": can, "tab": tab}


@page("GET")
def scopes(request: HttpRequest, user: User) -> HttpResponse:
    mine = Scope.objects.filter(id__in=scope_ids(user), name__gt=request.GET.get("after", ""))
    found = list(mine.select_related("workspace").order_by("name")[: PAGE_SIZE + 1])
    return render(request, "scopes/list.html", {"page": page_of(request, found, lambda s: s.name)})


@page("GET", "POST")
def policy(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    right = Right.OWN if request.method == "POST" else Right.READ
    scope, context = open_scope(user, scope_id, right, "policy")
    form = PolicyForm.of(request, initial=PolicyForm.initial_for(scope))
    if form.is_valid():
        if form.cleaned_data["retention"] < scope.retention:
            require_recent_proof(request, "withdrawn text will be erased sooner")
        with form.catching():
            set_policy(user, scope_id=scope_id, policy=form.cleaned_data)
            messages.success(request, "Policy saved.")
            return redirect("policy", scope_id)
    return render_form(request, "scopes/policy.html", form, **context)


urlpatterns = [
    path("scopes/", scopes, name="scopes"),
    path("scopes/<id:scope_id>/policy/", policy, name="policy"),
]
