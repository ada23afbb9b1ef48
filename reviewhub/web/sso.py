"""Single sign-on: setting out for the provider on an errand, and finishing it on return."""

import secrets
from datetime import timedelta

from allauth.account.internal.flows.login import record_authentication
from allauth.account.internal.flows.reauthentication import resume_request
from allauth.account.utils import get_next_redirect_url
from allauth.core.ratelimit import consume_or_429
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.core import signing
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.utils.http import urlencode

from reviewhub.actions import accounts
from reviewhub.actions.identities import link_identity
from reviewhub.models import Link
from reviewhub.queries.actors import User
from reviewhub.queries.identities import BY_OIDC, Asserted, has_identity, person_with
from reviewhub.queries.people import usable_link
from reviewhub.queries.refusals import NotVisible, Refusal
from reviewhub.web.authentication import begin_session, is_recent
from reviewhub.web.pages import page

# As long as allauth keeps the round trip's state.
ERRAND_LIFETIME = timedelta(minutes=10)


def set_out(request: HttpRequest, kind: str, *, back: str, **errand: str) -> HttpResponse:
    """`back` is the page that shows a refusal."""
    if not settings.OIDC_ISSUER:
        raise NotVisible
    from reviewhub.web import oidc

    limited: HttpResponse | None = consume_or_429(request, action="login")
    if limited:
        return limited
    # An errand can hold a link's token, so the browser keeps it and the session table does not.
    cookie = f"reviewhub_errand_{secrets.token_hex(8)}"
    try:
        address = oidc.address_for(request, cookie, afresh=kind in ("prove", "link"))
    except Refusal as refusal:
        return _refused(request, refusal, back)
    # Not a redirect: `form-action` would have to list every host that the provider passes through.
    response = render(request, "account/leaving.html", {"address": address})
    response["Refresh"] = f"0; url={address}"
    response.set_cookie(
        cookie,
        signing.dumps(errand | {"kind": kind, "back": back}, salt=cookie, compress=True),
        max_age=ERRAND_LIFETIME,
        path=reverse("account_sso_return"),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def _errand_in(request: HttpRequest, cookie: str) -> dict[str, str]:
    try:
        return dict(signing.loads(request.COOKIES.get(cookie, ""), salt=cookie))
    except signing.BadSignature:
        raise Refusal("That sign-in took too long, or its cookie was lost. Start again.") from None


def _refused(request: HttpRequest, refusal: Refusal, back: str) -> HttpResponse:
    messages.error(request, str(refusal))
    return redirect(back)


def _next(request: HttpRequest) -> str:
    return str(get_next_redirect_url(request) or "/")


@login_not_required
@page("POST")
def start(request: HttpRequest, user: User | None) -> HttpResponse:
    back = f"{reverse('account_login')}?{urlencode({'next': _next(request)})}"
    return set_out(request, "sign_in", back=back, next=_next(request))


@page("GET", "POST")
def prove(request: HttpRequest, user: User) -> HttpResponse:
    """Re-authentication for an account that has single sign-on, or nothing at all."""
    if request.method == "POST":
        return set_out(request, "prove", back=request.get_full_path(), next=_next(request))
    return render(request, "account/prove.html", {"linked": has_identity(user.person)})


@login_not_required
@page("GET")
def finish(request: HttpRequest, user: User | None) -> HttpResponse:
    if not settings.OIDC_ISSUER:
        raise NotVisible
    from reviewhub.web import oidc

    back = reverse("home" if user else "account_login")
    try:
        state = oidc.state_of(request)
        errand = _errand_in(request, state["data"])
        back = errand["back"]
        asserted = oidc.asserted_by(request, state)
        match errand["kind"]:
            case "sign_in":
                return _sign_in(request, asserted, errand["next"])
            case "use_link":
                return _use_link(request, asserted, errand["token"])
            case "link" if user:
                link_identity(user, asserted)
                update_session_auth_hash(request, user.person)
                messages.success(request, "Single sign-on is linked.")
                return redirect(back)
            case "prove" if user:
                _prove(request, user, asserted)
            case _:
                raise Refusal("You were signed out meanwhile. Sign in, and start again.")
    except Refusal as refusal:
        return _refused(request, refusal, back)
    request.GET = QueryDict(urlencode({"next": errand["next"]}))
    resumed: HttpResponse = resume_request(request)
    return resumed


def _sign_in(request: HttpRequest, asserted: Asserted, landing: str) -> HttpResponse:
    person = person_with(asserted)
    if person is None or not person.is_active:
        accounts.note_failed_sign_in(email=person.email if person else "", factor=BY_OIDC)
        raise Refusal(
            "No active account here is linked to that identity. Open your invitation, or sign "
            "in another way and link it under Sign-in in your account menu."
        )
    # The provider may have let them through unasked, so its time counts and not ours.
    return begin_session(request, person, BY_OIDC, landing=landing, at=asserted.authenticated_at)


def _use_link(request: HttpRequest, asserted: Asserted, token: str) -> HttpResponse:
    link = usable_link(token)
    name = asserted.name or asserted.email.partition("@")[0][:100]
    if link.purpose == Link.Purpose.SIGN_IN:
        person = accounts.use_sign_in_link(token=token, asserted=asserted)
    elif link.is_invitation:
        person = accounts.accept_invitation(token=token, user=None, name=name, asserted=asserted)
    elif "@" in asserted.email:
        person = accounts.create_first_account(
            token=token, name=name, email=asserted.email, asserted=asserted
        )
    else:
        raise Refusal("The sign-on provider gave no email address for you.")
    return begin_session(request, person, BY_OIDC, landing=link.landing)


def _prove(request: HttpRequest, user: User, asserted: Asserted) -> None:
    if person_with(asserted) != user.person:
        accounts.note_failed_sign_in(email=user.person.email, factor=BY_OIDC)
        raise Refusal("That identity is not the one that is linked to your account.")
    if not is_recent(asserted.authenticated_at):
        raise Refusal(
            "The provider did not report a new sign-in. Sign out there and try again, or ask an "
            "admin for a sign-in link."
        )
    record_authentication(request, user.person, BY_OIDC, reauthenticated=True)


urlpatterns = [
    path("accounts/sso/", start, name="account_sso"),
    path("accounts/sso/return/", finish, name="account_sso_return"),
    path("accounts/prove/", prove, name="account_prove"),
]
