"""The page of a claim that needs evidence."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from reviewhub.actions.decisions import reject
from reviewhub.actions.evidence import own_date
from reviewhub.actions.evidencing import give_evidence, state_as_owner
from reviewhub.models import Proposal, SourceRevision
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.candidates import decided_sentence
from reviewhub.queries.leads import MAX_SOURCES, leads_for, quotable
from reviewhub.queries.people import names_of
from reviewhub.queries.refusals import Stale
from reviewhub.web.drafts import EditForm
from reviewhub.web.forms import Form, Text
from reviewhub.web.pages import as_id, page
from reviewhub.web.parts import number_in, part_of


class StatementForm(Form):
    statement = Text(label="Your statement", help_text="Put it in your own words if you wish.")
    version = forms.IntegerField(widget=forms.HiddenInput)


class RejectionForm(Form):
    reason = Text(rows=2)
    version = forms.IntegerField(widget=forms.HiddenInput)


class SourceFilter(Form):
    title = forms.CharField(required=False, max_length=200)


@page("GET", "POST")
def evidence(request: HttpRequest, user: User, proposal_id: str) -> HttpResponse:
    right = Right.PROPOSE if request.method == "POST" else Right.READ
    rows = Proposal.objects.select_related("scope__workspace", "decided_by")
    proposal, can = find(user, rows, proposal_id, right)
    if proposal.source_revision_id:
        if request.method == "POST":
            messages.warning(request, "This claim already has its evidence.")
        return redirect("review", proposal.id)
    sources = quotable(proposal.scope_id)
    chosen = sources.filter(source=as_id(request.GET.get("source"))).first()

    sent = next((name for name in ("statement", "reason") if name in request.POST), "quote")
    form: Form = _FORMS[sent].of(request, auto_id=f"{sent}_%s")
    if form.is_valid():
        with form.catching():
            return _decide(request, user, proposal, chosen, form)

    asked = SourceFilter(request.GET)
    title = asked.cleaned_data["title"] if asked.is_valid() else ""
    listed = list(sources.filter(source__title__icontains=title)[: MAX_SOURCES + 1])
    leads = leads_for(proposal, [chosen] if chosen else listed) if proposal.is_open else []
    at, to = number_in(request, "at"), number_in(request, "to")
    if leads and not to:
        chosen, at, to = leads[0].revision, leads[0].start, leads[0].end
    shown = part_of(request, chosen, at, to) if chosen else {}
    initial = {
        "version": proposal.version,
        "claim": proposal.claim,
        "statement": proposal.claim,
        "kind": proposal.kind,
        "valid_from": own_date(proposal),
        "quote": shown.get("found", ""),
        "near": at,
    }
    blank = {
        name: kind(initial=initial, label_suffix="", auto_id=f"{name}_%s")
        for name, kind in _FORMS.items()
    }
    context = {
        "proposal": proposal,
        "scope": proposal.scope,
        "can": can,
        "may_give": can["operate"] or (can["propose"] and proposal.proposed_by == user.id),
        "proposer": names_of([proposal.proposed_by]).get(proposal.proposed_by, ""),
        "decided": "" if proposal.is_open else decided_sentence(proposal),
        "forms": blank | ({sent: form} if form.is_bound else {}),
        "sources": listed[:MAX_SOURCES],
        "has_more": len(listed) > MAX_SOURCES,
        "title": title,
        "chosen": chosen,
        "leads": leads,
        **shown,
    }
    return render(request, "sources/evidence.html", context, status=form.status)


_FORMS: dict[str, type[Form]] = {
    "quote": EditForm,
    "statement": StatementForm,
    "reason": RejectionForm,
}


def _decide(
    request: HttpRequest, user: User, proposal: Proposal, chosen: SourceRevision | None, form: Form
) -> HttpResponse:
    typed = form.cleaned_data
    which = {"proposal_id": proposal.id, "version": typed["version"]}
    if isinstance(form, RejectionForm):
        reject(user, reason=typed["reason"], **which)
        messages.success(request, "Rejected.")
        waiting = proposal.scope.proposals.filter(state=Proposal.State.NEEDS_EVIDENCE)
        following = waiting.filter(id__gt=proposal.id).order_by("id").first()
        return redirect("evidence", (following or proposal).id)
    if isinstance(form, EditForm):
        if chosen is None:
            raise Stale("That source can no longer be quoted. Choose another.")
        give_evidence(user, source_id=chosen.source_id, draft=form.draft(), **which)
    else:
        state_as_owner(user, statement=typed["statement"], **which)
    messages.success(request, "The claim has its evidence, and can now be reviewed.")
    return redirect("review", proposal.id)
