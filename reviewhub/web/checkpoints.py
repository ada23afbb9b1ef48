"""Checkpoints to keep elsewhere, and the scheduled audit. A checkpoint shows a size and a hash."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import path

from reviewhub.actions.audits import request_audit
from reviewhub.formats.dsse import encode_public_key
from reviewhub.models.journal import SignedCheckpoint
from reviewhub.queries.actors import User
from reviewhub.queries.installation import keys
from reviewhub.queries.proofs import checkpoint_document, current_checkpoint
from reviewhub.queries.refusals import Refusal, status_of
from reviewhub.web.pages import PAGE_SIZE, page
from reviewhub.web.parts import number_in


@page("GET")
def checkpoints(request: HttpRequest, user: User) -> HttpResponse:
    context = {
        "checkpoints": SignedCheckpoint.objects.order_by("-size")[:PAGE_SIZE],
        "keys": [encode_public_key(key) for key in keys().public_keys],
        "mailed": settings.MAIL_ENABLED,
    }
    return render(request, "journal/checkpoints.html", context)


@page("GET")
def as_text(request: HttpRequest, user: User) -> HttpResponse:
    checkpoint, note = current_checkpoint()
    headers = {"Content-Disposition": f'attachment; filename="checkpoint-{checkpoint.size}.txt"'}
    return HttpResponse(note, content_type="text/plain; charset=utf-8", headers=headers)


@page("GET")
def as_json(request: HttpRequest, user: User) -> HttpResponse:
    since = number_in(request, "since") if "since" in request.GET else None
    try:
        return JsonResponse(checkpoint_document(since))
    except Refusal as refusal:
        return JsonResponse({"error": str(refusal)}, status=status_of(refusal))


@page("POST")
def check_now(request: HttpRequest, user: User) -> HttpResponse:
    request_audit(user)
    return redirect("journal")


urlpatterns = [
    path("journal/checkpoints/", checkpoints, name="checkpoints"),
    path("journal/checkpoint.txt", as_text, name="checkpoint_text"),
    path("journal/checkpoint.json", as_json, name="checkpoint_json"),
    path("journal/audit/", check_now, name="check_journal"),
]
