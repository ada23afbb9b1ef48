import re
import time

import pytest
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from django.conf import settings as configured
from django.contrib.sessions.backends.db import SessionStore
from django.db import connection
from playwright.sync_api import expect

from reviewhub.actions.members import invite
from reviewhub.formats.dsse import open_envelope
from reviewhub.formats.statements import ApprovalStatement
from reviewhub.models import Approval, Erasure
from reviewhub.queries.installation import keys
from tests.proof.test_browser import plug_in_authenticator
from tests.signin.helpers import age
from tests.support.api import served
from tests.support.browser import follow, press, screenshot
from tests.support.world import token_of


@pytest.fixture
def site(world, settings, monkeypatch, page):
    # Playwright's event loop runs in this thread, which also reads the database.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    with served() as url:
        settings.PUBLIC_URL = url.replace("127.0.0.1", "localhost")
        yield settings.PUBLIC_URL
    # Django opened another connection for that loop.
    connection.close()


class Session:
    def __init__(self, page):
        cookies = {each["name"]: each["value"] for each in page.context.cookies()}
        self.session = SessionStore(cookies[configured.SESSION_COOKIE_NAME])


def code(secret, step):
    return format_hotp_value(hotp_value(secret, int(time.time()) // 30 + step))


def test_an_account_with_no_password_joins_signs_and_erases(world, sso, site, settings, page):
    # A code is typed some time after it is worked out.
    settings.PASSWORDS, settings.MFA_TOTP_TOLERANCE = False, 10
    # The provider's page names a style sheet on another host.
    page.route(re.compile("^https://"), lambda route: route.abort())
    proposal, subject = world.propose(), sso.knows("new", "new@example.com")
    roles = ["owner", "reviewer"]
    link = invite(world.owner, scope_id=world.scope.id, email="new@example.com", roles=roles)

    def at_the_provider():
        page.get_by_role("button", name="Continue with Example ID").click()
        page.locator("input[name=sub]").fill(subject)
        press(page, "Authorize", exact=True)

    def erase(row):
        age(Session(page))
        page.goto(f"{site}/review/{row.id}/erase/")
        page.get_by_label("to confirm").fill("erase this proposal")
        press(page, "Erase for good")
        expect(page.get_by_text("Prove that it is you")).to_be_visible()
        assert not Erasure.objects.filter(target_id=row.id).exists()

    page.goto(f"{site}/link/{token_of(link)}/")
    screenshot(page, "sso-invitation")
    at_the_provider()
    page.goto(f"{site}/accounts/sign-in/")
    screenshot(page, "ways-in")
    erase(world.propose("Never deploy on a Friday."))
    screenshot(page, "prove")
    at_the_provider()
    page.wait_for_url("**/erasures/*/")

    page.goto(f"{site}/accounts/2fa/totp/activate/")
    screenshot(page, "totp")
    secret = page.locator("#authenticator_secret").input_value()
    page.get_by_label("Authenticator code").fill(code(secret, 0))
    press(page, "Activate")
    page.context.clear_cookies()
    page.goto(f"{site}/review/{proposal.id}/")
    screenshot(page, "sso-sign-in")
    at_the_provider()
    page.get_by_label("Code").fill(code(secret, 1000))
    press(page, "Sign In")
    expect(page.get_by_text("Incorrect code")).to_be_visible()
    page.get_by_label("Code").fill(code(secret, 2))
    press(page, "Sign In")
    page.get_by_role("button", name="Approve and sign").click()
    expect(page.get_by_text("Signed.", exact=True)).to_be_visible()
    signed = open_envelope(Approval.objects.get().envelope, keys().public_keys)
    assert ApprovalStatement.decode(signed).signed_in_with == "oidc+totp"

    plug_in_authenticator(page)
    page.goto(f"{site}/accounts/2fa/webauthn/add/")
    press(page, "Add")
    erase(world.propose("Type checking uses MyPy."))
    screenshot(page, "prove-factors")
    follow(page, "Use a security key")
    press(page, "Use a security key")
    page.wait_for_url("**/erasures/*/")
    assert Erasure.objects.count() == 2
