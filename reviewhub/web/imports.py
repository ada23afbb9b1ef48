"""Importing a file: upload, preview, confirm, and the bad rows."""

from itertools import chain

from django import forms
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect
from django.urls import path

from reviewhub.actions import imports
from reviewhub.models.imports import Import
from reviewhub.queries.access import Right
from reviewhub.queries.actors import User
from reviewhub.queries.imports import NEEDING_EVIDENCE, NEW, Result, bad_rows_of, labelled
from reviewhub.queries.refusals import Stale
from reviewhub.text.importers.bad_rows import BAD_ROWS_HEADER
from reviewhub.text.importers.rows import MAX_IMPORT_BYTES
from reviewhub.web.evidence import evidence
from reviewhub.web.forms import Form, render_form
from reviewhub.web.pages import as_id, page, paged
from reviewhub.web.scopes import open_scope

RECENT = 10


class UploadForm(Form):
    file = forms.FileField(
        help_text="CSV, TSV, XLSX, JSON or JSON Lines; a rule file such as AGENTS.md; or an export "
        "of mem0, Letta or the MCP memory server. Up to 100 MB and 200,000 rows."
    )

    def clean_file(self) -> object:
        if self.cleaned_data["file"].size > MAX_IMPORT_BYTES:
            raise forms.ValidationError("The file is larger than 100 MB. Split it.")
        return self.cleaned_data["file"]


class ChoicesForm(Form):
    person = forms.ChoiceField(label="Whose memories belong in this scope?", required=False)
    date_order = forms.ChoiceField(
        label="How are its dates written?",
        required=False,
        choices=[
            ("dmy", "Day first: 03/04/2026 is 3 April"),
            ("mdy", "Month first: 03/04/2026 is March 4"),
        ],
        widget=forms.RadioSelect,
    )

    @classmethod
    def about(cls, request: HttpRequest, upload: Import) -> "ChoicesForm":
        """Asks only what this file leaves open."""
        details = upload.details
        form: ChoicesForm = cls.of(request, initial=details)
        if people := details.get("people"):
            form.fields["person"] = forms.ChoiceField(
                label=form.fields["person"].label,
                choices=[("", "Choose a person"), *((each, each) for each in people)],
            )
        else:
            del form.fields["person"]
        if not details.get("ambiguous") and not details.get("date_order"):
            del form.fields["date_order"]
        return form


@page("GET", "POST")
def new_import(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    scope, context = open_scope(user, scope_id, Right.PROPOSE, "import")
    form = UploadForm.of(request)
    if form.is_valid():
        file = form.cleaned_data["file"]
        with form.catching():
            made = imports.upload_file(
                user, scope_id=scope_id, name=file.name, content=file.chunks()
            )
            return redirect("import", made.id)
    recent = scope.imports.filter(person=user.person).exclude(kept_until=None).order_by("-id")
    return render_form(request, "imports/new.html", form, recent=recent[:RECENT], **context)


@page("GET", "POST")
def one_import(request: HttpRequest, user: User, import_id: str) -> HttpResponse:
    upload = imports.own_import(user, import_id)
    if "discard" in request.POST:
        imports.discard_import(user, import_id=import_id)
        return redirect("import", import_id)
    if "confirm" in request.POST:
        imports.confirm(user, import_id=import_id, preview_id=as_id(request.POST["confirm"]))
        return redirect("import", import_id)
    form = ChoicesForm.about(request, upload)
    if form.is_valid():
        chosen = {name: form.cleaned_data.get(name, "") for name in ("person", "date_order")}
        with form.catching():
            imports.choose(user, import_id=import_id, **chosen)
            return redirect("import", import_id)
    _, context = open_scope(user, upload.scope_id, Right.PROPOSE, "import")

    def count(*results: Result) -> int:
        return sum(upload.counts.get(each.name, 0) for each in results)

    return render_form(
        request,
        "imports/import.html",
        form,
        upload=upload,
        details=upload.details,
        counts=labelled(upload.counts),
        new=count(*NEW),
        ready=count(Result.PROPOSED, Result.EVIDENCED),
        needing=count(*NEEDING_EVIDENCE),
        bad=count(Result.BAD),
        page=paged(request, upload.problems.defer("csv")),
        **context,
    )


@page("GET")
def bad_rows(request: HttpRequest, user: User, import_id: str) -> StreamingHttpResponse:
    upload = imports.own_import(user, import_id)
    if upload.kept_until is None:
        raise Stale("The bad rows have been deleted. Upload the file again to get them.")
    return StreamingHttpResponse(
        chain([BAD_ROWS_HEADER.encode()], bad_rows_of(upload)),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": 'attachment; filename="bad-rows.csv"'},
    )


urlpatterns = [
    path("scopes/<id:scope_id>/import/", new_import, name="new_import"),
    path("imports/<id:import_id>/", one_import, name="import"),
    path("imports/<id:import_id>/bad-rows.csv", bad_rows, name="bad_rows"),
    path("review/<id:proposal_id>/evidence/", evidence, name="evidence"),
]
