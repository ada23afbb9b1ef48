"""Beginning a browser session, and asking again who it is before something irreversible."""

from datetime import timedelta
from time import time

from allauth.account.authentication import get_authentication_records
from allauth.account.internal.flows.login import record_authentication
from allauth.account.utils import perform_login
from allauth.core.exceptions import ReauthenticationRequired
from django.contrib import messages
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse

from reviewhub.models import Person
from reviewhub.queries.identities import BY_OIDC

RECENT_SECONDS = 300
# The provider does not say when it shuts someone out, so it is asked again each day.
OIDC_SESSION = timedelta(hours=12)


def begin_session(
    request: HttpRequest, person: Person, method: str, *, landing: str, at: float | None = None
) -> HttpResponse:
    """Through allauth, so that a second factor is still asked for. `at` is now by default."""
    logout(request)
    if method == BY_OIDC:
        request.session.set_expiry(OIDC_SESSION)
    record_authentication(request, person, method, at=at)
    response: HttpResponse = perform_login(request, person, redirect_url=landing)
    return response


def is_recent(moment: float) -> bool:
    return time() - moment < RECENT_SECONDS


def proved_recently(request: HttpRequest) -> bool:
    return any(is_recent(each["at"]) for each in get_authentication_records(request, request.user))


def require_recent_proof(request: HttpRequest, then: str) -> None:
    """allauth keeps the request, and repeats it once the person has proved who they are."""
    if not proved_recently(request):
        messages.info(request, f"Prove that it is you, and {then}. Nothing has changed yet.")
        raise ReauthenticationRequired
