from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.utils import timezone

from reviewhub.actions import accounts
from reviewhub.actions.members import invite, set_roles
from reviewhub.models import Link, Person
from reviewhub.queries.access import access_of
from reviewhub.queries.actors import COMMAND
from reviewhub.queries.refusals import Forbidden, Refusal
from tests.support.world import PASSWORD, actions, at_once, client_of, token_of


@pytest.fixture
def guest():
    return Client(headers={"host": "localhost"})


def signed_in_as(client):
    return client.session.get("_auth_user_id")


def invitation(world, email, role="owner"):
    return urlsplit(invite(world.owner, scope_id=world.scope.id, email=email, roles=[role])).path


def set_account(by, user, *, admin=False, active=True):
    accounts.change_account(by, person_id=user.id, admin=admin, auditor=False, active=active)


def test_sign_up_is_closed(world, guest):
    response = guest.post("/accounts/signup/", {"email": "new@example.com", "password1": PASSWORD})
    assert "by invitation" in response.text
    assert not Person.objects.filter(email="new@example.com").exists()


def test_a_password_signs_in_an_active_account_whatever_the_address_case(world, guest):
    def sign_in(user, password):
        guest.post("/accounts/login/", {"login": user.person.email.upper(), "password": password})
        return signed_in_as(guest)

    set_account(world.admin, world.auditor, active=False)
    assert sign_in(world.auditor, PASSWORD) is None
    assert sign_in(world.owner, "wrong") is None
    assert sign_in(world.owner, "a\0b") is None
    assert sign_in(world.owner, PASSWORD) == world.owner.id
    assert actions(actor_id=world.owner.id)[-1] == "account.signed_in"


def test_an_invitation_makes_one_account_at_the_invited_address(world, guest):
    url = invitation(world, "New@Example.com")
    assert guest.get(url).status_code == 200
    guest.post(url, {"name": "New", "email": "other@example.com", "password": PASSWORD})
    assert Person.objects.get(id=signed_in_as(guest)).email == "new@example.com"
    assert guest.post(url).status_code == 410


def test_an_invitation_never_opens_an_existing_account(world, guest):
    url = invitation(world, "ADMIN@example.com")
    guest.post(url, {"name": "Other", "password": "another long password"})
    assert signed_in_as(guest) is None
    assert client_of(world.owner).post(url).status_code == 403
    with pytest.raises(Refusal, match="already has an account"):
        accounts.accept_invitation(token=token_of(url), user=None, name="Other", password="x")
    with pytest.raises(Refusal, match="signs nobody in"):
        accounts.use_sign_in_link(token=token_of(url))
    assert not access_of(world.admin, world.scope.id).rights

    client_of(world.admin).post(url)
    assert access_of(world.admin, world.scope.id)["own"]


def test_a_removed_member_cannot_return_by_an_unused_invitation(world):
    url = invitation(world, world.reviewer.person.email)
    set_roles(world.owner, scope_id=world.scope.id, person_id=world.reviewer.id, roles=[])
    assert client_of(world.reviewer).post(url).status_code == 410


def test_an_invitation_lapses_with_its_senders_role(world, guest):
    url = invitation(world, "new@example.com")
    set_roles(world.member("owner"), scope_id=world.scope.id, person_id=world.owner.id, roles=[])
    assert guest.post(url, {"name": "New", "password": PASSWORD}).status_code == 410
    assert signed_in_as(guest) is None


def test_accepting_a_site_role_does_not_undo_a_deactivation(world):
    link = accounts.invite_to_site(world.admin, email=world.owner.person.email, roles=["auditor"])
    set_account(world.admin, world.owner, active=False)
    with pytest.raises(Refusal, match="cancelled"):
        accounts.accept_invitation(token=token_of(link), user=world.owner)
    later = accounts.invite_to_site(world.admin, email=world.owner.person.email, roles=["auditor"])
    accounts.accept_invitation(token=token_of(later), user=world.owner)
    assert not Person.objects.get(id=world.owner.id).is_active


def test_a_sign_in_link_works_once_and_expires(world, guest):
    token, late = (token_of(accounts.issue_sign_in_link(COMMAND)) for _ in range(2))
    results = at_once(*[lambda: accounts.use_sign_in_link(token=token)] * 2)
    assert {type(each) for each in results} == {Person, Refusal}
    Link.objects.update(expires_at=timezone.now())
    assert guest.post(f"/link/{late}/").status_code == 410


def test_two_first_links_make_one_admin(db):
    def create(email):
        token = token_of(accounts.issue_sign_in_link(COMMAND))
        return lambda: accounts.create_first_account(
            token=token, name="Admin", email=email, password=PASSWORD
        )

    results = at_once(create("a@example.com"), create("b@example.com"))
    assert {type(each) for each in results} == {Person, Refusal}


def test_the_last_owner_and_the_last_admin_stay(world):
    with pytest.raises(Refusal, match="needs an owner"):
        set_roles(world.owner, scope_id=world.scope.id, person_id=world.owner.id, roles=[])
    for change in ({"admin": False}, {"admin": True, "active": False}):
        with pytest.raises(Refusal, match="only admin"):
            set_account(world.admin, world.admin, **change)


def test_an_admin_who_was_just_removed_cannot_restore_themselves(world):
    set_account(world.admin, world.owner, admin=True)
    set_account(world.admin, world.admin)
    with pytest.raises(Forbidden):
        set_account(world.admin, world.admin, admin=True)


def test_failed_sign_ins_are_limited_by_the_address_that_the_server_reports(db, guest):
    def limited(number, address):
        response = guest.post(
            "/accounts/login/",
            {"login": f"{number}@example.com", "password": "wrong"},
            REMOTE_ADDR=address,
            headers={"x-forwarded-for": f"198.51.100.{number}"},
        )
        return "Too many failed" in response.text

    assert [limited(number, "192.0.2.1") for number in range(11)] == [False] * 10 + [True]
    assert not limited(11, "192.0.2.2")
