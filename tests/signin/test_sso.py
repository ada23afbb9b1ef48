import os
import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from reviewhub import tasks
from reviewhub.actions.accounts import change_account, issue_sign_in_link
from reviewhub.models import Person
from reviewhub.models.people import Identity
from reviewhub.queries.actors import COMMAND
from tests.signin.helpers import age, invitation, linked, who
from tests.support.audit import assert_audit_passes
from tests.support.world import PASSWORD, actions, client_of, token_of

SIGN_IN, WAYS_IN = "/accounts/sso/", "/accounts/sign-in/"


def test_an_address_alone_opens_nothing_even_if_verified_or_invited(world, sso, guest):
    invitation(world, "new@example.com")
    people = Person.objects.count()
    for email in (world.owner.person.email, "new@example.com"):
        for verified in (True, False):
            page = sso.through(guest, SIGN_IN, sso.knows("stranger", email, verified))
            assert "No active account here is linked" in page.text
    assert (who(guest), Person.objects.count(), Identity.objects.count()) == (None, people, 0)
    assert actions()[-1] == "account.sign_in_failed"


def test_an_invitation_takes_only_its_own_address_and_only_a_verified_one_confirms(
    world, sso, guest
):
    url = invitation(world, "new@example.com")
    page = sso.through(guest, url, sso.knows("other", "other@example.com"), sso="")
    assert "knows you as other@example.com" in page.text
    taken = sso.knows(linked(sso, world.owner, "owner"), "new@example.com")
    assert "belongs to another account" in sso.through(guest, url, taken, sso="").text
    assert who(guest) is None

    sso.through(guest, url, sso.knows("new", "New@example.com", verified=False), sso="")
    person = Person.objects.get(id=who(guest))
    assert (person.has_usable_password(), person.vouched_by) == (False, [world.owner.id])
    sso.through(guest, invitation(world, "b@example.com"), sso.knows("b", "b@example.com"), sso="")
    assert Person.objects.get(id=who(guest), email="b@example.com").vouched_by == []
    assert "only way to sign in" in guest.post(WAYS_IN, {"unlink": ""}).text
    assert_audit_passes()


def test_linking_and_unlinking_need_a_recent_proof_and_are_journaled(world, sso, guest):
    client, subject = client_of(world.owner, recent=False), sso.knows("o", "any@example.com")
    assert client.post(WAYS_IN).url.startswith("/accounts/reauthenticate/")
    sso.through(client, "/accounts/reauthenticate/", subject, password=PASSWORD, next=WAYS_IN)
    landed = sso.through(guest, SIGN_IN, subject, next="/scopes/")
    assert (who(guest), landed.request["PATH_INFO"]) == (world.owner.id, "/scopes/")
    assert guest.session.get_expiry_age() <= 12 * 3600

    age(client)
    assert client.post(WAYS_IN, {"unlink": ""}).url.startswith("/accounts/reauthenticate/")
    client.post("/accounts/reauthenticate/", {"password": PASSWORD, "next": WAYS_IN})
    assert (who(client), who(guest)) == (world.owner.id, None)
    stranger = Client(headers={"host": "localhost"})
    assert "No active account" in sso.through(stranger, SIGN_IN, subject).text
    mine = [each for each in actions(actor_id=world.owner.id) if "identity" in each]
    assert (mine, Identity.objects.count()) == (
        ["account.identity_linked", "account.identity_unlinked"],
        0,
    )


def test_a_deactivated_person_cannot_come_back(world, sso, guest):
    subject = linked(sso, world.reviewer, "reviewer")
    change_account(
        world.admin, person_id=world.reviewer.id, admin=False, auditor=False, active=False
    )
    assert "No active account" in sso.through(guest, SIGN_IN, subject).text
    again = invitation(world, world.reviewer.person.email)
    assert guest.post(again, {"sso": ""}).url.startswith("/accounts/login/")
    elsewhere = invitation(world, "renamed@example.com")
    sso.through(guest, elsewhere, sso.knows(subject, "renamed@example.com"), sso="")
    assert who(guest) is None
    assert not Person.objects.filter(email="renamed@example.com").exists()


