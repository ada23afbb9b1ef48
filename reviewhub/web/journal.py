"""The journal, newest entry first."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from reviewhub.models import Entry
from reviewhub.queries.access import has_site_role, scope_ids
from reviewhub.queries.actors import User
from reviewhub.queries.people import names_of
from reviewhub.web.pages import PAGE_SIZE, as_id, page, page_of


@page("GET")
def journal(request: HttpRequest, user: User) -> HttpResponse:
    entries = Entry.objects.defer("header", "nodes", "detail", "salt").order_by("-index")
    if not has_site_role(user):
        entries = entries.filter(scope_id__in=scope_ids(user))
    if scope_id := as_id(request.GET.get("scope")):
        entries = entries.filter(scope_id=scope_id)
    after = request.GET.get("after", "")
    if after.isdecimal() and len(after) < 19:
        entries = entries.filter(index__lt=int(after))
    listed = page_of(request, list(entries[: PAGE_SIZE + 1]), lambda entry: entry.index)
    names = names_of(entry.actor_id for entry in listed.rows)
    rows = [(entry, names.get(entry.actor_id, entry.actor_id)) for entry in listed.rows]
    return render(request, "journal/list.html", {"page": listed, "rows": rows})


urlpatterns = [path("journal/", journal, name="journal")]
