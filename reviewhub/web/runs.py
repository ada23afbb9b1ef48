"""Asking agents A and B a question, and checking their answers."""

import json
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils import timezone

from reviewhub.actions.runs import ask_again, cancel_run, check_answers, start_run
from reviewhub.models import Delivery, Hold, Kind, Revision, Scope, Send
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.candidates import excerpts_of
from reviewhub.queries.deliveries import Run, RunStatus, model_of, run_of, runs, spent_this_month
from reviewhub.queries.sources import run_agents_of
from reviewhub.web.forms import Form, Ids, Text, render_form
from reviewhub.web.pages import as_id, page, paged
from reviewhub.web.scopes import open_scope

MARGIN_CHARS = 200
VERDICTS = {"supported": True, "unsupported": False}


class RunForm(Form):
    question = Text(rows=2, help_text="A narrow question that the source can answer.")
    question_b = Text(rows=2, label="Another wording for agent B (optional)", required=False)
    kind = forms.ChoiceField(
        label="Send", required=False, choices=[("", "Records of every kind"), *Kind.choices]
    )
    records = Ids(required=False)


class CheckForm(Form):
    tested = Ids(required=False)


def run_terms(scope: Scope) -> dict[str, Any]:
    """What a person should know before they spend money."""
    return {
        "models": sorted({model_of(each) for each in run_agents_of(scope.id) if each.pinned}),
        "spent": spent_this_month(scope.id, timezone.now()),
    }


@page("GET")
def run_list(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    _, context = open_scope(user, scope_id, Right.READ, "runs")
    kind = next((each for each in Delivery.Kind if each == request.GET.get("kind")), None)
    rows = runs().filter(scope_id=scope_id)
    listed = paged(request, rows.filter(kind=kind) if kind else rows, newest_first=True)
    context |= {
        "kinds": list(Delivery.Kind),
        "kind": kind,
        "page": listed,
        "runs": [run_of(each) for each in listed.rows],
    }
    return render(request, "runs/list.html", context)


@page("GET", "POST")
def new_run(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    scope, context = open_scope(user, scope_id, Right.REVIEW, "runs")
    source_id = as_id(request.GET.get("source"))
    form = RunForm.of(request)
    if form.is_valid():
        typed = form.cleaned_data
        with form.catching():
            delivery = start_run(
                user,
                scope_id=scope_id,
                question=typed["question"],
                question_b=typed["question_b"],
                record_ids=typed["records"],
                source_id=source_id,
                kind=typed["kind"],
            )
            return redirect("run", delivery.id)
    source = scope.sources.filter(id=source_id).first()
    return render_form(
        request, "runs/new.html", form, terms=run_terms(scope), source=source, **context
    )


@page("GET", "POST")
def run(request: HttpRequest, user: User, delivery_id: str) -> HttpResponse:
    right = Right.REVIEW if request.method == "POST" else Right.READ
    delivery, can = find(user, runs().select_related("scope__workspace"), delivery_id, right)
    if delivery.kind != Delivery.Kind.RUN:
        return redirect("delivery", delivery_id)
    shown = run_of(delivery)
    items = list(
        delivery.items.select_related(
            "revision__proposal", "revision__source_revision__source"
        ).order_by("id")
    )
    marks = {send.id: request.POST.get(send.id, _mark_of(send)) for send in shown.sends}
    form = CheckForm.of(request)
    if form.is_valid():
        tested = form.cleaned_data["tested"]
        verdicts = {key: VERDICTS[mark] for key, mark in marks.items() if mark in VERDICTS}
        with form.catching():
            check_answers(user, delivery_id=delivery_id, revision_ids=tested, verdicts=verdicts)
            messages.success(request, "Answers checked.")
            first = next(item.revision for item in items if item.revision_id in tested)
            return (
                redirect("record", first.record_id)
                if len(tested) == 1
                else redirect("run", delivery_id)
            )
    sent = [item.revision for item in items if not item.left_out]
    return render_form(
        request,
        "runs/run.html",
        form,
        run=shown,
        scope=delivery.scope,
        can=can,
        answers=[(send, marks[send.id], shown_events(send.tool_events)) for send in shown.sends],
        checkable=can["review"]
        and not shown.busy
        and shown.status != RunStatus.ERASED
        and any(send.is_answered for send in shown.sends),
        cancellable=shown.status in ("held", "running")
        and not all(s.marked_at for s in shown.sends),
        notes=[each.note for each in delivery.operations.all() if each.note],
        holds=Hold.objects.filter(operation__delivery=delivery, cleared_at=None),
        left_out=[item.revision for item in items if item.left_out],
        **_evidence(shown, sent, request.POST.getlist("tested") if form.is_bound else None),
    )


def _mark_of(send: Send) -> str:
    checks = sorted(send.checks.all(), key=lambda check: check.checked_at)
    return ("supported" if checks[-1].supported else "unsupported") if checks else ""


def shown_events(events: list[Any]) -> list[str]:
    return [json.dumps(event, indent=2, ensure_ascii=False) for event in events]


def _evidence(shown: Run, sent: list[Revision], ticked: list[str] | None) -> dict[str, Any]:
    """Records that the answers seem to use come first, ticked. That is only a hint."""
    answers = [send.answer for send in shown.sends]
    checked = {check.revision_id for send in shown.sends for check in send.checks.all()}
    used = {
        revision.id
        for revision in sent
        if all(revision.proposal.claim in text or revision.record_id in text for text in answers)
    }
    chosen = (
        set(ticked)
        if ticked is not None
        else checked or (used if len(sent) > 1 else {each.id for each in sent})
    )
    excerpts = excerpts_of([revision.proposal for revision in sent], MARGIN_CHARS)
    rows = [
        {
            "revision": revision,
            "excerpt": excerpts.get(revision.proposal_id),
            "used": revision.id in used,
            "ticked": revision.id in chosen,
            "checked": revision.id in checked,
        }
        for revision in sent
    ]
    first = chosen | used | checked
    return {
        "likely": [row for row, each in zip(rows, sent, strict=True) if each.id in first],
        "others": [row for row, each in zip(rows, sent, strict=True) if each.id not in first],
    }


@page("GET")
def message(request: HttpRequest, user: User, send_id: str) -> HttpResponse:
    send, _ = find(user, Send.objects.filter(erased_at=None), send_id, Right.READ)
    return HttpResponse(send.message, content_type="text/plain; charset=utf-8")


@page("POST")
def again(request: HttpRequest, user: User, delivery_id: str) -> HttpResponse:
    record_id = as_id(request.POST.get("record"))
    return redirect("run", ask_again(user, delivery_id=delivery_id, record_id=record_id).id)


@page("POST")
def cancel(request: HttpRequest, user: User, delivery_id: str) -> HttpResponse:
    cancel_run(user, delivery_id=delivery_id)
    return redirect("run", delivery_id)


urlpatterns = [
    path("scopes/<id:scope_id>/runs/", run_list, name="runs"),
    path("scopes/<id:scope_id>/runs/new/", new_run, name="new_run"),
    path("runs/<id:delivery_id>/", run, name="run"),
    path("runs/<id:delivery_id>/cancel/", cancel, name="cancel_run"),
    path("runs/<id:delivery_id>/again/", again, name="ask_again"),
    path("runs/messages/<id:send_id>/", message, name="message"),
]
