"""Passkeys: following allauth's enrolments, showing public keys, and asking for a touch."""

from typing import Any

from allauth.mfa import signals
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import path
from fido2 import cbor

from reviewhub.actions.approvals import ask_for_touch
from reviewhub.actions.passkeys import enrol_passkey, remove_passkey
from reviewhub.models import Person
from reviewhub.models.passkeys import relying_party_id
from reviewhub.queries.actors import User
from reviewhub.web.pages import page, user_of


class MfaAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    def get_public_key_credential_rp_entity(self) -> dict[str, str]:
        return {"id": relying_party_id(), "name": "ReviewHub"}


def _credential_of(authenticator: Authenticator) -> Any:
    if authenticator.type != Authenticator.Type.WEBAUTHN:
        return None
    return authenticator.wrap().authenticator_data.credential_data


@receiver(signals.authenticator_added)
def _added(request: HttpRequest, user: Person, authenticator: Authenticator, **_: Any) -> None:
    if credential := _credential_of(authenticator):
        enrol_passkey(
            user_of(request, user),
            credential_id=credential.credential_id,
            cose_key=cbor.encode(credential.public_key),
        )


@receiver(signals.authenticator_removed)
def _removed(request: HttpRequest, user: Person, authenticator: Authenticator, **_: Any) -> None:
    if credential := _credential_of(authenticator):
        remove_passkey(user_of(request, user), credential_id=credential.credential_id)


@page("GET")
def passkeys(request: HttpRequest, user: User) -> HttpResponse:
    context = {"passkeys": user.person.passkeys.order_by("-id"), "site": relying_party_id()}
    return render(request, "proof/passkeys.html", context)


@page("POST")
def challenge(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    """Takes the fields of an approving form. A batch puts the proposal's ID before each token."""
    tokens = [each.rpartition(" ")[2] for each in request.POST.getlist("candidate")]
    return JsonResponse(ask_for_touch(user, scope_id=scope_id, tokens=tokens))


urlpatterns = [
    path("passkeys/", passkeys, name="passkeys"),
    path("scopes/<id:scope_id>/passkey/", challenge, name="passkey_challenge"),
]
