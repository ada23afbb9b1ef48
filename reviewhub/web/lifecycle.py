"""Renewing, correcting, disputing and superseding a record."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils import timezone

from reviewhub.actions import records
from reviewhub.formats.record import text_problem
from reviewhub.models import Record, Revision
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.lifecycle import open_disputes
from reviewhub.queries.refusals import Refusal
from reviewhub.queries.standing import Standing, head_revisions_of, with_standing
from reviewhub.web.drafts import DraftForm, EditForm
from reviewhub.web.forms import Form, Text, render_form
from reviewhub.web.pages import as_id, page, paged


class CorrectionForm(DraftForm):
    revision = forms.CharField(widget=forms.HiddenInput)


class DisputeForm(Form):
    reason = Text(label="What is wrong with it?")


class DismissalForm(Form):
    reason = Text(label="Why does the record hold?")
    dispute = forms.CharField(widget=forms.HiddenInput)


def _open(user: User, record_id: str, right: Right) -> tuple[Revision, dict[str, Any]]:
    rows = Record.objects.select_related("scope", "head__proposal__source_revision")
    record, _ = find(user, rows, record_id, right)
    if record.head is None or record.erased_at:
        raise Refusal("This record has no approved revision.")
    return record.head, {"record": record, "scope": record.scope, "revision": record.head}


@page("POST")
def renew(request: HttpRequest, user: User, record_id: str) -> HttpResponse:
    return redirect(f"/review/{records.renew_now(user, record_id=record_id).id}/")


@page("GET", "POST")
def correct(request: HttpRequest, user: User, record_id: str) -> HttpResponse:
    head, context = _open(user, record_id, Right.PROPOSE)
    initial = {**EditForm.initial_for(head.proposal), "revision": head.id}
    form = CorrectionForm.of(request, initial=initial)
    if form.is_valid():
        with form.catching():
            proposal = records.propose_correction(
                user,
                record_id=record_id,
                revision_id=form.cleaned_data["revision"],
                draft=form.draft(),
            )
            return redirect(f"/review/{proposal.id}/")
    return render_form(request, "records/correct.html", form, **context)


@page("GET", "POST")
def dispute(request: HttpRequest, user: User, record_id: str) -> HttpResponse:
    _, context = _open(user, record_id, Right.PROPOSE)
    form = DisputeForm.of(request)
    if form.is_valid():
        with form.catching():
            records.dispute(user, record_id=record_id, reason=form.cleaned_data["reason"])
            return redirect("record", record_id)
    return render_form(request, "records/dispute.html", form, **context)


@page("GET", "POST")
def dismiss(request: HttpRequest, user: User, record_id: str) -> HttpResponse:
    _, context = _open(user, record_id, Right.OPERATE)
    form = DismissalForm.of(request)
    if form.is_valid():
        typed = form.cleaned_data
        with form.catching():
            records.dismiss_dispute(
                user, record_id=record_id, dispute_id=typed["dispute"], reason=typed["reason"]
            )
            messages.success(request, "Dispute dismissed.")
            return redirect("record", record_id)
    disputes = open_disputes(context["record"])
    return render_form(request, "records/dismiss.html", form, disputes=disputes, **context)


@page("GET", "POST")
def supersede(request: HttpRequest, user: User, record_id: str) -> HttpResponse:
    head, context = _open(user, record_id, Right.REVIEW)
    if request.method == "POST":
        records.supersede(user, record_id=record_id, by_record_id=as_id(request.POST.get("by")))
        return redirect("record", record_id)
    others = with_standing(head_revisions_of(head.scope_id), timezone.now())
    others = others.filter(standing=Standing.CURRENT).exclude(id=head.id)
    words = request.GET.get("q", "")[:200]
    if words and not text_problem(words):
        others = others.filter(proposal__claim__icontains=words)
    rows = others.values("id", "record_id", "proposal__claim")
    context |= {"page": paged(request, rows, newest_first=True), "q": words}
    return render(request, "records/supersede.html", context)


urlpatterns = [
    path("records/<id:record_id>/renew/", renew, name="renew_record"),
    path("records/<id:record_id>/correct/", correct, name="correct_record"),
    path("records/<id:record_id>/dispute/", dispute, name="dispute_record"),
    path("records/<id:record_id>/dismiss/", dismiss, name="dismiss_dispute"),
    path("records/<id:record_id>/supersede/", supersede, name="supersede_record"),
]
