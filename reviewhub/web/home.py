"""The home page, and each person's choice of mail."""

from datetime import datetime
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils import timezone

from reviewhub.actions.notices import choose_mail
from reviewhub.models import Revision, Role, Scope
from reviewhub.queries import needs, overview
from reviewhub.queries.access import Right, has_site_role, live_memberships, scope_ids
from reviewhub.queries.actors import User
from reviewhub.queries.overview import ROWS
from reviewhub.queries.queue import waiting_for_owner
from reviewhub.web.forms import Form, render_form
from reviewhub.web.pages import page

SCOPES_SHOWN = 12


def _rows(user: User, key: str, now: datetime) -> list[Any]:
    """Some of what a need counts, for the needs that have no page of their own."""
    match key:
        case "extensions":
            return list(needs.awaiting_signature(user)[:ROWS])
        case "changes":
            return list(waiting_for_owner(user).values("id", "claim", "scope__name")[:ROWS])
        case "runs":
            runs = needs.unchecked_runs(user, now)
            return list(runs.values("id", "requested_at", "scope__name")[:ROWS])
        case "expiring":
            found = sorted(needs.expiring_for(user, now).values_list("expiry", "id")[:100])
            expiries = {revision_id: expiry for expiry, revision_id in found[:ROWS]}
            rows = overview.claims_of(Revision.objects.filter(id__in=expiries), now)
            dated = [{**row, "expiry": expiries[row["id"]]} for row in rows]
            return sorted(dated, key=lambda row: row["expiry"])
        case _:
            return []


@page("GET")
def home(request: HttpRequest, user: User) -> HttpResponse:
    held = live_memberships().filter(person=user.person)
    mine = Scope.objects.filter(id__in=scope_ids(user)).select_related("workspace")
    mine = mine.annotate(owned=Exists(held.filter(scope=OuterRef("id"), role=Role.OWNER)))
    found: list[Any] = list(mine.order_by("-created_at")[: SCOPES_SHOWN + 1])
    scopes, now = found[:SCOPES_SHOWN], timezone.now()
    if user.person.is_customer:
        if len(scopes) == 1 and scopes[0].owned:
            return redirect(f"/memory/{scopes[0].id}/")
        return render(request, "customer/choose.html", {"scopes": scopes})
    if not scopes and user.person.is_admin and not Scope.objects.exists():
        return redirect("new_scope")
    context: dict[str, Any] = {"scopes": scopes, "more_scopes": len(found) > SCOPES_SHOWN}
    if scopes:
        ids, owned = [each.id for each in scopes], [each.id for each in scopes if each.owned]
        waiting = needs.needs_of(user, now)
        audited = held.filter(role__in=Right.EXPORT.roles, scope__in=ids).exclude(role=Role.OWNER)
        context |= {
            "needs": waiting,
            "rows": {need.key: _rows(user, need.key, now) for need in waiting},
            "forgotten": needs.long_waiting(user, now),
            "owned": owned,
            "known": overview.known_to_agents(owned, now),
            "audited": audited.values("scope", "scope__name", "ends_at"),
            "ages": overview.queue_ages(ids, now),
            "expiries": overview.coming_expiries(ids, now),
            "spend": overview.spending(ids, now),
        }
    if has_site_role(user):
        context["site"] = overview.site_state(for_admin=user.person.is_admin)
    return render(request, "home.html", context)


class MailForm(Form):
    stops = forms.BooleanField(label="At once, when agents stop receiving records", required=False)
    digest = forms.BooleanField(label="Once a day, if something waits for me", required=False)


@page("GET", "POST")
def notifications(request: HttpRequest, user: User) -> HttpResponse:
    mailbox = user.person.mailbox
    form = MailForm.of(
        request, initial={"stops": mailbox.wants_stops, "digest": mailbox.wants_digest}
    )
    if user.person.is_customer:
        form.fields["stops"].label = "When something remembered about me is paused"
        form.fields["digest"].label = "When something waits for my answer, at most once a week"
    if form.is_valid():
        choose_mail(user, **form.cleaned_data)
        messages.success(request, "Saved.")
        return redirect("notifications")
    return render_form(request, "account/mail.html", form, enabled=settings.MAIL_ENABLED)


urlpatterns = [
    path("", home, name="home"),
    path("notifications/", notifications, name="notifications"),
]
