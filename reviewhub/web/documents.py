"""Review by document: the source, with its pending claims in the margin."""

from dataclasses import replace

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from reviewhub.queries.access import Right
from reviewhub.queries.actors import User
from reviewhub.queries.documents import documents_of
from reviewhub.web.batches import Batch
from reviewhub.web.pages import as_id, page
from reviewhub.web.queue import filter_of
from reviewhub.web.scopes import open_scope


@page("GET", "POST")
def by_document(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    scope, context = open_scope(user, scope_id, Right.REVIEW, "")
    chosen = replace(filter_of(request), scope=scope_id, state="")
    waiting = chosen.offered(user)
    batch = Batch(request, user, scope)
    if request.method == "POST" and batch.sign():
        # What was left unticked is not offered to "Tick all" again: it gets its own page.
        last = as_id(request.POST.get("last"))
        if last and waiting.filter(id__gt=last).exists():
            return redirect(f"{request.path}{chosen.query}&after={last}")
        if waiting.exists():
            return redirect(f"/review/next/{chosen.query}")
        return redirect("scope", scope_id)
    context |= batch.context(waiting)
    candidates = context["candidates"]
    in_parts = bool(context["more"] or request.GET.get("after"))
    context |= {
        "chosen": chosen,
        "in_parts": in_parts,
        "documents": documents_of(candidates, in_parts=in_parts),
        "apart": sum(1 for each in candidates if each.needs_own_page),
    }
    return render(request, "review/document.html", context, status=batch.status)


urlpatterns = [path("review/batch/<id:scope_id>/", by_document, name="batch")]
