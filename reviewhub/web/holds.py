"""Holds: the reason, both sides, and the buttons that clear each."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from reviewhub.actions.holds import apply_remedy
from reviewhub.models import Hold, Revision
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.holds import Remedy, open_holds, remedies_of
from reviewhub.queries.refusals import Refusal
from reviewhub.text.diff import word_diff
from reviewhub.web.pages import page, paged


@page("GET")
def holds(request: HttpRequest, user: User) -> HttpResponse:
    listed = paged(request, open_holds(user).select_related("scope").defer("found"))
    return render(request, "holds/list.html", {"page": listed})


@page("GET", "POST")
def hold(request: HttpRequest, user: User, hold_id: str) -> HttpResponse:
    rows = Hold.objects.select_related("scope__workspace", "operation", "revision__proposal")
    held, can = find(user, rows, hold_id, Right.READ)
    delivery_id = held.operation.delivery_id if held.operation else None
    if request.method == "POST":
        if request.POST.get("remedy") not in Remedy.values:
            raise Refusal("Choose one of the ways to clear this hold.")
        apply_remedy(user, hold_id=hold_id, remedy=Remedy(request.POST["remedy"]))
        messages.success(request, "Hold cleared.")
        if delivery_id:
            return redirect("run", delivery_id)
        return (
            redirect("record", held.revision.record_id)
            if held.revision
            else redirect("scope", held.scope_id)
        )
    refused = held.found.get("refused", [])
    revisions = Revision.objects.select_related("proposal").in_bulk(
        [each["revision"] for each in refused]
    )
    theirs = held.found.get("text")
    context = {
        "hold": held,
        "scope": held.scope,
        "delivery_id": delivery_id,
        "remedies": [(remedy, remedy.right in can.rights) for remedy in remedies_of(held)],
        "refused": [(revisions.get(each["revision"]), each["sentence"]) for each in refused],
        "changes": word_diff(held.revision.content.decode(), theirs)
        if held.revision and theirs
        else [],
    }
    return render(request, "holds/hold.html", context)


urlpatterns = [
    path("holds/", holds, name="holds"),
    path("holds/<id:hold_id>/", hold, name="hold"),
]
