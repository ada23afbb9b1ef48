"""A scope's records, and each record's evidence chain."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from reviewhub.models import Delivery, Operation, Proposal, Record
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.chain import chain_of
from reviewhub.queries.deliveries import run_of, runs
from reviewhub.queries.progress import progress_of
from reviewhub.queries.standing import Standing, head_revisions_of, with_standing
from reviewhub.web.pages import page, paged
from reviewhub.web.runs import run_terms
from reviewhub.web.scopes import open_scope

RUNS_SHOWN = 10


@page("GET")
def records(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    scope, context = open_scope(user, scope_id, Right.READ, "records")
    rows = with_standing(head_revisions_of(scope_id), timezone.now()).values(
        "id", "record_id", "kind", "standing", "proposal__claim", "source_revision__source__title"
    )
    listed = paged(request, rows, newest_first=True)
    unfinished = scope.operations.filter(
        kind=Operation.Kind.PROVISION, state=Operation.State.PENDING
    )
    context |= {
        "page": listed,
        "setting_up": unfinished.first(),
        "storing": any(row["standing"] == Standing.STORING for row in listed.rows),
        "progress": progress_of(scope),
        "has_pending": scope.proposals.filter(state=Proposal.State.PENDING).exists(),
        "hold": scope.holds.filter(cleared_at=None).first(),
        "terms": run_terms(scope),
    }
    return render(request, "records/list.html", context)


@page("GET")
def record(request: HttpRequest, user: User, record_id: str) -> HttpResponse:
    found, can = find(
        user, Record.objects.select_related("scope__workspace"), record_id, Right.READ
    )
    revisions = with_standing(found.revisions.all(), timezone.now()).select_related(
        "proposal", "source_revision__source", "scope"
    )
    chains = [(revision, chain_of(revision)) for revision in revisions.order_by("-id")]
    received = Delivery.objects.filter(items__revision__record=found, items__left_out=False)
    context = {
        "record": found,
        "scope": found.scope,
        "can": can,
        "revision": next((each for each, _ in chains if each.id == found.head_id), chains[0][0]),
        "chains": chains,
        "busy": any(chain.busy for _, chain in chains),
        "runs": [
            run_of(each) for each in runs().filter(id__in=received).order_by("-id")[:RUNS_SHOWN]
        ],
        "terms": run_terms(found.scope),
    }
    return render(request, "records/record.html", context)


urlpatterns = [
    path("scopes/<id:scope_id>/", records, name="scope"),
    path("records/<id:record_id>/", record, name="record"),
]
