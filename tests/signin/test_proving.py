import re
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from django.db import connection
from oidc_provider_mock._storage import AuthorizationCode

from reviewhub.actions.keys import ask_to_rotate, give_up_rotation, rotate_key
from reviewhub.actions.retention import place_legal_hold
from reviewhub.actions.tokens import make_token
from reviewhub.cli.keys import rotate_once_allowed
from reviewhub.models import Entry, Erasure, LegalHold
from reviewhub.queries.actors import COMMAND
from reviewhub.queries.refusals import Refusal
from tests.signin.helpers import linked
from tests.support.keys import own_keys  # noqa: F401
from tests.support.server import wait_for
from tests.support.world import PASSWORD, actions, client_of
from tests.web.matrix.cases_site import POLICY

ASKED = "/accounts/reauthenticate/"


def test_every_way_to_erase_asks_first_and_changes_nothing(world):
    record, proposal = world.stored().record, world.propose("Type checking uses MyPy.")
    world.policy(personal=True)
    scope = f"/scopes/{world.scope.id}"
    place_legal_hold(world.owner, world.add_source("Kept."), reason="A case.")
    token = make_token(world.owner, scope_id=world.scope.id, name="T", rights=["withdraw"]).token
    rows = {"records": record, "review": proposal, "sources": world.source, "scopes": world.scope}
    posts = [
        *((f"/{area}/{row.id}/erase/", {"confirmation": "erase"}) for area, row in rows.items()),
        *((f"/memory/{row.id}/erase/", {"sure": "on"}) for row in (record, proposal)),
        (f"{scope}/removal/", {"days": 0}),
        (f"{scope}/policy/", POLICY | {"retention": 1}),
        (f"/legal-holds/{LegalHold.objects.get().id}/release/", {}),
        (f"{scope}/tokens/", {"name": "T", "rights": "withdraw", "days": 1}),
        (f"{scope}/tokens/", {"renew": token.id}),
    ]
    store = f"/stores/{world.scope.workspace_id}/{record.store.provider_id}"
    posts += [
        (f"{store}/delete/", {"name": record.store.provider_id}),
        (f"{store}/memories/{record.memory_id}/memver_1/redact/", {}),
    ]
    client, before = client_of(world.owner, recent=False), actions()
    for path, form in posts:
        assert client.post(path, form).get("Location") == f"{ASKED}?next={path.replace('/', '%2F')}"
    assert actions() == before
    # Stopping delivery must never wait for a password.
    client.post(f"/records/{record.id}/withdraw/")
    assert "record.withdrawn" in actions()


def test_an_old_session_cannot_make_a_new_owner_or_admin(world):
    scope, other, email = f"/scopes/{world.scope.id}", world.reviewer, "me@example.com"
    owner, admin = (client_of(each, recent=False) for each in (world.owner, world.admin))
    before = actions()
    for client, path, form in [
        (owner, f"{scope}/members/", {"email": email, "roles": "owner"}),
        (owner, f"{scope}/members/customer/", {"email": email}),
        (owner, f"{scope}/members/{other.id}/", {"roles": "owner"}),
        (owner, f"{scope}/transfer/", {"person": other.id}),
        (admin, f"{scope}/appoint/", {"email": other.person.email}),
        (admin, "/people/", {"email": email, "roles": "admin"}),
        (admin, f"/people/{other.id}/", {"admin": "on", "active": "on"}),
    ]:
        assert client.post(path, form).get("Location", "").startswith(ASKED), path
    assert actions() == before
    # Taking access away never waits.
    assert owner.post(f"{scope}/members/{other.id}/").url == f"{scope}/members/"
    assert admin.post(f"/people/{other.id}/").url == "/people/"

    owner.post(path := f"{scope}/members/", {"email": email, "roles": "owner"})
    assert "/link/" in owner.post(ASKED, {"password": PASSWORD, "next": path}).text


def test_the_customers_erasure_goes_on_after_the_right_password_only(world):
    world.policy(personal=True)
    client, path = client_of(world.owner, recent=False), f"/memory/{world.scope.id}/erase/"
    client.post(path, {"sure": "on"})
    assert client.post(ASKED, {"password": "wrong", "next": path}).status_code == 200
    assert not Erasure.objects.exists()
    done = client.post(ASKED, {"password": PASSWORD, "next": path})
    assert (done.url, Erasure.objects.count()) == (f"/memory/{world.scope.id}/", 1)
    assert "account.reauthenticated" in actions(actor_id=world.owner.id)


def test_single_sign_on_proves_only_the_linked_identity_and_only_afresh(
    world, sso, guest, monkeypatch
):
    subject, path = linked(sso, world.owner, "owner"), f"/scopes/{world.scope.id}/erase/"
    prove = f"/accounts/prove/?next={path}"
    with monkeypatch.context() as patched:
        # A provider that lets people through on the strength of an old sign-in.
        patched.setattr(AuthorizationCode, "get_auth_time", lambda _: int(time.time()) - 3600)
        sso.through(guest, "/accounts/sso/", subject)
        assert guest.post(path, {"confirmation": "erase this scope"}).url.startswith(ASKED)
        assert "did not report a new sign-in" in sso.through(guest, prove, subject).text
    assert "not the one" in sso.through(guest, prove, linked(sso, world.admin, "admin")).text
    assert not Erasure.objects.exists()
    assert "prompt=login" in guest.post(prove)["Refresh"]
    page = sso.through(guest, prove, subject)
    assert page.request["PATH_INFO"] == f"/erasures/{Erasure.objects.get().id}/"


@pytest.mark.usefixtures("own_keys")
def test_a_rotation_waits_for_an_admin_who_has_just_proved_it(world, guest, capsys):
    link, _ = ask_to_rotate(COMMAND)
    with pytest.raises(Refusal, match="No admin allowed"):
        rotate_key(COMMAND, link)

    def command():
        try:
            rotate_once_allowed()
        finally:
            connection.close()

    printed = []

    def address():
        printed.append(capsys.readouterr().err)
        return re.search(r"http\S+/\n", "".join(printed))

    with ThreadPoolExecutor() as pool:
        running = pool.submit(command)
        try:
            path = urlsplit(wait_for(address)[0].strip()).path
            assert guest.post(path).url.startswith("/accounts/login/")
            assert client_of(world.owner).post(path).status_code == 403
            admin = client_of(world.admin, recent=False)
            assert "Allow the rotation" in admin.get(path).text
            assert admin.post(path).url.startswith(ASKED)
            assert "key.rotated" not in actions()
            admin.post(ASKED, {"password": PASSWORD, "next": path})
            running.result(60)
        finally:
            # Ends the command's link too, so that a failure above does not leave it waiting.
            give_up_rotation(COMMAND, ask_to_rotate(COMMAND)[0])
    assert world.admin.id.encode() in bytes(Entry.objects.get(action="key.rotated").header)
