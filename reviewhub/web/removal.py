"""Withdrawal, legal holds and erasure: what each reaches, and how far it has come."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from reviewhub.actions import retention, withdrawals
from reviewhub.actions.erasures import erase
from reviewhub.formats.dsse import open_envelope
from reviewhub.formats.erasure import ErasureStatement
from reviewhub.models import Hold, Operation, Proposal, Record, Scope, Source
from reviewhub.models.erasures import Erasure, LegalHold
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.installation import keys
from reviewhub.queries.needs import Tally
from reviewhub.queries.refusals import NotVisible, Refusal
from reviewhub.queries.removal import Target, erasure_of
from reviewhub.web.authentication import require_recent_proof
from reviewhub.web.forms import Form, Text, render_form
from reviewhub.web.pages import as_id, back, page, paged
from reviewhub.web.scopes import open_scope

SHOWN = 20
MOST_COUNTED = 2_000
MAX_TICKED = 1_000
MODELS: dict[str, Any] = {"records": Record, "sources": Source, "scopes": Scope, "review": Proposal}


class WithdrawForm(Form):
    reason = Text(rows=2, label="Reason (optional)", required=False)


class EraseForm(Form):
    confirmation = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))


class RetentionForm(Form):
    days = forms.IntegerField(label="Erase withdrawn text after this many days")


def _right(request: HttpRequest) -> Right:
    return Right.OWN if request.method == "POST" else Right.READ


def _some(rows: QuerySet[Any]) -> dict[str, Any]:
    total = Tally.of(rows, MOST_COUNTED)
    more = Tally(total.value - SHOWN, MOST_COUNTED - SHOWN)
    return {"rows": rows[:SHOWN], "total": total, "more": more}


def _preview(user: User, target: Target, area: str, row: Any) -> dict[str, Any]:
    _, context = open_scope(user, target.scope_id, Right.READ, "removal")
    recipients = (
        target.recipients().select_related("consumer", "delivery").defer("message", "answer")
    )
    return context | {
        "target": target,
        "row": row,
        "base": f"/{area}/{row.id}/",
        "records": _some(target.records().select_related("head__proposal").order_by("id")),
        "recipients": _some(recipients.order_by("-id")),
        "legal_holds": target.legal_holds().select_related("placed_by")[:SHOWN],
    }


def _erasure_page(user: User, target_id: str) -> HttpResponse | None:
    erasure = erasure_of(target_id)
    if erasure is None:
        return None
    find(user, Erasure.objects.all(), erasure.id, Right.READ)
    return redirect("erasure", erasure.id)


def _ticked(request: HttpRequest, scope: Scope) -> Target:
    ids = sorted({as_id(each) for each in request.GET.getlist("records")})
    if len(ids) > MAX_TICKED:
        raise Refusal(f"Tick at most {MAX_TICKED:,} records, or withdraw their source.")
    if scope.records.filter(id__in=ids).count() != len(ids):
        raise NotVisible
    return Target(Erasure.Kind.RECORD, "", scope.id, ids)


@page("GET", "POST")
def withdraw(request: HttpRequest, user: User, area: str, row_id: str) -> HttpResponse:
    row, _ = find(user, MODELS[area].objects.all(), row_id, _right(request))
    if row.erased_at:
        return redirect(f"erase_{area}", row_id)
    several = isinstance(row, Scope) and "records" in request.GET
    target = _ticked(request, row) if several else Target.of(row)
    form = WithdrawForm.of(request)
    if "interrupt" in request.POST:
        withdrawals.interrupt_sessions(user, target)
        return redirect(request.get_full_path())
    if form.is_valid():
        reason = form.cleaned_data["reason"]
        with form.catching():
            if target.items:
                withdrawals.withdraw_records(
                    user, scope_id=target.scope_id, record_ids=target.items, reason=reason
                )
            elif isinstance(row, Source):
                withdrawals.withdraw_source(user, source_id=row_id, reason=reason)
            else:
                withdrawals.withdraw_scope(user, scope_id=row_id, reason=reason)
            return redirect(request.get_full_path())
    context = _preview(user, target, area, row)
    withdrawn_at = row.withdrawn_at
    if several and not target.records().filter(withdrawn_at=None).exists():
        withdrawn_at = target.records().values_list("withdrawn_at", flat=True).first()
    if withdrawn_at:
        work = target.unfinished_work()
        context |= {
            "erase_at": withdrawn_at + context["scope"].retention,
            "settling": target.is_settling(),
            "running": target.running().count(),
            "working": work.filter(state=Operation.State.PENDING).first(),
            "holds": Hold.objects.filter(operation__in=work, cleared_at=None)[:SHOWN],
        }
    else:
        still_open = target.proposals().filter(decided_at=None)
        context["open_proposals"] = Tally.of(still_open, MOST_COUNTED)
    return render_form(
        request,
        "removal/withdraw.html",
        form,
        several=several,
        withdrawn_at=withdrawn_at,
        **context,
    )


@page("GET", "POST")
def confirm_erasure(request: HttpRequest, user: User, area: str, row_id: str) -> HttpResponse:
    if begun := _erasure_page(user, row_id):
        return begun
    row, _ = find(user, MODELS[area].objects.all(), row_id, _right(request))
    target = Target.of(row)
    form = EraseForm.of(request)
    form.fields["confirmation"].label = f"Type “{target.confirmation}” to confirm"
    if form.is_valid():
        require_recent_proof(request, "the erasure will begin")
        with form.catching():
            erasure = erase(user, row, confirmation=form.cleaned_data["confirmation"])
            return redirect("erasure", erasure.id)
    shared, proposals = target.shared_sources(), target.erased_proposals()
    return render_form(
        request,
        "removal/erase.html",
        form,
        proposals=Tally.of(proposals, MOST_COUNTED),
        revisions=Tally.of(proposals.filter(revision__isnull=False), MOST_COUNTED),
        shared=_some(shared.order_by("id")),
        sources=_some(target.sources().exclude(id__in=shared).order_by("id")),
        **_preview(user, target, area, row),
    )


@page("GET")
def progress(request: HttpRequest, user: User, erasure_id: str) -> HttpResponse:
    erasure, _ = find(user, Erasure.objects.all(), erasure_id, Right.READ)
    scope, context = open_scope(user, erasure.scope_id, Right.READ, "removal")
    context |= {"erasure": erasure, "counts": sorted(erasure.counts.items())}
    if erasure.finished_at:
        payload = open_envelope(erasure.envelope, keys().public_keys)
        context["receipt"] = ErasureStatement.decode(payload)
    else:
        operation = scope.operations.filter(
            state__in=[Operation.State.PENDING, Operation.State.HELD],
            kind=Operation.Kind.ERASE,
            plan__erasure=erasure_id,
        ).first()
        order = list(Erasure.Step)
        whole = erasure.kind == Erasure.Kind.SCOPE
        steps = [step for step in order if whole or step != Erasure.Step.SCOPE]
        context |= {
            "operation": operation,
            "holds": operation.holds.filter(cleared_at=None) if operation else [],
            "steps": steps,
            "done": sum(step in steps for step in order[: order.index(Erasure.Step(erasure.step))]),
        }
    return render(request, "removal/erasure.html", context)


@page("GET")
def receipt(request: HttpRequest, user: User, erasure_id: str) -> HttpResponse:
    erasure, _ = find(user, Erasure.objects.exclude(finished_at=None), erasure_id, Right.RECEIPT)
    disposition = f'attachment; filename="{erasure.id}.dsse.json"'
    return HttpResponse(
        erasure.envelope, "application/json", headers={"Content-Disposition": disposition}
    )


@page("GET", "POST")
def overview(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    scope, context = open_scope(user, scope_id, _right(request), "removal")
    form = RetentionForm.of(request, initial={"days": scope.retention.days})
    if form.is_valid():
        if form.cleaned_data["days"] < scope.retention.days:
            require_recent_proof(request, "withdrawn text will be erased sooner")
        with form.catching():
            retention.set_retention(user, scope_id=scope_id, days=form.cleaned_data["days"])
            messages.success(request, "Retention saved.")
            return redirect("removal", scope_id)
    waiting = {"withdrawn_at__isnull": False, "erased_at": None}
    records = scope.records.filter(**waiting).select_related("head__proposal")
    return render_form(
        request,
        "removal/overview.html",
        form,
        page=paged(request, scope.erasures.defer("envelope", "cited"), newest_first=True),
        records=_some(records.order_by("withdrawn_at")),
        sources=_some(scope.sources.filter(**waiting).order_by("withdrawn_at")),
        legal_holds=scope.legal_holds.select_related("placed_by").order_by("id"),
        base=f"/scopes/{scope_id}/",
        **context,
    )


@page("POST")
def place_hold(request: HttpRequest, user: User, area: str, row_id: str) -> HttpResponse:
    row, _ = find(user, MODELS[area].objects.all(), row_id, Right.OWN)
    retention.place_legal_hold(user, row, reason=request.POST.get("reason", ""))
    messages.success(request, "Legal hold placed.")
    return back(request, f"/scopes/{Target.of(row).scope_id}/removal/")


@page("POST")
def release_hold(request: HttpRequest, user: User, hold_id: str) -> HttpResponse:
    held, _ = find(user, LegalHold.objects.all(), hold_id, Right.OWN)
    require_recent_proof(request, "the legal hold will be released, which lets erasure go ahead")
    retention.release_legal_hold(user, hold_id=hold_id)
    messages.success(request, "Legal hold released.")
    return back(request, f"/scopes/{held.scope_id}/removal/")


urlpatterns = [
    path("scopes/<id:scope_id>/removal/", overview, name="removal"),
    path("erasures/<id:erasure_id>/", progress, name="erasure"),
    path("erasures/<id:erasure_id>/receipt/", receipt, name="erasure_receipt"),
    path("legal-holds/<id:hold_id>/release/", release_hold, name="release_legal_hold"),
    *(
        path(f"{area}/<id:row_id>/{verb}/", view, {"area": area}, name=f"{name}_{area}")
        for verb, name, view in [
            ("withdraw", "withdraw", withdraw),
            ("erase", "erase", confirm_erasure),
            ("legal-hold", "legal_hold", place_hold),
        ]
        for area in MODELS
        if area != "review" or view is confirm_erasure
    ),
]
