"""One owner's memory on one plain page, for someone who uses nothing else here."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.db.models import F, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.utils import timezone

from reviewhub.actions.acceptance import acknowledge
from reviewhub.actions.approvals import approve
from reviewhub.actions.decisions import decline, reject
from reviewhub.actions.erasures import erase
from reviewhub.actions.notices import ask_for_link
from reviewhub.actions.permissions import consent, take_back_consent
from reviewhub.actions.proposals import Repeated
from reviewhub.actions.statements import state_and_sign
from reviewhub.actions.withdrawals import withdraw_records
from reviewhub.models import Proposal, Record, Scope
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.customer import describe, overview_of, remembered
from reviewhub.queries.refusals import Refusal, Stale
from reviewhub.queries.removal import Target
from reviewhub.web.authentication import require_recent_proof
from reviewhub.web.forms import Form, Text, render_form
from reviewhub.web.pages import as_id, page, paged

DECLINED = "Declined by the owner."
ERASABLE: dict[str, Any] = {"rec": Record, "prp": Proposal, "scp": Scope}


class StatementForm(Form):
    text = Text(rows=2, label="In your own words")


class CorrectionForm(StatementForm):
    revision = forms.CharField(widget=forms.HiddenInput)


class ErasureForm(Form):
    sure = forms.BooleanField(label="I understand that this cannot be undone")


class AddressForm(Form):
    email = forms.EmailField(label="Your email", max_length=254)


def _state(request: HttpRequest, user: User, scope_id: str, form: Form) -> HttpResponse | None:
    """None if the form has something to say."""
    if form.is_valid():
        text, replaces_id = form.cleaned_data["text"], form.cleaned_data.get("revision", "")
        with form.catching():
            try:
                made = state_and_sign(user, scope_id=scope_id, text=text, replaces_id=replaces_id)
            except Repeated as repeated:
                problem = (
                    "That is already on your page."
                    if repeated.earlier
                    else "You erased those exact words before. Please put it another way."
                )
                raise Refusal(problem, field="text") from None
            if made.is_open:
                messages.info(request, "Saved, but not in use yet. See below for what it needs.")
            else:
                messages.success(request, "Remembered.")
            return redirect("memory_page", scope_id)
    return None


@page("GET", "POST")
def memory(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    scope, can = find(user, Scope.objects.all(), scope_id, Right.CONSENT)
    form = StatementForm.of(request)
    if done := _state(request, user, scope_id, form):
        return done
    now = timezone.now()
    listed = paged(request, remembered(scope_id, now), newest_first=True)
    context = {"scope": scope, "can": can, "page": listed, "records": describe(listed.rows)}
    return render_form(
        request, "customer/page.html", form, **context, **overview_of(user, scope, now)
    )


@page("POST")
def agree(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    if "stop" in request.POST:
        take_back_consent(user, scope_id=scope_id)
        messages.success(request, "Assistants receive nothing from now on.")
    else:
        consent(user, scope_id=scope_id, consumer_ids=request.POST.getlist("consumer"))
        messages.success(request, "Thank you. You can take this back at any time.")
    return redirect("memory_page", scope_id)


@page("POST")
def answer(request: HttpRequest, user: User, proposal_id: str) -> HttpResponse:
    proposal, _ = find(user, Proposal.objects.all(), proposal_id, Right.CONSENT)
    scope_id, sent = proposal.scope_id, request.POST
    yes = sent.get("decision") == "approve"
    try:
        if sent.get("version") != str(proposal.version):
            raise Stale("It was edited.")
        if proposal.signed_at and yes:
            acknowledge(user, proposal_id=proposal_id)
        elif proposal.signed_at:
            decline(user, proposal_id=proposal_id, reason=DECLINED)
        elif not yes:
            reject(user, proposal_id=proposal_id, version=proposal.version, reason=DECLINED)
        elif proposal.state == Proposal.State.NEEDS_EVIDENCE:
            state_and_sign(user, scope_id=scope_id, text=proposal.claim)
        else:
            approve(
                user,
                scope_id=scope_id,
                tokens=[sent.get("candidate", "")],
                confirmed_pointers=[proposal_id] if "checked" in sent else [],
                both_hold=[(proposal_id, as_id(each)) for each in sent.getlist("both")],
                passkey=sent.get("passkey", ""),
            )
    except Stale:
        messages.warning(request, "This changed while the page was open. Please look at it again.")
    else:
        messages.success(request, "Your answer is saved.")
    return redirect("memory_page", scope_id)


@page("GET", "POST")
def correct(request: HttpRequest, user: User, record_id: str) -> HttpResponse:
    record, _ = find(user, Record.objects.filter(erased_at=None), record_id, Right.CONSENT)
    if record.head is None:
        raise Refusal("This is not remembered yet, so there is nothing to correct.")
    claim = record.head.proposal.claim
    form = CorrectionForm.of(request, initial={"text": claim, "revision": record.head_id})
    return _state(request, user, record.scope_id, form) or render_form(
        request, "customer/correct.html", form, claim=claim, scope_id=record.scope_id
    )


@page("POST")
def withdraw(request: HttpRequest, user: User, record_id: str) -> HttpResponse:
    record, _ = find(user, Record.objects.all(), record_id, Right.CONSENT)
    withdraw_records(user, scope_id=record.scope_id, record_ids=[record_id])
    messages.success(request, "Assistants no longer receive it.")
    return redirect("memory_page", record.scope_id)


@page("GET", "POST")
def forget(request: HttpRequest, user: User, row_id: str) -> HttpResponse:
    row, _ = find(user, ERASABLE.get(row_id[:3], Scope).objects.all(), row_id, Right.CONSENT)
    target = Target.of(row)
    if isinstance(row, Scope) and not row.personal:
        return redirect("erase_scopes", row_id)
    form = ErasureForm.of(request)
    if form.is_valid():
        with form.catching():
            if target.legal_holds().exists():
                raise Stale(
                    "This must be kept for legal reasons, so it cannot be erased now. "
                    "You can still stop its use."
                )
            require_recent_proof(request, "it will be erased")
            erase(user, row, confirmation=target.confirmation)
            messages.success(request, "It is being erased. Your receipt will be on this page.")
            return redirect("memory_page", target.scope_id)
    shown = target.proposals().filter(Q(id=row_id) | Q(revision__record__head__proposal=F("id")))
    claim = shown.values_list("claim", flat=True).first() if target.items else ""
    return render_form(request, "customer/erase.html", form, target=target, claim=claim)


@login_not_required
@page("GET", "POST")
def sign_in(request: HttpRequest, user: User | None) -> HttpResponse:
    form = AddressForm.of(request)
    if settings.MAIL_ENABLED and form.is_valid():
        ask_for_link(**form.cleaned_data)
        messages.info(request, "If that address has a page here, a link is on its way to it.")
        return redirect("memory_sign_in")
    return render_form(request, "customer/sign_in.html", form, enabled=settings.MAIL_ENABLED)


urlpatterns = [
    path("memory/sign-in/", sign_in, name="memory_sign_in"),
    path("memory/<id:scope_id>/", memory, name="memory_page"),
    path("memory/<id:scope_id>/consent/", agree, name="memory_consent"),
    path("memory/<id:proposal_id>/answer/", answer, name="memory_answer"),
    path("memory/<id:record_id>/correct/", correct, name="memory_correct"),
    path("memory/<id:record_id>/stop/", withdraw, name="memory_stop"),
    path("memory/<id:row_id>/erase/", forget, name="memory_erase"),
]
