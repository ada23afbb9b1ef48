from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_safe

from reviewhub.models import JournalHead, Scope
from reviewhub.queries.access import scope_ids
from reviewhub.queries.actors import User
from reviewhub.web.pages import page

SCOPES_SHOWN = 12


@page("GET")
def home(request: HttpRequest, user: User) -> HttpResponse:
    mine = Scope.objects.filter(id__in=scope_ids(user)).select_related("workspace")
    scopes = list(mine.order_by("-created_at")[:SCOPES_SHOWN])
    if not scopes and user.person.is_admin and not Scope.objects.exists():
        return redirect("new_scope")
    return render(request, "home.html", {"scopes": scopes})


@login_not_required
@require_safe
def health(request: HttpRequest) -> JsonResponse:
    """Fails with a 500 if the database does."""
    JournalHead.objects.get()
    return JsonResponse({"status": "ok"})


urlpatterns = [path("", home, name="home"), path("healthz", health, name="health")]
