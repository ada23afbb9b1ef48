"""Downloading the evidence of a scope or a record."""

from contextlib import ExitStack
from tempfile import TemporaryFile

from django.conf import settings
from django.http import FileResponse, HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.urls import path

from reviewhub.formats.dsse import encode_public_key
from reviewhub.jobs.export import export_bundle
from reviewhub.models import Record
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.installation import keys
from reviewhub.web.pages import page
from reviewhub.web.scopes import open_scope


@page("GET", "POST")
def export_scope(request: HttpRequest, user: User, scope_id: str) -> HttpResponseBase:
    return _export(request, user, scope_id, None)


@page("GET", "POST")
def export_record(request: HttpRequest, user: User, record_id: str) -> HttpResponseBase:
    record, _ = find(user, Record.objects.all(), record_id, Right.EXPORT)
    return _export(request, user, record.scope_id, record_id)


def _export(
    request: HttpRequest, user: User, scope_id: str, record_id: str | None
) -> HttpResponseBase:
    _, context = open_scope(user, scope_id, Right.EXPORT, "")
    name = f"{record_id or scope_id}.zip"
    if request.method != "POST":
        trusted = [encode_public_key(key) for key in keys().public_keys]
        context |= {"record_id": record_id, "name": name, "keys": trusted}
        return render(request, "proof/export.html", context)
    with ExitStack() as until_handed_over:
        file = until_handed_over.enter_context(TemporaryFile(dir=settings.DATA_DIR))
        export_bundle(user, scope_id=scope_id, record_id=record_id, into=file)
        until_handed_over.pop_all()
    return FileResponse(file, as_attachment=True, filename=name, content_type="application/zip")


urlpatterns = [
    path("scopes/<id:scope_id>/export/", export_scope, name="export_scope"),
    path("records/<id:record_id>/export/", export_record, name="export_record"),
]
