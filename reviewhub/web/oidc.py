"""The round trip to the OpenID Connect provider. Imported only where one is configured."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from time import time
from typing import Any

from allauth.socialaccount.internal.statekit import unstash_state
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from reviewhub.queries.identities import BY_OIDC, Asserted
from reviewhub.queries.refusals import Refusal

logger = logging.getLogger(__name__)


class _Flow(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    def get_provider(self) -> "_Provider":
        return _provider(self.request)

    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        return f"{settings.PUBLIC_URL}{reverse('account_sso_return')}"


class _Provider(OpenIDConnectProvider):  # type: ignore[misc]
    oauth2_adapter_class = _Flow
    pkce_enabled_default = True


def _provider(request: HttpRequest) -> _Provider:
    app = SocialApp(
        provider=_Provider.id,
        provider_id=BY_OIDC,
        client_id=settings.OIDC_CLIENT_ID,
        secret=settings.OIDC_CLIENT_SECRET,
        settings={"server_url": settings.OIDC_ISSUER.rstrip("/")},
    )
    return _Provider(request, app=app)


@contextmanager
def _talking() -> Iterator[None]:
    try:
        yield
    # The errors of `requests` are OSErrors. The rest come of a reply in the wrong shape.
    except (OAuth2Error, OSError, LookupError, ValueError, TypeError) as error:
        logger.warning("Single sign-on failed", exc_info=error)
        raise Refusal(
            "The sign-on provider could not be reached, or its answer could not be used. "
            "Try again. If it keeps failing, an admin will find where in the server's log."
        ) from None


def address_for(request: HttpRequest, cookie: str, *, afresh: bool) -> str:
    """Where to send the browser. `cookie` names the one that holds its errand."""
    nonce = secrets.token_urlsafe(16)
    asked = {"nonce": nonce} | ({"prompt": "login", "max_age": "0"} if afresh else {})
    with _talking():
        leaving = _provider(request).redirect(
            request, "login", data=cookie, auth_params=asked, nonce=nonce
        )
    return str(leaving.url)


def state_of(request: HttpRequest) -> dict[str, Any]:
    """Only once, and only in the browser that set out. Its `data` is that cookie's name."""
    state = unstash_state(request, state_id=request.GET.get("state", ""), provider_id=BY_OIDC)
    if state is None:
        raise Refusal("That sign-in was stopped, took too long or began in another browser.")
    return dict(state)


def asserted_by(request: HttpRequest, state: dict[str, Any]) -> Asserted:
    if "code" not in request.GET:
        raise Refusal("The sign-on provider did not sign you in.")
    provider = _provider(request)
    flow = provider.get_oauth2_adapter(request)
    with _talking():
        client = flow.get_client(request, provider.app)
        reply = flow.get_access_token_data(
            request, provider.app, client, pkce_code_verifier=state["pkce_code_verifier"]
        )
        login = flow.complete_login(request, provider.app, flow.parse_token(reply), response=reply)
        token, profile = (login.account.extra_data[each] for each in ("id_token", "userinfo"))
        # allauth has checked the issuer, audience and expiry, but neither of these.
        if token["nonce"] != state["nonce"] or token["sub"] != profile["sub"]:
            raise ValueError("The ID token is for another request or another person.")
        # One source for both, so that a verified address never vouches for another.
        address = profile if "email" in profile else token
        return Asserted(
            issuer=token["iss"],
            subject=token["sub"],
            email=str(address.get("email") or "").lower(),
            email_verified=address.get("email_verified") is True,
            name=str(profile.get("name") or "").strip()[:100],
            authenticated_at=min(float(token.get("auth_time") or 0), time()),
        )
