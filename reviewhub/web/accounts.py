"""Signing in through allauth, and the page that a one-time link opens."""

from typing import Any

from allauth.account import signals
from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.urls import urlpatterns as allauth_patterns
from allauth.account.utils import perform_login
from allauth.mfa import signals as mfa_signals
from allauth.mfa.models import Authenticator
from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.password_validation import validate_password
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import URLPattern, URLResolver, include, path
from django.views.decorators.debug import sensitive_post_parameters

from reviewhub.actions import accounts
from reviewhub.models import Link, Person
from reviewhub.queries.actors import User
from reviewhub.queries.people import names_of, usable_link
from reviewhub.queries.refusals import Refusal
from reviewhub.web.forms import Form, render_form
from reviewhub.web.pages import page, user_of

# No address changes and no resets by mail: an address is only ever vouched for by an inviter.
ALLAUTH_PAGES = {
    "account_login",
    "account_logout",
    "account_signup",
    "account_inactive",
    "account_reauthenticate",
    "account_change_password",
    "account_set_password",
}


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def authentication_failed(self, request: HttpRequest, **credentials: str) -> None:
        accounts.note_failed_sign_in(email=credentials.get("email", ""), factor="password")


@receiver(signals.user_logged_in)
def _signed_in(request: HttpRequest, user: Person, **_: Any) -> None:
    accounts.note_account_event(user_of(request, user), "account.signed_in")


@receiver(signals.user_logged_out)
def _signed_out(request: HttpRequest, user: Person | None, **_: Any) -> None:
    if user:
        accounts.note_account_event(user_of(request, user), "account.signed_out")


@receiver(mfa_signals.authentication_failed)
def _second_factor_failed(user: Person, **_: Any) -> None:
    accounts.note_failed_sign_in(email=user.email, factor="second factor")


FACTOR_ACTIONS = {
    mfa_signals.authenticator_added: "account.factor_added",
    mfa_signals.authenticator_removed: "account.factor_removed",
    mfa_signals.authenticator_reset: "account.factor_reset",
}


@receiver(list(FACTOR_ACTIONS))
def _factor_changed(
    signal: Any, request: HttpRequest, user: Person, authenticator: Authenticator, **_: Any
) -> None:
    # A passkey has entries of its own, which carry its public key.
    if authenticator.type != Authenticator.Type.WEBAUTHN:
        action = FACTOR_ACTIONS[signal]
        accounts.note_account_event(user_of(request, user), action, factor=authenticator.type)


@receiver([signals.password_changed, signals.password_set])
def _password_changed(request: HttpRequest, user: Person, **_: Any) -> None:
    accounts.note_account_event(user_of(request, user), "account.password_changed")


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


@login_not_required
@sensitive_post_parameters()
@page("GET", "POST")
def link(request: HttpRequest, user: User | None, token: str) -> HttpResponse:
    """Opening a link uses nothing up, since chat programs open links to preview them."""
    try:
        found = usable_link(token)
    except Refusal as refusal:
        return render(request, "account/link_spent.html", {"sentence": refusal}, status=410)
    has_account = Person.objects.filter(email=found.email).exists()
    if found.purpose == Link.Purpose.SIGN_IN:
        form = SignInForm.of(request)
    elif has_account:
        form = Form.of(request)
    else:
        kind = NewCustomerForm if found.purpose == Link.Purpose.CUSTOMER else NewAccountForm
        form = kind.of(request, initial={"email": found.email})
        form.fields["email"].disabled = found.is_invitation
    if has_account and found.is_invitation and user is None:
        messages.info(request, f"Sign in as {found.email} to accept the invitation.")
        return redirect(f"/accounts/login/?next={request.path}")
    if form.is_valid():
        with form.catching():
            return _use(request, found, token, form.cleaned_data, user if has_account else None)
    inviter = names_of([found.inviter_id]).get(found.inviter_id)
    return render_form(
        request, "account/link.html", form, link=found, has_account=has_account, inviter=inviter
    )


def _use(
    request: HttpRequest, found: Link, token: str, typed: dict[str, str], user: User | None
) -> HttpResponse:
    landing = f"/memory/{found.scope_id}/" if found.purpose == Link.Purpose.CUSTOMER else "/"
    if found.purpose == Link.Purpose.FIRST_ACCOUNT:
        person = accounts.create_first_account(token=token, **typed)
    elif found.purpose == Link.Purpose.SIGN_IN:
        person = accounts.use_sign_in_link(token=token, new_password=typed["password"])
    elif user:
        accounts.accept_invitation(token=token, user=user)
        return redirect(landing)
    else:
        person = accounts.accept_invitation(
            token=token, user=None, name=typed["name"], password=typed["password"]
        )
    # Through allauth, so that a second factor is still asked for.
    response: HttpResponse = perform_login(request, person, redirect_url=landing)
    return response


urlpatterns: list[URLPattern | URLResolver] = [
    path("link/<slug:token>/", link, name="link"),
    path("accounts/", include([each for each in allauth_patterns if each.name in ALLAUTH_PAGES])),
    path("accounts/2fa/", include("allauth.mfa.urls")),
]
