"""One proposal beside its source, and the decision on it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.urls import path, reverse
from django.utils import timezone

from reviewhub.actions.acceptance import accept, acknowledge
from reviewhub.actions.approvals import approve
from reviewhub.actions.decisions import decline, reject, request_changes
from reviewhub.actions.proposals import edit_proposal, editable_proposal, quotable_revision
from reviewhub.models import Consumer, Proposal, Revision
from reviewhub.queries.access import Right, only
from reviewhub.queries.actors import SYSTEM, User
from reviewhub.queries.candidates import (
    Candidate,
    Seen,
    awaits_owner,
    build_candidates,
    reviewable_by_id,
)
from reviewhub.queries.changes import update_of
from reviewhub.queries.compiled import compiled
from reviewhub.queries.installation import keys
from reviewhub.queries.lifecycle import open_disputes
from reviewhub.queries.people import names_of
from reviewhub.queries.queue import waiting_for, waiting_for_owner
from reviewhub.queries.queue_filters import reviewers_of
from reviewhub.queries.refusals import Stale
from reviewhub.queries.signatures import signatures_of
from reviewhub.queries.sources import Slices, consumers_of
from reviewhub.web import documents, triage
from reviewhub.web.changes import changes_url
from reviewhub.web.drafts import EditForm
from reviewhub.web.forms import Form, Text, render_form
from reviewhub.web.pages import page
from reviewhub.web.queue import filter_of
from reviewhub.web.turns import LOOKAHEAD, first_free, next_turn, take_turn

MARGIN_CHARS = 1_500
EDIT_MARGIN_CHARS = 20_000


class DecisionForm(Form):
    decision = forms.ChoiceField(
        choices=[(each, each) for each in ("approve", "changes", "reject")]
    )
    candidate = forms.CharField(max_length=1_000)
    pointer_checked = forms.BooleanField(required=False)
    reason = Text(required=False)


@page("GET", "POST")
def review(request: HttpRequest, user: User, proposal_id: str) -> HttpResponse:
    # The page draws its own fields.
    form = (DecisionForm if request.method == "POST" else Form).of(request)
    if form.is_bound:
        decided, _ = only(user, _bare(proposal_id), Right.REVIEW)
        if form.is_valid() and decided.source_revision_id:
            with form.catching():
                return _decide(request, user, decided, form.cleaned_data)
    found = reviewable_by_id([proposal_id], "scope__workspace", "origin")
    proposal, can = only(user, found, Right.READ)
    if proposal.source_revision is None:
        return redirect(f"/review/{proposal_id}/evidence/")
    holder = take_turn(user, proposal_id) if can["review"] and proposal.is_open else user.id
    reviewers = reviewers_of(proposal.scope_id) if can["operate"] and proposal.is_open else {}
    opened = [(proposal, timezone.now())]
    [candidate] = build_candidates(user, proposal.scope, opened, margin=MARGIN_CHARS)
    live = proposal.replaces
    return render_form(
        request,
        "review/proposal.html",
        form,
        proposal=proposal,
        scope=proposal.scope,
        source=proposal.cited.source,
        can=can,
        candidate=candidate,
        proposer=names_of([proposal.proposed_by]).get(proposal.proposed_by),
        expires_at=candidate.frozen.expires_at
        if candidate.frozen
        else candidate.seen.opened_at + proposal.scope.freshness(proposal.kind),
        also_to=_other_consumers(candidate),
        query=filter_of(request).query,
        colleague=reviewers.get(holder) if holder != user.id else None,
        assignees={"": "Any reviewer"} | reviewers if len(reviewers) > 1 else None,
        update=update_of(proposal, live) if live else None,
        disputes=open_disputes(live.record) if live and proposal.is_open else [],
        awaits_owner=proposal.is_open and awaits_owner(proposal),
        signed_enough=_signed_enough(candidate),
        changes_url=changes_url(proposal.cited),
    )


@compiled
def _bare(proposal_id: str) -> QuerySet[Proposal]:
    return Proposal.objects.filter(id=proposal_id)


def _other_consumers(candidate: Candidate) -> list[Consumer]:
    """Whom the permission names besides agents A and B."""
    named = candidate.permission.consumers if candidate.permission else []
    if len(named) <= len(Consumer.RUN_SLOTS):
        return []
    consumers = consumers_of(candidate.proposal.scope_id)
    return [each for each in consumers if each.id in named and each.slot not in Consumer.RUN_SLOTS]


def _signed_enough(candidate: Candidate) -> bool:
    proposal, frozen = candidate.proposal, candidate.frozen
    if not frozen or not proposal.is_open:
        return False
    if proposal.signed_at and proposal.cited.is_staged:
        return False
    return not signatures_of(frozen, frozen.approvals.all(), proposal.scope, keys()).missing


def _what_next(revision: Revision) -> str:
    proposal = revision.proposal
    if revision.accepted_at:
        return ""
    if not Proposal.objects.filter(id=proposal.id, signed_at__isnull=False).exists():
        return " It waits for a second signature."
    if awaits_owner(proposal):
        return " It waits for an owner's acknowledgement."
    return " It takes effect when its staged revision is pushed."


def _decide(
    request: HttpRequest, user: User, proposal: Proposal, typed: dict[str, Any]
) -> HttpResponse:
    seen = Seen.from_token(typed["candidate"], user)
    if seen.proposal_id != proposal.id:
        raise Stale("This form belongs to another proposal.")
    chosen = filter_of(request)
    at_the_end = f"/review/{chosen.query}"
    if typed["decision"] == "approve":
        confirmed = [proposal.id] if typed["pointer_checked"] else []
        [revision] = approve(
            user,
            scope_id=proposal.scope_id,
            tokens=[typed["candidate"]],
            confirmed_pointers=confirmed,
            passkey=request.POST.get("passkey", ""),
        )
        messages.success(request, f"Signed.{_what_next(revision)}")
        at_the_end = reverse("record", args=[proposal.record_key])
    else:
        rejecting = typed["decision"] == "reject"
        decide = reject if rejecting else request_changes
        decide(user, proposal_id=proposal.id, version=seen.proposal_version, reason=typed["reason"])
        messages.success(request, "Rejected." if rejecting else "Changes requested.")
    if proposal.proposed_by == SYSTEM.id and proposal.cited.number != 1 and not chosen.query:
        return _go_on_with_changes(user, proposal)
    following = next_turn(user, chosen, after=proposal.id)
    return HttpResponseRedirect(f"/review/{following}/{chosen.query}" if following else at_the_end)


def _go_on_with_changes(user: User, decided: Proposal) -> HttpResponse:
    """The same revision's next real review, and after the last, its batch."""
    reviews = waiting_for(user).filter(
        source_revision=decided.source_revision_id,
        purpose__in=[Proposal.Purpose.UPDATE, Proposal.Purpose.NEW],
    )
    ahead = reviews.exclude(id=decided.id).order_by("id").values_list("id", flat=True)
    if following := first_free(user, ahead[:LOOKAHEAD]):
        return redirect("review", following)
    return redirect(changes_url(decided.cited))


