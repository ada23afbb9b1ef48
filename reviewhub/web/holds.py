"""Holds: the reason, both sides, and the buttons that clear each."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from reviewhub.actions.holds import apply_remedy
from reviewhub.models import Hold, Proposal, Revision
from reviewhub.queries.access import Access, Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.holds import Remedy, open_holds, remedies_of
from reviewhub.queries.refusals import Refusal
from reviewhub.queries.stores import Opened
from reviewhub.text.diff import word_diff
from reviewhub.web.forms import Form, Text, render_form
from reviewhub.web.history import history
from reviewhub.web.pages import page, paged


class MergeForm(Form):
    claim = Text(label="Merged claim", rows=4)


@page("GET")
def holds(request: HttpRequest, user: User) -> HttpResponse:
    listed = paged(request, open_holds(user).select_related("scope").defer("found"))
    return render(request, "holds/list.html", {"page": listed})


@page("GET", "POST")
def hold(request: HttpRequest, user: User, hold_id: str) -> HttpResponse:
    rows = Hold.objects.select_related("scope__workspace", "operation", "revision__proposal")
    held, can = find(user, rows, hold_id, Right.READ)
    delivery_id = held.operation.delivery_id if held.operation else None
    form = MergeForm.of(request, initial={"claim": held.revision and held.revision.proposal.claim})
    seen = request.POST.get("seen")
    if request.POST.get("remedy") == Remedy.MERGE:
        can.require(Remedy.MERGE.right)
        if form.is_valid():
            with form.catching():
                claim = form.cleaned_data["claim"]
                apply_remedy(user, hold_id=hold_id, remedy=Remedy.MERGE, seen=seen, claim=claim)
                messages.success(request, "Proposed. Once approved, it replaces the live text.")
                held.refresh_from_db()
                return redirect("review", held.found["merge"]["proposal"])
    elif request.method == "POST":
        if request.POST.get("remedy") not in Remedy.values:
            raise Refusal("Choose one of the ways to clear this hold.")
        apply_remedy(user, hold_id=hold_id, remedy=Remedy(request.POST["remedy"]), seen=seen)
        messages.success(request, "Hold cleared.")
        if delivery_id:
            return redirect("run", delivery_id)
        if held.revision:
            return redirect("record", held.revision.record_id)
        return redirect("scope_stores" if "store" in held.found else "scope", held.scope_id)
    refused = held.found.get("refused", [])
    revisions = Revision.objects.select_related("proposal").in_bulk(
        [each["revision"] for each in refused]
    )
    remedies = remedies_of(held)
    context = {
        "hold": held,
        "scope": held.scope,
        "delivery_id": delivery_id,
        "remedies": [(each, each.right in can.rights) for each in remedies if each != Remedy.MERGE],
        "may_merge": Remedy.MERGE in remedies and Remedy.MERGE.right in can.rights,
        "refused": [(revisions.get(each["revision"]), each["sentence"]) for each in refused],
        **_comparison(held),
        **_history(request, user, can, held),
    }
    return render_form(request, "holds/hold.html", form, **context)


def _comparison(held: Hold) -> dict[str, Any]:
    if held.revision is None:
        return {}
    approved, live = held.revision.content.decode(), held.found.get("text")
    base = held.revision.replaces
    if held.reason != Hold.Reason.WRITE_CONFLICT or base is None:
        return {"changes": [] if live is None else word_diff(approved, live)}
    merge_id = held.found.get("merge", {}).get("proposal")
    return {
        "base": base,
        "theirs": [] if live is None else word_diff(base.content.decode(), live),
        "ours": word_diff(base.content.decode(), approved),
        "merge": Proposal.objects.filter(id=merge_id).first(),
    }


def _history(request: HttpRequest, user: User, can: Access, held: Hold) -> dict[str, Any]:
    """The hold can be read and cleared even while the provider is out of reach."""
    if held.reason == Hold.Reason.FOREIGN_MEMORY:
        store, memory_id = held.scope.stores.get(id=held.found["store"]), held.found["memory_id"]
    elif held.reason in (Hold.Reason.STORE_DIFFERS, Hold.Reason.WRITE_CONFLICT):
        if held.revision is None or held.revision.record.store is None:
            return {}
        store = held.revision.record.store
        memory_id = held.found.get("memory_id", held.revision.record.memory_id)
    else:
        return {}
    opened = Opened(user, store.workspace, store.provider_id, store, can)
    try:
        return {"store": opened, "page": history(request, opened, memory_id)}
    except Refusal as refusal:
        return {"store": opened, "history_problem": str(refusal)}


urlpatterns = [
    path("holds/", holds, name="holds"),
    path("holds/<id:hold_id>/", hold, name="hold"),
]
