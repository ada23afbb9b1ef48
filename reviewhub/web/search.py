"""The search page, and the forms that resolve a likely contradiction."""

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path, reverse

from reviewhub.actions.contradictions import resolve
from reviewhub.models import Proposal, Scope
from reviewhub.queries.access import Right, find, scope_ids
from reviewhub.queries.actors import User
from reviewhub.queries.compiled import compiled
from reviewhub.queries.refusals import Refusal
from reviewhub.queries.search import KINDS, Results, search
from reviewhub.web.pages import PAGE_SIZE, as_id, back, page, page_up_to

_RESOLVED = {
    "both_hold": "You stated that both hold. Nothing is signed yet.",
    "supersede": "Once this is approved, it supersedes that record. Nothing is signed yet.",
}


class ResolutionForm(forms.Form):
    how = forms.ChoiceField(choices=[(each, each) for each in _RESOLVED])
    version = forms.IntegerField()
    other_id = forms.CharField(max_length=40)
    other_version = forms.IntegerField()


@compiled
def _readable(user: User) -> QuerySet[Scope, tuple[str, str]]:
    return Scope.objects.filter(id__in=scope_ids(user)).order_by("name").values_list("id", "name")


@page("GET")
def search_page(request: HttpRequest, user: User) -> HttpResponse:
    text, kind = request.GET.get("q", ""), request.GET.get("kind", "")
    names, within = dict(_readable(user)), as_id(request.GET.get("scope"))
    results, problem = Results([], ""), ""
    try:
        results = search(
            names.keys() & {within} if within else names,
            text,
            kinds=[kind] if kind else KINDS,
            after=request.GET.get("after", ""),
            limit=PAGE_SIZE,
        )
    except Refusal as refusal:
        problem = str(refusal)
    rows = [(hit, names[hit.scope_id]) for hit in results.hits]
    context = {
        "page": page_up_to(request, rows, results.next),
        "q": text,
        "kind": kind,
        "kinds": KINDS,
        "scopes": names,
        "within": within,
        "problem": problem,
    }
    return render(request, "search/results.html", context, status=400 if problem else 200)


@page("POST")
def resolve_contradiction(request: HttpRequest, user: User, proposal_id: str) -> HttpResponse:
    find(user, Proposal.objects.all(), proposal_id, Right.REVIEW)
    form = ResolutionForm(request.POST)
    if not form.is_valid():
        raise Refusal("This form was not made by a review page. Review it again.")
    resolve(user, proposal_id=proposal_id, **form.cleaned_data)
    messages.success(request, _RESOLVED[form.cleaned_data["how"]])
    return back(request, reverse("review", args=[proposal_id]))


urlpatterns = [
    path("search/", search_page, name="search"),
    path("review/<id:proposal_id>/resolve/", resolve_contradiction, name="resolve_contradiction"),
]
