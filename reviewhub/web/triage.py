"""Assigning a proposal, and acting on everything that matches a filter."""

from django import forms
from django.contrib import messages
from django.db.models import Count, Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import path

from reviewhub.actions.triage import assign, assign_matching, reject_matching
from reviewhub.models import Proposal, Role, Store
from reviewhub.models.tokens import Grant
from reviewhub.queries.access import Right, live_memberships, scope_ids
from reviewhub.queries.actors import User
from reviewhub.queries.people import names_of
from reviewhub.queries.queue_filters import Filter
from reviewhub.web.forms import Form, Text, render_form
from reviewhub.web.pages import as_id, page
from reviewhub.web.queue import filter_of

EXAMPLES = 10
# More are counted, and acted on, only when asked for.
AT_ONCE = 1_000


class MatchingForm(Form):
    act = forms.ChoiceField(choices=[("reject", "reject"), ("assign", "assign")])
    last = forms.RegexField("^prp_[0-9a-f]{24}$")
    count = forms.IntegerField(min_value=0)
    reason = Text(required=False)
    assignee = forms.CharField(required=False)


@page("GET", "POST")
def matching(request: HttpRequest, user: User) -> HttpResponse:
    chosen = filter_of(request)
    rows, is_part = chosen.decidable(user), False
    if "all" not in request.GET:
        oldest = chosen.oldest_decidable(user, AT_ONCE + 1)
        rows, is_part = Proposal.objects.filter(id__in=oldest[:AT_ONCE]), len(oldest) > AT_ONCE
    groups = rows.values("proposed_by").annotate(count=Count("id"), last=Max("id"))
    proposers = list(groups.order_by("-count"))
    ids = [each["proposed_by"] for each in proposers[:EXAMPLES]]
    form = MatchingForm.of(request)
    if form.is_valid():
        with form.catching():
            return _act(request, user, chosen, form, ids)
    names, made = names_of(ids), {each["proposed_by"]: each["count"] for each in proposers}
    reviewers = live_memberships().filter(scope__in=rows.values("scope"), role=Role.REVIEWER)
    return render_form(
        request,
        "review/matching.html",
        form,
        chosen=chosen,
        is_part=is_part,
        count=sum(made.values()),
        last=max((each["last"] for each in proposers), default=""),
        proposers=[(each, names.get(each, "Unknown"), made[each]) for each in ids],
        examples=rows.order_by("id").values("id", "claim")[:EXAMPLES],
        reviewers=dict(reviewers.values_list("person", "person__name").distinct()),
    )


def _act(
    request: HttpRequest, user: User, chosen: Filter, form: Form, proposers: list[str]
) -> HttpResponse:
    typed = form.cleaned_data
    counted = {"chosen": chosen, "last_id": typed["last"], "count": typed["count"]}
    if typed["act"] == "assign":
        done = assign_matching(user, **counted, to=typed["assignee"])
        messages.success(request, f"Assignment changed for {done:,} proposal{pluralize(done)}.")
        return redirect(f"/review/{chosen.query}")
    done = reject_matching(user, **counted, reason=typed["reason"])
    messages.success(request, f"{done:,} proposal{pluralize(done)} rejected.")
    if done and (senders := _pausable(user, proposers)):
        return redirect("/review/pause/?" + "&".join(f"sender={each}" for each in senders))
    return redirect("queue")


def _pausable(user: User, ids: list[str]) -> dict[str, str]:
    """The tokens and inboxes among these proposers, each with the address that pauses it."""
    mine = scope_ids(user, Right.OPERATE)
    tokens = Grant.objects.filter(token__in=ids, scope__in=mine).values_list("token", flat=True)
    stores = Store.objects.filter(id__in=ids, scope__in=mine).values_list("id", flat=True)
    return {each: f"/tokens/{each}/pause/" for each in tokens} | {
        each: f"/inboxes/{each}/pause/" for each in stores
    }


@page("GET")
def offer_pause(request: HttpRequest, user: User) -> HttpResponse:
    senders = _pausable(user, [as_id(each) for each in request.GET.getlist("sender")[:EXAMPLES]])
    names = names_of(senders)
    offers = [(names.get(each, each), address) for each, address in senders.items()]
    return render(request, "review/pause.html", {"offers": offers})


@page("POST")
def assign_one(request: HttpRequest, user: User, proposal_id: str) -> HttpResponse:
    assign(user, proposal_id=proposal_id, assignee_id=request.POST.get("assignee", ""))
    messages.success(request, "Assignment saved.")
    return redirect(f"/review/{proposal_id}/{filter_of(request).query}")


urlpatterns = [
    path("review/matching/", matching, name="matching"),
    path("review/pause/", offer_pause, name="offer_pause"),
    path("review/<id:proposal_id>/assign/", assign_one, name="assign"),
]
