"""Adding a source, giving permission for it, and proposing claims from it."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import path, reverse
from django.utils import timezone

from reviewhub.actions.permissions import grant_permission, revoke_permission
from reviewhub.actions.proposals import Repeated, propose, propose_rules
from reviewhub.actions.sources import add_source
from reviewhub.models import Proposal, Source
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.changes import stopped_by
from reviewhub.queries.sources import (
    consumers_of,
    covering,
    head_revisions,
    live_permissions,
    stages,
)
from reviewhub.text.extract import MAX_SOURCE_BYTES
from reviewhub.web.drafts import DraftForm
from reviewhub.web.forms import Day, Form, Text, render_form
from reviewhub.web.pages import as_id, back, page, paged
from reviewhub.web.parts import number_in, part_of
from reviewhub.web.scopes import open_scope


class ContentForm(Form):
    file = forms.FileField(
        label="Upload a file",
        required=False,
        help_text="Markdown, text, HTML, PDF or DOCX, up to 25 MB.",
    )
    text = Text(label="Or paste its text", rows=8, required=False, strip=False)
    effective_at = Day(label="In effect since", required=False, help_text="Today, if left empty.")

    def clean(self) -> dict[str, Any]:
        typed = self.cleaned_data
        file, text = typed.get("file"), typed.get("text", "")
        if file and text.strip():
            raise forms.ValidationError("Upload a file or paste text, not both.")
        if not file and not text.strip() and "file" not in self.errors:
            raise forms.ValidationError("Upload a file or paste the source's text.")
        # One byte past the limit is enough for the action to refuse it.
        typed["data"] = file.read(MAX_SOURCE_BYTES + 1) if file else text.encode()
        return typed


class SourceForm(ContentForm):
    title = forms.CharField(
        max_length=200, required=False, help_text="The file's name, if left empty."
    )
    permit = forms.BooleanField(
        label="I permit storing claims from this source and disclosing them to agents A and B",
        required=False,
    )
    field_order = ["file", "text", "title"]


@page("GET")
def sources(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    scope, context = open_scope(user, scope_id, Right.READ, "sources")
    listed = paged(request, scope.sources.all(), newest_first=True)
    ids = [source.id for source in listed.rows]
    permissions = live_permissions(scope.id, ids)
    heads = {each.source_id: each for each in head_revisions().filter(source__in=ids)}
    rows = [(each, heads.get(each.id), covering(permissions, each.id)) for each in listed.rows]
    blanket = [each for each in permissions if each.source_id is None]
    return render(
        request, "sources/list.html", {**context, "page": listed, "rows": rows, "blanket": blanket}
    )


@page("GET", "POST")
def new_source(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    _, context = open_scope(user, scope_id, Right.PROPOSE, "sources")
    form = SourceForm.of(request)
    if not context["can"]["own"]:
        del form.fields["permit"]
    if form.is_valid():
        typed = form.cleaned_data
        first_line = typed["text"].lstrip("# \n\t").partition("\n")[0][:80].strip()
        with form.catching():
            revision = add_source(
                user,
                scope_id=scope_id,
                title=typed["title"] or (typed["file"].name if typed["file"] else first_line),
                data=typed["data"],
                effective_at=typed["effective_at"],
                name=typed["file"].name if typed["file"] else "",
            )
            if typed.get("permit"):
                grant_permission(user, scope_id=scope_id, source_id=revision.source_id)
            return redirect("source", revision.source_id)
    return render_form(request, "sources/new.html", form, **context)


@page("GET", "POST")
def source(request: HttpRequest, user: User, source_id: str) -> HttpResponse:
    right = Right.PROPOSE if request.method == "POST" else Right.READ
    found, can = find(user, Source.objects.select_related("scope__workspace"), source_id, right)
    if found.erased_at:
        return redirect(f"/sources/{source_id}/erase/")
    form = DraftForm.of(request)
    if form.is_valid():
        with form.catching():
            made = propose(
                user, source_id=source_id, draft=form.draft(), again="again" in request.POST
            )
            if can["review"] and "stay" not in request.POST:
                return redirect("review", made.id)
            messages.success(request, "Proposed. It waits for a reviewer.")
            return redirect(request.get_full_path())
    revision = head_revisions().get(source=found)
    listed = paged(request, found.revisions.all(), newest_first=True)
    every = found.heartbeat_every
    return render_form(
        request,
        "sources/source.html",
        form,
        source=found,
        scope=found.scope,
        can=can,
        revision=revision,
        **part_of(request, revision, number_in(request, "at"), number_in(request, "to")),
        permissions=live_permissions(found.scope_id, [found.id]),
        consumers=consumers_of(found.scope_id),
        has_pending=revision.proposals.filter(state=Proposal.State.PENDING).exists(),
        page=listed,
        revisions=listed.rows,
        staged=stages().filter(source=found).order_by("id"),
        stopped=stopped_by(revision).count(),
        overdue=found.heartbeat_due_at and found.heartbeat_due_at <= timezone.now(),
        heartbeat_hours=f"{every / timedelta(hours=1):g}" if every else "",
        repeated=form.refusal if isinstance(form.refusal, Repeated) else None,
    )


@page("POST")
def split(request: HttpRequest, user: User, source_id: str) -> HttpResponse:
    found, can = find(user, Source.objects.all(), source_id, Right.PROPOSE)
    result = propose_rules(user, source_id=source_id)
    made = len(result.created)
    known = f" {result.repeated:,} had been proposed before." if result.repeated else ""
    messages.success(request, f"{made:,} rule{pluralize(made)} proposed.{known}")
    if result.problems:
        # Only the lines: a message outlives the page, and an erasure cannot reach it.
        lines = ", ".join(each.partition(":")[0].lower() for each in result.problems[:5])
        count = len(result.problems)
        messages.warning(request, f"{count:,} could not be proposed as a record: see {lines}.")
    if made and can["review"]:
        return redirect(f"{reverse('batch', args=[found.scope_id])}?source={source_id}")
    return redirect("source", source_id)


@page("POST")
def permit(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    # Consent for every source has to be asked for by name, never assumed from a missing field.
    asked = request.POST.get("source", "")
    source_id = None if asked == "all" else as_id(asked) or "none"
    grant_permission(user, scope_id=scope_id, source_id=source_id)
    messages.success(request, "Permission signed.")
    return back(request, reverse("sources", args=[scope_id]))


@page("POST")
def revoke(request: HttpRequest, user: User, scope_id: str, permission_id: str) -> HttpResponse:
    revoke_permission(user, scope_id=scope_id, permission_id=permission_id)
    messages.success(
        request, "Permission revoked. Records that relied on it alone are no longer sent."
    )
    return back(request, reverse("sources", args=[scope_id]))


urlpatterns = [
    path("scopes/<id:scope_id>/sources/", sources, name="sources"),
    path("scopes/<id:scope_id>/sources/new/", new_source, name="new_source"),
    path("scopes/<id:scope_id>/permissions/", permit, name="permit"),
    path("scopes/<id:scope_id>/permissions/<id:permission_id>/revoke/", revoke, name="revoke"),
    path("sources/<id:source_id>/", source, name="source"),
    path("sources/<id:source_id>/split/", split, name="split"),
]
