"""Nothing of a removed person's works, and nothing comes back if they do."""

import time
from urllib.parse import urlsplit

import pytest
from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal.auth import TOTP, format_hotp_value, generate_totp_secret, hotp_value

from reviewhub.actions.accounts import accept_invitation, change_account, issue_sign_in_link
from reviewhub.actions.members import invite
from reviewhub.actions.recovery import reset_account
from reviewhub.queries.actors import COMMAND
from tests.signin.helpers import invitation, who
from tests.support.api import api_of
from tests.support.audit import assert_audit_passes
from tests.support.world import PASSWORD, client_of, token_of


def set_active(world, user, active):
    change_account(world.admin, person_id=user.id, admin=False, auditor=False, active=active)


def from_the_scope(world, user):
    client_of(world.owner).post(f"/scopes/{world.scope.id}/members/{user.id}/")
    yield
    link = invite(world.owner, scope_id=world.scope.id, email=user.person.email, roles=["owner"])
    accept_invitation(token=token_of(link), user=user)
    yield


def by_deactivation(world, user):
    client_of(world.admin).post(f"/people/{user.id}/")
    yield
    set_active(world, user, True)
    yield


def by_a_reset(world, user):
    reset_account(COMMAND, email=user.person.email)
    yield


@pytest.mark.parametrize("removal", [from_the_scope, by_deactivation, by_a_reset])
def test_sessions_tokens_links_and_invitations_end_for_good(world, guest, removal):
    user = world.member("owner")
    # Each is looked at only once, since a request with an ended session deletes it.
    sessions = [client_of(user), client_of(user)]
    api, bystander = api_of(world, "read", by=user), client_of(world.reviewer)
    links = [
        invitation(world, "friend@example.com", by=user),
        invitation(world, user.person.email),
        urlsplit(issue_sign_in_link(COMMAND, email=user.person.email)).path,
    ]
    scope = f"/scopes/{world.scope.id}"
    assert sessions[0].get(f"{scope}/").status_code == api.get(scope).status_code == 200
    assert {client_of(user).get(each).status_code for each in links} == {200}

    for _ in removal(world, user):
        assert sessions.pop().get(f"{scope}/").url.startswith("/accounts/login/")
        assert api.get(scope).status_code == 401
        assert {guest.get(each).status_code for each in links} == {410}
    assert who(bystander) == world.reviewer.id
    assert_audit_passes()


def test_a_sign_in_that_waits_for_its_second_factor_ends_too(world, guest):
    TOTP.activate(world.owner.person, secret := generate_totp_secret())
    guest.post("/accounts/login/", {"login": world.owner.person.email, "password": PASSWORD})
    set_active(world, world.owner, False)
    set_active(world, world.owner, True)
    code = format_hotp_value(hotp_value(secret, int(time.time()) // 30))
    assert guest.post("/accounts/2fa/authenticate/", {"code": code}).url == "/accounts/login/"
    assert who(guest) is None


def test_a_reset_leaves_its_link_as_the_only_way_in(world, guest):
    TOTP.activate(world.owner.person, generate_totp_secret())
    link = reset_account(COMMAND, email=world.owner.person.email)
    guest.post("/accounts/login/", {"login": world.owner.person.email, "password": PASSWORD})
    assert (who(guest), Authenticator.objects.count()) == (None, 0)
    guest.post(urlsplit(link).path)
    assert who(guest) == world.owner.id
