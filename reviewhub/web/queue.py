"""The queue, and signing a ticked batch from it."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from reviewhub.models import Proposal
from reviewhub.queries.access import Right
from reviewhub.queries.actors import User
from reviewhub.queries.queue import (
    next_proposal_id,
    proposals_for,
    revisions_to_review,
    waiting_for,
    waiting_for_owner,
)
from reviewhub.web.batches import Batch
from reviewhub.web.pages import as_id, page, paged
from reviewhub.web.scopes import open_scope

FOR_OWNER = "for_owner"
MAX_NOTICES = 5


@page("GET")
def queue(request: HttpRequest, user: User) -> HttpResponse:
    asked = request.GET.get("state", "")
    state = asked if asked in (*Proposal.State.values, FOR_OWNER) else Proposal.State.PENDING
    scope_id = as_id(request.GET.get("scope"))
    for_owner = waiting_for_owner(user)
    proposals = for_owner if state == FOR_OWNER else proposals_for(user, state)
    revised = revisions_to_review(user).select_related("source").order_by("-id")
    if scope_id:
        proposals = proposals.filter(scope_id=scope_id)
        revised = revised.filter(source__scope=scope_id)
    rows = proposals.values(
        *("id", "claim", "kind", "purpose", "scope_id", "scope__name", "proposed_at", "signed_at"),
        *("source_revision__source__title", "source_revision__number", "supersedes"),
    )
    listed = paged(request, rows, newest_first=state != Proposal.State.PENDING)
    context = {
        "page": listed,
        "state": state,
        "states": Proposal.State,
        "revised": revised[:MAX_NOTICES],
        "for_owner": for_owner.count(),
        "scope_id": scope_id,
        "scopes": {row["scope_id"]: row["scope__name"] for row in listed.rows},
    }
    return render(request, "review/queue.html", context)


@page("GET")
def next_proposal(request: HttpRequest, user: User) -> HttpResponse:
    scope_id = as_id(request.GET.get("scope"))
    found = next_proposal_id(user, after=as_id(request.GET.get("after")), scope_id=scope_id)
    if found is None:
        return redirect("queue")
    return redirect(reverse("review", args=[found]) + (f"?scope={scope_id}" if scope_id else ""))


@page("GET", "POST")
def batch(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    scope, context = open_scope(user, scope_id, Right.REVIEW, "")
    ticks = Batch(request, user, scope)
    if request.method == "POST" and ticks.sign():
        return redirect("scope", scope_id)
    waiting = waiting_for(user).filter(scope_id=scope_id)
    if source_id := as_id(request.GET.get("source")):
        waiting = waiting.filter(source_revision__source_id=source_id)
    context |= ticks.context(waiting)
    return render(request, "review/batch.html", context, status=ticks.status)


urlpatterns = [
    path("review/", queue, name="queue"),
    path("review/next/", next_proposal, name="next"),
    path("review/batch/<id:scope_id>/", batch, name="batch"),
]
