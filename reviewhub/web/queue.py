"""The queue under a filter, and the way from one proposal to the next."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from reviewhub.models import Kind, Proposal, Role, Source, SourceRevision
from reviewhub.queries.access import live_memberships
from reviewhub.queries.actors import COMMAND, SYSTEM, User
from reviewhub.queries.compiled import compiled
from reviewhub.queries.people import names_of
from reviewhub.queries.queue import revisions_to_review
from reviewhub.queries.queue_filters import FOR_OWNER, ME, NOBODY, UNDECIDED, Filter, is_flagged
from reviewhub.web.pages import PAGE_SIZE, as_id, page, page_of
from reviewhub.web.tags import words
from reviewhub.web.turns import next_turn

MAX_NOTICES = 5
FLAGS = {"flagged": "Flagged", "clean": "Not flagged"}
SORTS = {"oldest": "Oldest first", "newest": "Newest first"}
ASSIGNEES = {ME: "Me", NOBODY: "Nobody"}


def filter_of(request: HttpRequest) -> Filter:
    if not (asked := request.GET):
        return Filter()

    def one_of(name: str, values: Iterable[str]) -> str:
        return next((each for each in values if each == asked.get(name)), "")

    state = one_of("state", (*Proposal.State.values, FOR_OWNER))
    return Filter(
        state="" if state == Proposal.State.PENDING else state,
        scope=as_id(asked.get("scope")),
        source=as_id(asked.get("source")),
        kind=one_of("kind", Kind.values),
        purpose=one_of("purpose", Proposal.Purpose.values),
        proposer=as_id(asked.get("proposer")) or one_of("proposer", (SYSTEM.id, COMMAND.id)),
        flags=one_of("flags", FLAGS),
        assignee=as_id(asked.get("assignee")) or one_of("assignee", ASSIGNEES),
        sort=one_of("sort", SORTS),
    )


@page("GET")
def queue(request: HttpRequest, user: User) -> HttpResponse:
    chosen = filter_of(request)
    found = chosen.fetch(_listed, user, as_id(request.GET.get("after")), limit=PAGE_SIZE + 1)
    listed = page_of(request, found, lambda row: row["id"], PAGE_SIZE)
    roles = _roles(user)
    scopes = {scope_id: name for scope_id, name, _ in roles}
    reviewed = {scope_id for scope_id, _, role in roles if role == Role.REVIEWER}
    names = names_of(row[key] or "" for row in listed.rows for key in ("proposed_by", "assignee"))
    places = scopes if len(scopes) > 1 and not chosen.scope else {}
    shown = [_described(row, places, names) for row in listed.rows]
    first_to_review = next((row for row in shown if row["scope_id"] in reviewed), None)
    context = {
        "page": listed,
        "rows": shown,
        "chosen": chosen,
        "is_narrowed": replace(chosen, state="", sort="") != Filter(),
        "tabs": [(each, replace(chosen, state=each).query) for each in Proposal.State.values],
        "selects": partial(_selects, user, chosen, scopes, shown),
        "revised": _revised(user, chosen.scope),
        "first": first_to_review if chosen.shown_state in UNDECIDED else None,
    }
    return render(request, "review/queue.html", context)


def _listed(user: User, after: str, *, chosen: Filter, limit: int) -> QuerySet[Any, Any]:
    rows: QuerySet[Any, Any] = chosen.listed(user, after, limit).values(
        *("id", "claim", "kind", "purpose", "scope_id", "proposed_at", "signed_at"),
        *("proposed_by", "assignee", "supersedes", "state", "source_revision__source"),
        *("source_revision__source__title", "source_revision__number"),
        flagged=is_flagged(),
    )
    return rows


@compiled
def _roles(user: User) -> QuerySet[Any, tuple[str, str, str]]:
    mine = live_memberships().filter(person=user.id).order_by("scope__name")
    return mine.values_list("scope", "scope__name", "role")


@compiled
def _revised(user: User, scope_id: str) -> QuerySet[SourceRevision]:
    rows = revisions_to_review(user).select_related("source")
    if scope_id:
        rows = rows.filter(source__scope=scope_id)
    return rows.order_by("-id")[:MAX_NOTICES]


@compiled
def _newest_sources(scope_ids: list[str]) -> QuerySet[Any, tuple[str, str]]:
    newest = Source.objects.filter(scope__in=scope_ids, erased_at=None).order_by("-id")
    return newest.values_list("id", "title")[:PAGE_SIZE]


@compiled
def _colleagues(scope_ids: list[str]) -> QuerySet[Any, tuple[str, str]]:
    reviewers = live_memberships().filter(scope__in=scope_ids, role=Role.REVIEWER)
    return reviewers.values_list("person", "person__name").distinct()[:PAGE_SIZE]


def _described(
    row: dict[str, Any], scopes: dict[str, str], names: dict[str, str]
) -> dict[str, Any]:
    proposer, assignee = names.get(row["proposed_by"], "Unknown"), names.get(row["assignee"])
    about = (
        scopes.get(row["scope_id"]),
        row["source_revision__source__title"],
        f"by {proposer}",
        assignee and f"assigned to {assignee}",
    )
    purpose, is_open = row["purpose"], row["state"] in UNDECIDED
    badges = {
        ("warn", "Flagged"): row["flagged"] and is_open,
        ("info", "Staged"): row["source_revision__source"] and not row["source_revision__number"],
        ("ok", "Signed"): row["signed_at"] and is_open,
        ("" if purpose == "renewal" else "warn", words(purpose)): purpose != "new",
        ("", words(row["kind"])): True,
    }
    return row | {
        "proposer": proposer,
        "about": " · ".join(filter(None, about)),
        "badges": tuple(badge for badge, applies in badges.items() if applies),
    }


def _selects(
    user: User, chosen: Filter, scopes: dict[str, str], rows: list[dict[str, Any]]
) -> list[tuple[str, str, str, dict[str, str]]]:
    """Name, label, value and options. Long lists offer the newest, and those on the page."""
    within = [chosen.scope] if chosen.scope in scopes else list(scopes)
    if len(within) > PAGE_SIZE:
        within = list({row["scope_id"] for row in rows})
    sources = dict(_newest_sources(within)) | {
        row["source_revision__source"]: row["source_revision__source__title"]
        for row in rows
        if row["source_revision__source"]
    }
    reviewers = dict(_colleagues(within))
    proposers = {row["proposed_by"]: row["proposer"] for row in rows}
    reviewers.pop(user.id, None)
    options: dict[str, tuple[str, dict[str, Any]]] = {
        "scope": ("Scope", scopes),
        "source": ("Source", sources),
        "kind": ("Kind", dict(Kind.choices)),
        "purpose": ("Change", dict(Proposal.Purpose.choices)),
        "proposer": ("Proposer", {user.id: "Me"} | proposers | reviewers),
        "flags": ("Flags", FLAGS),
        "assignee": ("Assigned to", ASSIGNEES | reviewers),
        "sort": ("Order", SORTS),
    }
    selects = []
    for name, (label, choices) in options.items():
        value = getattr(chosen, name)
        unlisted = {value: value} if value and value not in choices else {}
        unset = {"": "Default" if name == "sort" else "Any"}
        selects.append((name, label, value, unset | choices | unlisted))
    return selects


@page("GET")
def next_proposal(request: HttpRequest, user: User) -> HttpResponse:
    chosen = filter_of(request)
    before = as_id(request.GET.get("before"))
    after = before or as_id(request.GET.get("after"))
    if found := next_turn(user, chosen, after=after, back=bool(before)):
        return redirect(f"/review/{found}/{chosen.query}")
    if chosen.decidable(user).exclude(id=after).exists():
        messages.info(request, "The rest are assigned to others, or open on their screens.")
    return redirect(f"/review/{chosen.query}")


urlpatterns = [
    path("review/", queue, name="queue"),
    path("review/next/", next_proposal, name="next"),
]
