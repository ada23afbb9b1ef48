"""A source's revisions: adding one, and working through what it changed."""

from datetime import timedelta
from io import BytesIO

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import path, reverse

from reviewhub.actions.reconciliation import reopen
from reviewhub.actions.sources import Upload, discard_stage, revise_source, set_heartbeat
from reviewhub.models import Proposal, Source, SourceRevision
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.changes import diff_of, left_behind, progress_of
from reviewhub.queries.installation import files, source_folder
from reviewhub.queries.queue import waiting_for
from reviewhub.queries.refusals import NotVisible, Refusal
from reviewhub.storage.files import Damaged, Missing
from reviewhub.text.extract import DOCX
from reviewhub.web.batches import Batch
from reviewhub.web.forms import Form, render_form
from reviewhub.web.pages import PAGE_SIZE, as_id, page
from reviewhub.web.sources import ContentForm

Purpose = Proposal.Purpose
MAX_DIFFS = 5
_SUFFIXES = {"application/pdf": ".pdf", DOCX: ".docx", "text/html": ".html.txt"}


class RevisionForm(ContentForm):
    stage = forms.BooleanField(
        label="Only stage it: reviewers can sign ahead, and deliveries go on", required=False
    )


class HeartbeatForm(Form):
    hours = forms.FloatField(required=False, min_value=0, max_value=366 * 24)


def changes_url(revision: SourceRevision) -> str:
    address = reverse("changes", args=[revision.source_id])
    return f"{address}?revision={revision.id}" if revision.is_staged else address


def _sources() -> QuerySet[Source]:
    return Source.objects.select_related("scope__workspace")


@page("GET", "POST")
def revise(request: HttpRequest, user: User, source_id: str) -> HttpResponse:
    source, _ = find(user, _sources(), source_id, Right.PROPOSE)
    form = RevisionForm.of(request)
    if form.is_valid():
        typed = form.cleaned_data
        name = typed["file"].name if typed["file"] else source.title
        upload = Upload(typed["data"], name, typed["effective_at"])
        with form.catching():
            pushed = revise_source(user, source_id=source_id, upload=upload, stage=typed["stage"])
            if pushed.outcome in ("revised", "staged"):
                return redirect(changes_url(pushed.revision))
            messages.success(request, "These are the bytes in effect, so no revision was added.")
            return redirect("source", source_id)
    return render_form(request, "sources/revise.html", form, source=source, scope=source.scope)


@page("GET", "POST")
def changes(request: HttpRequest, user: User, source_id: str) -> HttpResponse:
    right = Right.REVIEW if request.method == "POST" else Right.READ
    source, can = find(user, _sources(), source_id, right)
    if source.erased_at:
        return redirect(f"/sources/{source_id}/erase/")
    asked = source.revisions.filter(id=as_id(request.GET.get("revision"))).first()
    revision = asked or source.revisions.get(number=source.head_number)
    batch = Batch(request, user, source.scope)
    if request.method == "POST":
        # This page shows a retirement beside the diff, which is the check its pointer asks for.
        retirements = revision.proposals.filter(purpose=Purpose.RETIREMENT, decided_at=None)
        if batch.sign(set(retirements.values_list("id", flat=True))):
            return redirect(request.get_full_path())
    waiting = waiting_for(user).filter(source_revision=revision)
    context = batch.context(waiting.filter(purpose__in=[Purpose.RENEWAL, Purpose.RETIREMENT]))
    candidates = sorted(context["candidates"], key=lambda each: each.proposal.purpose)
    still_open = revision.proposals.filter(decided_at=None).order_by("id")
    unsigned = still_open.filter(signed_at=None)
    context |= {
        "source": source,
        "scope": source.scope,
        "can": can,
        "revision": revision,
        "candidates": candidates,
        "progress": progress_of(revision),
        "diffs": [
            diff_of(base, revision)
            for base in _bases(revision, [each.proposal for each in candidates])
        ],
        "reviews": unsigned.filter(purpose__in=[Purpose.UPDATE, Purpose.NEW])[:PAGE_SIZE],
        "signed": still_open.filter(signed_at__isnull=False)[:PAGE_SIZE]
        if revision.is_head
        else [],
        "left": left_behind(revision).select_related("proposal").order_by("id")[:PAGE_SIZE]
        if revision.is_head and not revision.reconciling
        else [],
    }
    return render(request, "sources/changes.html", context, status=batch.status)


def _bases(revision: SourceRevision, proposals: list[Proposal]) -> list[SourceRevision]:
    """The revisions for which these records were last signed, or else the one before."""
    numbered = revision.source.revisions.filter(number__isnull=False).order_by("-number")
    cited = {each.replaces.source_revision_id for each in proposals if each.replaces}
    if bases := list(numbered.filter(id__in=cited - {revision.id})[:MAX_DIFFS]):
        return bases
    return list((numbered.filter(number__lt=revision.number) if revision.number else numbered)[:1])


@page("POST")
def propose_again(request: HttpRequest, user: User, record_id: str) -> HttpResponse:
    return redirect("review", reopen(user, record_id=record_id, retire="retire" in request.POST).id)


@page("POST")
def discard(request: HttpRequest, user: User, source_id: str, revision_id: str) -> HttpResponse:
    discard_stage(user, source_id=source_id, revision_id=revision_id)
    messages.success(request, "The staged revision was discarded.")
    return redirect("source", source_id)


@page("POST")
def heartbeat(request: HttpRequest, user: User, source_id: str) -> HttpResponse:
    find(user, _sources(), source_id, Right.OWN)
    form = HeartbeatForm.of(request)
    if not form.is_valid():
        raise Refusal("Give the interval as a number of hours, up to a year.")
    hours = form.cleaned_data["hours"]
    set_heartbeat(user, source_id=source_id, every=timedelta(hours=hours) if hours else None)
    messages.success(request, "Heartbeat saved." if hours else "Heartbeat turned off.")
    return redirect("source", source_id)


@page("GET")
def original(
    request: HttpRequest, user: User, source_id: str, revision_id: str
) -> HttpResponseBase:
    source, _ = find(user, _sources().filter(erased_at=None), source_id, Right.READ)
    revision = source.revisions.filter(id=revision_id).first()
    if revision is None:
        raise NotVisible
    try:
        data = files().read(source_folder(source_id), revision.sha256)
    except (Missing, Damaged):
        raise Refusal(
            "The original file is missing or damaged. Restore it from a backup."
        ) from None
    # Neither the type nor the name lets a browser run what the file holds.
    name = revision.id + _SUFFIXES.get(revision.media_type, ".txt")
    return FileResponse(
        BytesIO(data), as_attachment=True, filename=name, content_type="application/octet-stream"
    )


urlpatterns = [
    path("sources/<id:source_id>/revise/", revise, name="revise"),
    path("sources/<id:source_id>/changes/", changes, name="changes"),
    path("sources/<id:source_id>/heartbeat/", heartbeat, name="heartbeat"),
    path("sources/<id:source_id>/revisions/<id:revision_id>/original/", original, name="original"),
    path(
        "sources/<id:source_id>/revisions/<id:revision_id>/discard/", discard, name="discard_stage"
    ),
    path("records/<id:record_id>/propose-again/", propose_again, name="propose_again"),
]
