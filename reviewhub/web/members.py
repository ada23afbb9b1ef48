"""A scope's members and invitations."""

from itertools import groupby

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from reviewhub.actions.accounts import cancel_invitation
from reviewhub.actions.members import (
    appoint_owner,
    invite,
    invite_customer,
    set_roles,
    transfer_ownership,
)
from reviewhub.actions.scopes import set_policy
from reviewhub.models import Role, Scope
from reviewhub.queries.access import Right, access_of, live_memberships, require_admin
from reviewhub.queries.actors import User
from reviewhub.queries.lifecycle import ownerless_scopes
from reviewhub.queries.people import usable_links
from reviewhub.queries.refusals import Refusal
from reviewhub.web.authentication import require_recent_proof
from reviewhub.web.forms import Day, Form, render_form
from reviewhub.web.pages import as_id, page, paged
from reviewhub.web.scopes import open_scope

ROLES = [
    (Role.REVIEWER, "Reviewer: decides, delivers and checks answers"),
    (Role.CONTRIBUTOR, "Contributor: adds sources and proposes"),
    (Role.AUDITOR, "Auditor: reads and exports"),
    (Role.OWNER, "Owner: permission, policy, members and withdrawal"),
]


class InvitationForm(Form):
    email = forms.EmailField(max_length=254)
    roles = forms.MultipleChoiceField(choices=ROLES, widget=forms.CheckboxSelectMultiple)
    audit_ends_at = Day(label="Auditor until (optional)", required=False)


def _prove_for_new_owner(request: HttpRequest) -> None:
    # Or whoever found a session open could invite themselves, sign in afresh, and erase.
    require_recent_proof(request, "the owner's role will be given")


@page("GET", "POST")
def members(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    right = Right.OWN if request.method == "POST" else Right.READ
    scope, context = open_scope(user, scope_id, right, "members")
    form = InvitationForm.of(request, initial={"roles": [Role.REVIEWER]})
    if form.is_valid():
        if Role.OWNER in form.cleaned_data["roles"]:
            _prove_for_new_owner(request)
        with form.catching():
            context["link"] = invite(user, scope_id=scope_id, **form.cleaned_data)
    rows = live_memberships().filter(scope=scope).select_related("person")
    people = [
        (person, {each.role: each.ends_at for each in held})
        for person, held in groupby(rows.order_by("person__name", "person_id"), lambda m: m.person)
    ]
    invitations = usable_links().filter(scope=scope).order_by("id")
    return render_form(
        request,
        "scopes/members.html",
        form,
        people=people,
        roles=Role,
        invitations=invitations,
        **context,
    )


class CustomerForm(Form):
    email = forms.EmailField(label="The customer's email", max_length=254)


@page("GET", "POST")
def customer(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    _, context = open_scope(user, scope_id, Right.OWN, "members")
    form = CustomerForm.of(request)
    if form.is_valid():
        _prove_for_new_owner(request)
        with form.catching():
            if not context["scope"].personal:
                set_policy(user, scope_id=scope_id, policy={"personal": True})
            context["link"] = invite_customer(user, scope_id=scope_id, **form.cleaned_data)
    return render_form(request, "scopes/customer.html", form, **context)


@page("POST")
def member(request: HttpRequest, user: User, scope_id: str, person_id: str) -> HttpResponse:
    roles = [role for role in Role.values if role in request.POST.getlist("roles")]
    owners = live_memberships().filter(scope=scope_id, role=Role.OWNER)
    if Role.OWNER in roles and not owners.filter(person=person_id).exists():
        access_of(user, scope_id).require(Right.OWN)
        _prove_for_new_owner(request)
    set_roles(user, scope_id=scope_id, person_id=person_id, roles=roles)
    messages.success(request, "Roles saved." if roles else "Removed from the scope.")
    return redirect("members", scope_id) if roles or person_id != user.id else redirect("home")


@page("POST")
def cancel(request: HttpRequest, user: User, link_id: str) -> HttpResponse:
    link = cancel_invitation(user, link_id=link_id)
    messages.success(request, "Invitation cancelled.")
    return redirect("members", link.scope_id) if link.scope_id else redirect("people")


@page("POST")
def transfer(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    access_of(user, scope_id).require(Right.OWN)
    _prove_for_new_owner(request)
    transfer_ownership(user, scope_id=scope_id, person_id=as_id(request.POST.get("person")))
    messages.success(request, "Ownership transferred.")
    return redirect("scopes")


class AppointmentForm(Form):
    email = forms.EmailField(max_length=254)


@page("GET")
def all_scopes(request: HttpRequest, user: User) -> HttpResponse:
    """Names only: the way to a scope's agents for an admin who is not a member."""
    require_admin(user)
    ownerless = ownerless_scopes()
    rows = ownerless if "ownerless" in request.GET else Scope.objects.filter(erased_at=None)
    listed = paged(request, rows.select_related("workspace"))
    lost = set(ownerless.filter(id__in=[each.id for each in listed.rows]))
    return render(request, "scopes/all.html", {"page": listed, "ownerless": lost})


@page("POST")
def appoint(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    if not user.person.is_admin:
        access_of(user, scope_id).require(Right.READ)
    require_admin(user)
    form = AppointmentForm.of(request)
    if not form.is_valid():
        raise Refusal("Give the email address of the new owner's account.")
    _prove_for_new_owner(request)
    person = appoint_owner(user, scope_id=scope_id, email=form.cleaned_data["email"])
    messages.success(request, f"{person.name} now owns the scope.")
    return redirect("all_scopes")


urlpatterns = [
    path("scopes/all/", all_scopes, name="all_scopes"),
    path("scopes/<id:scope_id>/appoint/", appoint, name="appoint"),
    path("scopes/<id:scope_id>/transfer/", transfer, name="transfer"),
    path("scopes/<id:scope_id>/members/", members, name="members"),
    path("scopes/<id:scope_id>/members/<id:person_id>/", member, name="member"),
    path("scopes/<id:scope_id>/members/customer/", customer, name="invite_customer"),
    path("invitations/<id:link_id>/cancel/", cancel, name="cancel_invitation"),
]
