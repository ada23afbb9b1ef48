"""What a restore did to a scope, and the button that reopens it."""

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from reviewhub.actions.restores import reopen
from reviewhub.models import Operation, Person, Record, Scope, Source
from reviewhub.models.restores import Replayed
from reviewhub.queries.access import Right, find, scope_ids
from reviewhub.queries.actors import User
from reviewhub.queries.restores import aftermath_of, frozen_scopes, is_being_checked, searches_for
from reviewhub.web.pages import PAGE_SIZE, as_id, page, paged

WHAT_HAPPENED = {
    "record.withdrawn": "Withdrawn",
    "source.withdrawn": "Source withdrawn",
    "scope.withdrawn": "Everything withdrawn",
    "erasure.requested": "Erased",
    "legal_hold.placed": "Legal hold placed",
    "legal_hold.released": "Legal hold released",
    "permission.revoked": "Permission to share revoked",
    "attestation.revoked": "Attestation revoked",
    "consumer.removed": "Consumer removed",
    "agent.replaced": "Agent replaced",
    "member.changed": "Role removed",
    "account.changed": "Account deactivated, or site role removed",
    "record.reinstated": "Put back in use",
    "record.disputed": "Disputed",
    "record.superseded": "Superseded, so it is now disputed",
    "policy.retention_set": "Retention period changed",
    "policy.set": "Policy changed, of which only the stricter settings are repeated",
    "source.revised": "Source revised, so its records are held until it is pushed again",
    "scope.moved": "Moved to another workspace, whose copies an erasure no longer reaches",
    "comment.removed": "Comment removed",
}


@page("GET")
def frozen(request: HttpRequest, user: User) -> HttpResponse:
    mine = frozen_scopes().filter(id__in=scope_ids(user, Right.OWN))
    return render(request, "restores/frozen.html", {"page": paged(request, mine)})


@page("GET", "POST")
def restored(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    scope, can = find(user, Scope.objects.all(), scope_id, Right.RECEIPT)
    home = redirect("scope" if Right.READ in can.rights else "memory_page", scope_id)
    if request.method == "POST":
        restore_id, accepts = as_id(request.POST.get("restore")), "checked" in request.POST
        reopen(user, scope_id=scope_id, restore_id=restore_id, accepts_gaps=accepts)
        messages.success(request, "Reopened.")
        return home
    if scope.frozen_at is None:
        return home
    aftermath = aftermath_of(scope)
    listed = paged(request, aftermath.replayed.filter(action__in=WHAT_HAPPENED))
    names = _names(scope, listed.rows)
    found = aftermath.found.annotate(records=Count("found_records")).order_by("-id")
    unfinished = scope.operations.filter(state__in=Operation.UNFINISHED)
    context = {
        "scope": scope,
        "can": can,
        "aftermath": aftermath,
        "latest": aftermath.restores[-1],
        "page": listed,
        "replayed": [(e, WHAT_HAPPENED[e.action], names.get(e.subject_id)) for e in listed.rows],
        "to_check": aftermath.replayed.filter(
            scope_id=scope.id, outcome=Replayed.Outcome.LEFT
        ).count(),
        "found": found[:PAGE_SIZE],
        "found_count": aftermath.found.count(),
        "unsearched": searches_for(scope).exists(),
        "checking": is_being_checked(scope),
        "holds": scope.holds.filter(cleared_at=None).defer("found").order_by("id")[:PAGE_SIZE],
        "erasing": unfinished.filter(kind=Operation.Kind.ERASE).count(),
        "writes": unfinished.filter(kind=Operation.Kind.WRITE).count(),
    }
    return render(request, "restores/restored.html", context)


def _names(scope: Scope, rows: list[Replayed]) -> dict[str, str]:
    """What is being erased is not shown once more."""
    ids = [each.subject_id for each in rows]
    kept = {"id__in": ids, "scope": scope, "erased_at": None}
    return {
        **dict(Record.objects.filter(**kept).values_list("id", "head__proposal__claim")),
        **dict(Source.objects.filter(**kept).values_list("id", "title")),
        **dict(Person.objects.filter(id__in=ids).values_list("id", "name")),
    }


urlpatterns = [
    path("restored/", frozen, name="frozen_scopes"),
    path("restored/<id:scope_id>/", restored, name="restored"),
]
