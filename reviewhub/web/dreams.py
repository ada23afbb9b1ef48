"""Starting a dream, following it, and comparing its output with its input."""

from django.db.models import QuerySet, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from reviewhub.actions.dreams import cancel_dream, settle_lost_dream, start_dream
from reviewhub.jobs.dreams import differences, dreams_like, hunks_of
from reviewhub.models.inbox import Dream
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.inbox import inbox_stores, known_sessions
from reviewhub.queries.refusals import Stale
from reviewhub.web.forms import render_form
from reviewhub.web.history import listed_page
from reviewhub.web.inbox_forms import DreamForm
from reviewhub.web.pages import page


def _dreams() -> QuerySet[Dream]:
    return Dream.objects.select_related(
        "scope__workspace", "operation", "input__workspace", "output__workspace", "output__inbox"
    )


@page("GET", "POST")
def new_dream(request: HttpRequest, user: User, store_id: str) -> HttpResponse:
    store, _ = find(user, inbox_stores(), store_id, Right.OWN)
    sessions = known_sessions(store.scope)
    initial = {"session_ids": [*sessions][:1]}
    form = DreamForm.of(
        request, sessions=sessions, models=store.workspace.allowed_models, initial=initial
    )
    if form.is_valid():
        with form.catching():
            return redirect("dream", start_dream(user, store_id=store.id, **form.cleaned_data).id)
    context = {"scope": store.scope, "store": store, "sessions": sessions}
    return render_form(request, "inbox/new_dream.html", form, **context)


@page("GET")
def dream(request: HttpRequest, user: User, dream_id: str) -> HttpResponse:
    found, can = find(user, _dreams(), dream_id, Right.READ)
    context: dict[str, object] = {"scope": found.scope, "dream": found, "can": can}
    if found.status == Dream.Status.UNKNOWN and can["own"]:
        context["candidates"] = dreams_like(found)
    if found.ended_at and found.output:
        listed = listed_page(
            request, iter(differences(found, found.output)), lambda each: each.path
        )
        context |= {
            "page": listed,
            "diffs": [(each, hunks_of(found, each)) for each in listed.rows],
        }
        context |= found.output.read_versions.aggregate(proposed=Sum("proposed", default=0))
    return render(request, "inbox/dream.html", context)


@page("POST")
def cancel(request: HttpRequest, user: User, dream_id: str) -> HttpResponse:
    cancel_dream(user, dream_id=dream_id)
    return redirect("dream", dream_id)


@page("POST")
def settle(request: HttpRequest, user: User, dream_id: str) -> HttpResponse:
    lost, _ = find(user, _dreams(), dream_id, Right.OWN)
    found = None
    if chosen := request.POST.get("dream"):
        found = next((each for each in dreams_like(lost) if each.id == chosen), None)
        if found is None:
            raise Stale("The provider no longer lists that dream as one that could be this.")
    settle_lost_dream(user, dream_id=lost.id, found=found)
    return redirect("dream", dream_id)