@page("POST")
def acknowledge_change(request: HttpRequest, user: User, proposal_id: str) -> HttpResponse:
    acknowledge(user, proposal_id=proposal_id)
    messages.success(request, "Acknowledged.")
    following = waiting_for_owner(user).order_by("id").first()
    return redirect("review", following.id if following else proposal_id)


@page("POST")
def decline_change(request: HttpRequest, user: User, proposal_id: str) -> HttpResponse:
    decline(user, proposal_id=proposal_id, reason=request.POST.get("reason", ""))
    return redirect("review", proposal_id)


@page("POST")
def accept_as_signed(request: HttpRequest, user: User, proposal_id: str) -> HttpResponse:
    accept(user, proposal_id=proposal_id)
    return redirect("review", proposal_id)


@page("GET", "POST")
def edit(request: HttpRequest, user: User, proposal_id: str) -> HttpResponse:
    proposal = editable_proposal(user, proposal_id)
    if proposal.source_revision is None:
        return redirect(f"/review/{proposal_id}/evidence/")
    back = f"/review/{proposal_id}/{filter_of(request).query}"
    form = EditForm.of(request, initial=EditForm.initial_for(proposal))
    form.fields["claim"].widget.attrs["autofocus"] = True
    if form.is_valid():
        with form.catching():
            version = form.cleaned_data["version"]
            edit_proposal(user, proposal_id=proposal_id, version=version, draft=form.draft())
            return redirect(back)
    outdated = isinstance(form.refusal, Stale)
    if outdated:
        # The page now shows the newer text too, so saving again is a knowing choice.
        proposal.refresh_from_db()
        form.data = form.data.copy()
        form.data["version"] = proposal.version
    head = quotable_revision(proposal)
    around = min(proposal.quote_start or 0, head.length)
    span = (head.id, max(around - EDIT_MARGIN_CHARS, 0), around + 2 * EDIT_MARGIN_CHARS)
    return render_form(
        request,
        "review/edit.html",
        form,
        proposal=proposal,
        back=back,
        outdated=outdated,
        text=Slices([span]).text(*span),
        offset=span[1],
    )


urlpatterns = [
    *documents.urlpatterns,
    *triage.urlpatterns,
    path("review/<id:proposal_id>/", review, name="review"),
    path("review/<id:proposal_id>/edit/", edit, name="edit"),
    path("review/<id:proposal_id>/acknowledge/", acknowledge_change, name="acknowledge"),
    path("review/<id:proposal_id>/decline/", decline_change, name="decline"),
    path("review/<id:proposal_id>/accept/", accept_as_signed, name="accept"),
]
