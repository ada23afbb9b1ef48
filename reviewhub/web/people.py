"""Accounts and site roles, for admins."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path

from reviewhub.actions.accounts import change_account, invite_to_site
from reviewhub.actions.confirmations import confirm_account
from reviewhub.models import Link, Person
from reviewhub.queries.access import require_admin
from reviewhub.queries.actors import User
from reviewhub.queries.people import usable_links
from reviewhub.web.authentication import require_recent_proof
from reviewhub.web.forms import Form, render_form
from reviewhub.web.pages import PAGE_SIZE, page, page_of


class SiteInvitationForm(Form):
    email = forms.EmailField(max_length=254)
    roles = forms.MultipleChoiceField(
        label="Site roles",
        required=False,
        help_text="Neither shows a claim, quote or answer. An owner invites people to a scope.",
        choices=[("admin", "Admin: workspaces, people, journal"), ("auditor", "Auditor: journal")],
        widget=forms.CheckboxSelectMultiple,
    )


def _prove_for_new_admin(request: HttpRequest) -> None:
    # An admin can allow a key rotation, and appoint an owner who can erase.
    require_recent_proof(request, "the admin's role will be given")


@page("GET", "POST")
def people(request: HttpRequest, user: User) -> HttpResponse:
    require_admin(user)
    form = SiteInvitationForm.of(request)
    link = ""
    if form.is_valid():
        if "admin" in form.cleaned_data["roles"]:
            _prove_for_new_admin(request)
        link = invite_to_site(user, **form.cleaned_data)
    found = Person.objects.filter(email__gt=request.GET.get("after", "")).order_by("email")
    return render_form(
        request,
        "site/people.html",
        form,
        page=page_of(request, list(found[: PAGE_SIZE + 1]), lambda person: person.email),
        invitations=usable_links().filter(scope=None, purpose=Link.Purpose.INVITATION),
        link=link,
    )


@page("POST")
def person(request: HttpRequest, user: User, person_id: str) -> HttpResponse:
    if "confirm" in request.POST:
        confirm_account(user, person_id=person_id)
        messages.success(request, "Account confirmed.")
        return redirect("people")
    ticked = {name: name in request.POST for name in ("admin", "auditor", "active")}
    require_admin(user)
    admins = Person.objects.filter(is_admin=True, is_active=True)
    if ticked["admin"] and not admins.filter(id=person_id).exists():
        _prove_for_new_admin(request)
    change_account(user, person_id=person_id, **ticked)
    messages.success(request, "Account saved.")
    return redirect("people" if ticked["admin"] or person_id != user.id else "home")


urlpatterns = [
    path("people/", people, name="people"),
    path("people/<id:person_id>/", person, name="person"),
]
