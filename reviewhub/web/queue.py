"""The queue, and signing a ticked batch from it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import path, reverse
from django.utils import timezone

from reviewhub.actions.approvals import approve
from reviewhub.actions.change import CHUNK
from reviewhub.models import Proposal
from reviewhub.queries.access import Right
from reviewhub.queries.actors import User
from reviewhub.queries.candidates import build_candidates, reviewable
from reviewhub.queries.queue import next_proposal_id, proposals_for, waiting_for
from reviewhub.queries.refusals import Forbidden, NotVisible, Refusal
from reviewhub.web.middleware import status_of
from reviewhub.web.pages import as_id, page, paged
from reviewhub.web.scopes import open_scope

BATCH_MARGIN_CHARS = 160


@page("GET")
def queue(request: HttpRequest, user: User) -> HttpResponse:
    asked = request.GET.get("state", "")
    state = asked if asked in Proposal.State.values else Proposal.State.PENDING
    scope_id = as_id(request.GET.get("scope"))
    proposals = proposals_for(user, state)
    if scope_id:
        proposals = proposals.filter(scope_id=scope_id)
    columns = ("id", "claim", "kind", "scope_id", "scope__name", "proposed_at")
    rows = proposals.values(*columns, "source_revision__source__title")
    listed = paged(request, rows, newest_first=state != Proposal.State.PENDING)
    context = {
        "page": listed,
        "state": state,
        "states": Proposal.State,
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
    refusal = None
    # Each tick's value is the proposal's ID and the token for the bytes beside it.
    ticked = dict(each.partition(" ")[::2] for each in request.POST.getlist("candidate"))
    if request.method == "POST":
        try:
            signed = approve(user, scope_id=scope_id, tokens=list(ticked.values()))
        except (Forbidden, NotVisible):
            raise
        except Refusal as refused:
            refusal = refused
        else:
            messages.success(request, f"{len(signed)} record{pluralize(len(signed))} signed.")
            return redirect("scope", scope_id)
    waiting = waiting_for(user).filter(scope_id=scope_id)
    if source_id := as_id(request.GET.get("source")):
        waiting = waiting.filter(source_revision__source_id=source_id)
    if after := as_id(request.GET.get("after")):
        waiting = waiting.filter(id__gt=after)
    ids = list(waiting.order_by("id").values_list("id", flat=True)[: CHUNK + 1])
    now = timezone.now()
    opened = [(each, now) for each in reviewable().filter(id__in=ids[:CHUNK]).order_by("id")]
    candidates = build_candidates(user, scope, opened, margin=BATCH_MARGIN_CHARS)
    unpermitted = {c.proposal.source_revision.source for c in candidates if c.permission is None}
    context |= {
        "candidates": candidates,
        "unpermitted": unpermitted,
        "refusal": refusal,
        # A tick survives a refusal only if it was for the claim as it now stands.
        "ticked": {
            c.proposal.id for c in candidates if c.was_shown_as(ticked.get(c.proposal.id), user)
        },
        "more": f"?source={source_id}&after={ids[CHUNK - 1]}" if len(ids) > CHUNK else "",
    }
    return render(
        request, "review/batch.html", context, status=status_of(refusal) if refusal else 200
    )


urlpatterns = [
    path("review/", queue, name="queue"),
    path("review/next/", next_proposal, name="next"),
    path("review/batch/<id:scope_id>/", batch, name="batch"),
]
