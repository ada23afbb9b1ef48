"""Checkpoints to keep elsewhere, and the scheduled audit. A checkpoint shows a size and a hash."""

from base64 import b64encode

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import path

from reviewhub.actions.audits import request_audit
from reviewhub.formats.dsse import encode_public_key
from reviewhub.models.journal import SignedCheckpoint
from reviewhub.queries.actors import User
from reviewhub.queries.installation import keys
from reviewhub.queries.proofs import consistency, current_checkpoint
from reviewhub.web.pages import PAGE_SIZE, page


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
    """With `?since=SIZE`, also the proof that the log extends the one of that size."""
    checkpoint, note = current_checkpoint()
    document = {
        "origin": checkpoint.origin,
        "size": checkpoint.size,
        "root": b64encode(checkpoint.root).decode(),
        "note": note,
    }
    if (since := request.GET.get("since")) is not None:
        if not (since.isdecimal() and len(since) < 19 and 0 < int(since) <= checkpoint.size):
            problem = f"`since` must be a size from 1 to {checkpoint.size}, the journal's own."
            return JsonResponse({"error": problem}, status=400)
        proof = consistency(int(since), checkpoint.size)
        document |= {"since": int(since), "consistency": [b64encode(h).decode() for h in proof]}
    return JsonResponse(document)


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
