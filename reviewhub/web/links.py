"""The page that a one-time link opens."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.password_validation import validate_password
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.debug import sensitive_post_parameters

from reviewhub.actions import accounts
from reviewhub.actions.keys import allow_rotation
from reviewhub.models import Link, Person
from reviewhub.queries.access import require_admin
from reviewhub.queries.actors import User
from reviewhub.queries.people import names_of, usable_link
from reviewhub.queries.refusals import Refusal
from reviewhub.web.authentication import begin_session, require_recent_proof
from reviewhub.web.forms import Form, render_form
from reviewhub.web.pages import page
from reviewhub.web.sso import set_out


def _password(**options: Any) -> forms.CharField:
    return forms.CharField(
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        validators=[validate_password],
        max_length=200,
        strip=False,
        **options,
    )


class NewAccountForm(Form):
    name = forms.CharField(
        label="Your name", max_length=100, widget=forms.TextInput({"autofocus": True})
    )
    email = forms.EmailField(label="Email", max_length=254)
    password = _password(help_text="At least 10 characters.")


class NewCustomerForm(NewAccountForm):
    password = _password(
        label="Choose a password", help_text="At least 10 characters. It lets you come back later."
    )


class SignInForm(Form):
    password = _password(
        label="New password", required=False, help_text="Leave it empty to keep your password."
    )


class MailedSignInForm(Form):
    password = _password(
        label="New password",
        required=False,
        help_text="Your old password stops working, and you are signed out everywhere else.",
    )


@login_not_required
@sensitive_post_parameters()
@page("GET", "POST")
def link(request: HttpRequest, user: User | None, token: str) -> HttpResponse:
    """Opening a link uses nothing up, since chat programs open links to preview them."""
    try:
        found = usable_link(token)
    except Refusal as refusal:
        return render(request, "account/link_spent.html", {"sentence": refusal}, status=410)
    if found.purpose == Link.Purpose.KEY_ROTATION:
        return _rotation(request, user, token) if user else _sign_in_first(request, "an admin")
    has_account = Person.objects.filter(email=found.email).exists()
    joining = has_account and found.is_invitation
    if joining and user is None:
        return _sign_in_first(request, found.email)
    if "sso" in request.POST and not joining:
        return set_out(request, "use_link", back=request.path, token=token)
    form = _form_for(request, found, has_account)
    # A customer is rarely known to the provider, and can come back by a mailed link.
    sso_only = not (settings.PASSWORDS or has_account or found.purpose == Link.Purpose.CUSTOMER)
    if not sso_only and form.is_valid():
        with form.catching():
            return _use(request, found, token, form.cleaned_data, user if has_account else None)
    return render_form(
        request,
        "account/link.html",
        form,
        link=found,
        has_account=has_account,
        inviter=names_of([found.inviter_id]).get(found.inviter_id),
        joining=joining,
        sso_only=sso_only,
    )


def _sign_in_first(request: HttpRequest, who: str) -> HttpResponse:
    messages.info(request, f"Sign in as {who} to use this link.")
    return redirect(f"/accounts/login/?next={request.path}")


def _form_for(request: HttpRequest, found: Link, has_account: bool) -> Form:
    kind = Form
    if found.purpose == Link.Purpose.SIGN_IN:
        kind = MailedSignInForm if accounts.takes_over(found) else SignInForm
    elif not has_account:
        kind = NewCustomerForm if found.purpose == Link.Purpose.CUSTOMER else NewAccountForm
    form: Form = kind.of(request, initial={"email": found.email})
    if "email" in form.fields:
        form.fields["email"].disabled = found.is_invitation
    if not settings.PASSWORDS:
        form.fields.pop("password", None)
    return form


def _use(
    request: HttpRequest, found: Link, token: str, typed: dict[str, Any], user: User | None
) -> HttpResponse:
    password = typed.get("password", "")
    if found.purpose == Link.Purpose.FIRST_ACCOUNT:
        person = accounts.create_first_account(token=token, **typed)
    elif found.purpose == Link.Purpose.SIGN_IN:
        person = accounts.use_sign_in_link(token=token, new_password=password)
    elif user:
        accounts.accept_invitation(token=token, user=user)
        return redirect(found.landing)
    else:
        person = accounts.accept_invitation(
            token=token, user=None, name=typed["name"], password=password
        )
    return begin_session(request, person, accounts.BY_LINK, landing=found.landing)


def _rotation(request: HttpRequest, user: User, token: str) -> HttpResponse:
    require_admin(user)
    if request.method != "POST":
        return render(request, "account/rotation.html")
    require_recent_proof(request, "the signing key will be replaced")
    allow_rotation(user, token=token)
    messages.success(request, "Allowed. The command now rotates the key, and prints the new one.")
    return redirect("home")


urlpatterns = [path("link/<slug:token>/", link, name="link")]