def test_an_answer_counts_once_and_only_for_the_request_that_asked(world, sso, guest, settings):
    subject, other = linked(sso, world.owner, "owner"), Client(headers={"host": "localhost"})
    leaving = guest.post(SIGN_IN, {"next": "https://elsewhere.example/"})
    assert parse_qs(urlsplit(leaving["Refresh"][7:]).query)["code_challenge_method"] == ["S256"]
    back = sso.answer(leaving, subject)
    assert "another browser" in other.get(back, follow=True).text
    assert guest.get(back).url == "/"
    assert "another browser" in guest.get(back, follow=True).text

    leaving = other.post(SIGN_IN)
    leaving["Refresh"] = leaving["Refresh"].replace("nonce=", "nonce=x")
    assert "could not be used" in other.get(sso.answer(leaving, subject), follow=True).text
    denied = sso.answer(other.post(SIGN_IN), subject).replace("code=", "error=")
    assert "did not sign you in" in other.get(denied, follow=True).text
    settings.OIDC_ISSUER += "/missing"
    assert "could not be reached" in other.post(SIGN_IN, follow=True).text
    assert who(other) is None


def test_without_passwords_none_is_taken_and_a_link_brings_an_account_over(
    world, sso, guest, settings
):
    earlier = client_of(world.owner)
    settings.PASSWORDS = False
    assert who(earlier) is None
    assert 'type="password"' not in guest.get("/accounts/login/").text
    typed = {"login": world.owner.person.email, "password": PASSWORD}
    assert "turned off" in guest.post("/accounts/login/", typed).text
    guest.post(invitation(world, "new@example.com"), {"name": "New", "password": PASSWORD})
    assert (who(guest), Person.objects.filter(email="new@example.com").count()) == (None, 0)

    link = urlsplit(issue_sign_in_link(COMMAND, email=world.owner.person.email)).path
    sso.through(guest, link, sso.knows("owner", world.owner.person.email), sso="")
    assert who(guest) == world.owner.id
    assert guest.get("/accounts/password/change/").status_code == 403
    assert guest.get("/accounts/reauthenticate/").url.startswith("/accounts/prove/")


def test_a_sign_on_that_nobody_finishes_is_not_kept(world, sso, guest):
    guest.post("/accounts/sso/")
    Session.objects.filter(pk=guest.session.session_key).update(expire_date=timezone.now())
    live = client_of(world.owner).session.session_key
    tasks.app.tasks["reviewhub.discard_expired_sessions"]()
    assert [each.pk for each in Session.objects.all()] == [live]


def test_a_links_token_waits_in_the_browser_and_never_in_the_session_table(world, sso, guest):
    url, subject = invitation(world, "new@example.com"), sso.knows("new", "new@example.com")
    first, second = (guest.post(url, {"sso": ""}) for _ in range(2))
    guest.post(SIGN_IN, {"next": url})
    [kept] = [str(each.get_decoded()) for each in Session.objects.all()]
    assert token_of(url) not in kept

    [cookie] = [name for name in second.cookies if "errand" in name]
    guest.cookies[cookie] = "changed"
    assert "Start again" in guest.get(sso.answer(second, subject), follow=True).text
    guest.get(sso.answer(first, subject))
    assert Person.objects.get(id=who(guest)).email == "new@example.com"


def test_replacing_an_identity_signs_out_whoever_came_by_the_old_one(world, sso, guest):
    sso.through(guest, SIGN_IN, linked(sso, world.owner, "old"))
    assert who(guest) == world.owner.id
    client = client_of(world.owner)
    sso.through(client, WAYS_IN, sso.knows("new", "new@example.com"))
    assert (who(client), who(guest)) == (world.owner.id, None)

    link = urlsplit(issue_sign_in_link(COMMAND, email=world.owner.person.email)).path
    sso.through(guest, link, sso.knows("third", "third@example.com"), sso="")
    assert (who(client), who(guest)) == (None, world.owner.id)


def test_the_first_account_can_come_by_single_sign_on(db, sso, guest):
    link = urlsplit(issue_sign_in_link(COMMAND)).path
    sso.through(guest, link, sso.knows("first", "first@example.com"), sso="")
    assert Person.objects.get(id=who(guest), email="first@example.com").is_admin


def test_an_installation_without_a_provider_loads_none_of_its_libraries(tmp_path):
    script = (
        "import django, sys; django.setup(); import reviewhub.web.urls;"
        "print([m for m in ('requests', 'jwt', 'oauthlib', 'allauth.socialaccount.models')"
        " if m in sys.modules])"
    )
    own = {"DJANGO_SETTINGS_MODULE": "reviewhub.settings", "REVIEWHUB_DATA": str(tmp_path)}
    run = subprocess.run([sys.executable, "-c", script], env=os.environ | own, capture_output=True)
    assert run.stdout.strip() == b"[]", run.stderr
