"""Signing in through allauth: what it may offer, and what of it is journaled."""

from functools import wraps
from typing import Any

from allauth.account import signals
from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.urls import urlpatterns as allauth_patterns
from allauth.mfa import signals as mfa_signals
from allauth.mfa.models import Authenticator
from django.conf import settings
from django.core.exceptions import ValidationError
from django.dispatch import receiver
from django.http import HttpRequest
from django.urls import URLPattern, URLResolver, include, path, reverse

from reviewhub.actions import accounts
from reviewhub.models import Person
from reviewhub.queries.identities import has_identity
from reviewhub.queries.refusals import Forbidden
from reviewhub.web import account_page, links, sso
from reviewhub.web.authentication import proved_recently
from reviewhub.web.pages import user_of

# No address changes and no resets by mail: an address is only ever vouched for by an inviter.
ALLAUTH_PAGES = {
    "account_login",
    "account_logout",
    "account_signup",
    "account_inactive",
    "account_reauthenticate",
}
PASSWORD_PAGES = {"account_change_password", "account_set_password"}


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def pre_authenticate(self, request: HttpRequest, **credentials: str) -> None:
        if not settings.PASSWORDS:
            raise ValidationError("Passwords are turned off here.")
        super().pre_authenticate(request, **credentials)

    def is_reauthentication_required(self, **_: Any) -> bool:
        return not proved_recently(self.request)

    def get_reauthentication_methods(self, user: Person) -> list[dict[str, str]]:
        methods = [
            each
            for each in super().get_reauthentication_methods(user)
            if settings.PASSWORDS or each["id"] != "reauthenticate"
        ]
        if has_identity(user) or not methods:
            description = f"Use {settings.OIDC_NAME}"
            methods += [{"id": "sso", "description": description, "url": reverse("account_prove")}]
        return methods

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


@receiver(signals.authentication_step_completed)
def _proved(request: HttpRequest, user: Person, reauthenticated: bool = False, **_: Any) -> None:
    if reauthenticated:
        accounts.note_account_event(user_of(request, user), "account.reauthenticated")


def _while_passwords_are_on(pattern: URLPattern) -> URLPattern:
    @wraps(pattern.callback)
    def view(request: HttpRequest) -> Any:
        if not settings.PASSWORDS:
            raise Forbidden("Passwords are turned off here.")
        return pattern.callback(request)

    return URLPattern(pattern.pattern, view, name=pattern.name)


_from_allauth = [
    *(each for each in allauth_patterns if each.name in ALLAUTH_PAGES),
    *(_while_passwords_are_on(each) for each in allauth_patterns if each.name in PASSWORD_PAGES),
]
urlpatterns: list[URLPattern | URLResolver] = [
    *links.urlpatterns,
    *sso.urlpatterns,
    *account_page.urlpatterns,
    path("accounts/", include(_from_allauth)),
    path("accounts/2fa/", include("allauth.mfa.urls")),
]
