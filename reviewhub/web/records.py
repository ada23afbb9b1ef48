"""A scope's records, and each record's evidence chain."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils import timezone

from reviewhub.actions.renewals import NOT_RENEWABLE
from reviewhub.models import Operation, Proposal, Record, Revision
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.chain import chains_of, full_exercise
from reviewhub.queries.lifecycle import expiry_of, open_disputes, open_proposals_of
from reviewhub.queries.progress import progress_of
from reviewhub.queries.questions import saved_questions
from reviewhub.queries.recipients import latest_sends
from reviewhub.queries.standing import RETIRED, Standing, head_revisions_of, with_standing
from reviewhub.queries.standing_filter import having
from reviewhub.text.diff import word_diff
from reviewhub.web.pages import page, paged
from reviewhub.web.runs import run_terms
from reviewhub.web.scopes import open_scope

FILTERS = [each for each in Standing if each not in (Standing.REPLACED, Standing.DROPPED)]


@page("GET")
def records(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    scope, context = open_scope(user, scope_id, Right.READ, "records")
    chosen = next((each for each in FILTERS if each == request.GET.get("standing")), None)
    now = timezone.now()
    found = (
        having(scope, chosen, now) if chosen else with_standing(head_revisions_of(scope_id), now)
    )
    rows = found.values(
        "id", "record_id", "kind", "standing", "proposal__claim", "source_revision__source__title"
    )
    listed = paged(request, rows, newest_first=True)
    unfinished = scope.operations.filter(
        kind=Operation.Kind.PROVISION, state=Operation.State.PENDING
    )
    context |= {
        "page": listed,
        "standings": FILTERS,
        "chosen": chosen,
        "setting_up": unfinished.first(),
        "storing": any(row["standing"] == Standing.STORING for row in listed.rows),
        "progress": progress_of(scope),
        "has_pending": scope.proposals.filter(state=Proposal.State.PENDING).exists(),
        "hold": scope.holds.filter(cleared_at=None).first(),
        "terms": run_terms(scope),
    }
    return render(request, "records/list.html", context)


def _comparison(request: HttpRequest, revisions: list[Revision]) -> dict[str, Any] | None:
    """Of the two revisions that the query names; by default, the latest two."""
    if len(revisions) < 2:
        return None
    by_id = {each.id: each for each in revisions}
    old = by_id.get(request.GET.get("old", ""), revisions[1])
    new = by_id.get(request.GET.get("new", ""), revisions[0])
    return {
        "old": old,
        "new": new,
        "claim": word_diff(old.proposal.claim, new.proposal.claim),
        "quote": word_diff(old.proposal.quote, new.proposal.quote),
        "bytes": word_diff(old.content.decode(), new.content.decode()),
    }


@page("GET")
def record(request: HttpRequest, user: User, record_id: str) -> HttpResponse:
    rows = Record.objects.select_related("scope__workspace", "superseded_by__head__proposal")
    found, can = find(user, rows, record_id, Right.READ)
    chains = [] if found.erased_at else chains_of(record_id)
    if not chains:
        return redirect(f"/records/{found.id}/erase/")
    revisions = [chain.revision for chain in chains]
    shown = next((each for each in revisions if each.id == found.head_id), revisions[0])
    proposals = list(open_proposals_of(record_id).order_by("id"))
    context = {
        "record": found,
        "scope": found.scope,
        "can": can,
        "revision": shown,
        "expires_at": expiry_of(shown, found.scope),
        "in_use": found.head_id and shown.standing not in RETIRED,
        "renewable": shown.standing not in NOT_RENEWABLE,
        "chains": chains,
        "questions": saved_questions(record_id),
        "sends": latest_sends(revisions),
        "full_exercise": full_exercise(chains),
        "comparison": _comparison(request, revisions),
        "disputes": open_disputes(found),
        "proposals": proposals,
        # A comment may repeat the newest words, so it is erased with them.
        "newest": proposals[-1] if proposals else revisions[0].proposal,
        "busy": any(chain.busy for chain in chains),
        "terms": run_terms(found.scope),
    }
    return render(request, "records/record.html", context)


urlpatterns = [
    path("scopes/<id:scope_id>/", records, name="scope"),
    path("records/<id:record_id>/", record, name="record"),
]
