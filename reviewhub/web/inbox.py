"""An inbox's page, and sessions with inbox stores attached."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.utils import timezone

from reviewhub.actions.inbox import pause_inbox, read_now
from reviewhub.actions.inbox_sessions import start_inbox_session
from reviewhub.jobs.browse import infos_of, reading
from reviewhub.jobs.inbox_sessions import agents_for, first_turn
from reviewhub.models import Scope
from reviewhub.models.inbox import Dream, InboxSession
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.deliveries import spent_this_month
from reviewhub.queries.inbox import MAX_MOUNTS, inbox_stores, usable_inboxes
from reviewhub.queries.refusals import Refusal
from reviewhub.web import dreams
from reviewhub.web.forms import render_form
from reviewhub.web.inbox_forms import SessionForm
from reviewhub.web.pages import as_id, back, page, paged

RECENT = 10


@page("GET")
def inbox(request: HttpRequest, user: User, store_id: str) -> HttpResponse:
    store, can = find(user, inbox_stores(), store_id, Right.READ)
    versions = store.read_versions.filter(skipped=False)
    if problems_only := "problems" in request.GET:
        versions = versions.filter(unusable_lines__isnull=False)
    sessions = store.scope.inbox_sessions.defer("task", "instructions").order_by("-started_at")
    infos, problem = infos_of([store])
    context = {
        "scope": store.scope,
        "store": store,
        "info": infos.get(store.id),
        "problem": problem,
        "can": can,
        "page": paged(request, versions, newest_first=True),
        "problems_only": problems_only,
        "sessions": sessions[:RECENT],
        "dreams": store.dreams.order_by("-id")[:RECENT],
        "made_by": Dream.objects.filter(output=store).first(),
    }
    return render(request, "inbox/inbox.html", context)


@page("POST")
def read(request: HttpRequest, user: User, store_id: str) -> HttpResponse:
    read_now(user, store_id=store_id)
    return redirect("inbox", store_id)


@page("POST")
def pause(request: HttpRequest, user: User, store_id: str, paused: bool) -> HttpResponse:
    pause_inbox(user, store_id=store_id, paused=paused)
    messages.success(request, "Inbox paused." if paused else "Inbox resumed.")
    return back(request, reverse("inbox", args=[store_id]))


@page("GET", "POST")
def new_session(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    scope, _ = find(user, Scope.objects.select_related("workspace"), scope_id, Right.OPERATE)
    stores = list(usable_inboxes(scope))
    infos, problem = infos_of(stores)
    names = {
        store: infos[store.id].name
        for store in stores
        if store.id in infos and not infos[store.id].archived
    }
    last = scope.inbox_sessions.order_by("-started_at").values_list("agent_id", flat=True).first()
    initial = {"agent": last, f"access_{as_id(request.GET.get('store'))}": "read_write"}
    form = SessionForm.of(request, agents=agents_for(user, scope), stores=names, initial=initial)
    if form.is_valid():
        with form.catching():
            session = start_inbox_session(
                user,
                scope_id=scope.id,
                agent=form.agents.get(form.cleaned_data["agent"]),
                mounts=form.mounts(),
                task=form.cleaned_data["task"],
            )
            return redirect("inbox_session", session.id)
    spent = spent_this_month(scope.id, timezone.now())
    context = {"scope": scope, "spent": spent, "problem": problem, "most": MAX_MOUNTS}
    return render_form(request, "inbox/new_session.html", form, **context)


@page("GET")
def session(request: HttpRequest, user: User, session_id: str) -> HttpResponse:
    rows = InboxSession.objects.select_related("scope__workspace", "workspace", "operation")
    found, _ = find(user, rows, session_id, Right.READ)
    turn, problem = None, ""
    if found.sent_at and found.ended_at and not found.erased_at:
        try:
            with reading(found.workspace) as provider:
                turn = first_turn(provider, found.session_id)
        except Refusal:
            problem = "The answer could not be read from the provider."
    context = {"scope": found.scope, "session": found, "turn": turn, "problem": problem}
    return render(request, "inbox/session.html", context)


urlpatterns = [
    path("inboxes/<id:store_id>/", inbox, name="inbox"),
    path("inboxes/<id:store_id>/read/", read, name="read_inbox"),
    path("inboxes/<id:store_id>/pause/", pause, {"paused": True}, name="pause_inbox"),
    path("inboxes/<id:store_id>/resume/", pause, {"paused": False}, name="resume_inbox"),
    path("scopes/<id:scope_id>/inbox-sessions/new/", new_session, name="new_inbox_session"),
    path("inbox-sessions/<id:session_id>/", session, name="inbox_session"),
    path("inboxes/<id:store_id>/dream/", dreams.new_dream, name="new_dream"),
    path("dreams/<id:dream_id>/", dreams.dream, name="dream"),
    path("dreams/<id:dream_id>/cancel/", dreams.cancel, name="cancel_dream"),
    path("dreams/<id:dream_id>/settle/", dreams.settle, name="settle_dream"),
]
