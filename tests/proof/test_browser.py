"""Chromium's virtual authenticator, against a real `reviewhub serve`."""

import json

from playwright.sync_api import expect

from tests.support.browser import create_account, download, follow, press, screenshot
from tests.support.server import Server


def plug_in_authenticator(page):
    devtools = page.context.new_cdp_session(page)
    devtools.send("WebAuthn.enable")
    options = {
        "protocol": "ctap2",
        "transport": "internal",
        "hasResidentKey": True,
        "hasUserVerification": True,
        "isUserVerified": True,
    }
    device = devtools.send("WebAuthn.addVirtualAuthenticator", {"options": options})
    return lambda command, **values: devtools.send(f"WebAuthn.{command}", device | values)


def test_one_touch_signs_a_decision_or_a_batch_and_the_bundle_shows_it(page, tmp_path):
    with Server(tmp_path / "server", "--sample") as server:
        device, asked = plug_in_authenticator(page), []
        page.on("request", lambda each: each.url.endswith("/passkey/") and asked.append(each))

        def touches():
            return device("getCredentials")["credentials"][0]["signCount"]

        create_account(page, server.first_link)
        page.goto(f"{server.url}/review/next/")
        press(page, "Give permission")
        scope_id = page.locator("[data-signs]").get_attribute("data-signs")
        press(page, "Approve and sign")
        expect(page.get_by_text("Signed.", exact=True)).to_be_visible()
        assert asked == []

        page.goto(f"{server.url}/accounts/2fa/")
        screenshot(page, "two-factor")
        follow(page, "Signing keys")
        follow(page, "Add a passkey")
        if "reauthenticate" in page.url:
            page.get_by_label("Password").fill("correct horse battery")
            press(page, "Confirm")
        press(page, "Add")
        page.goto(f"{server.url}/passkeys/")
        reviewer_key = page.locator(".hash").inner_text()
        screenshot(page, "signing-keys")

        page.goto(f"{server.url}/review/next/")
        device("setUserVerified", isUserVerified=False)
        page.get_by_role("button", name="Approve and sign").click()
        expect(page.get_by_text("Your passkey did not sign")).to_be_visible()
        screenshot(page, "passkey-refused")
        device("setUserVerified", isUserVerified=True)
        before = touches()
        page.get_by_role("button", name="Approve and sign").dblclick()
        expect(page.get_by_text("Signed.", exact=True)).to_be_visible()
        assert touches() == before + 1

        page.goto(f"{server.url}/review/batch/{scope_id}/")
        for box in page.locator("input[name=candidate]:enabled").all()[:3]:
            box.check()
        page.locator("[data-signs] button.primary").click()
        expect(page.get_by_text("3 records signed")).to_be_visible()
        assert touches() == before + 2

        page.goto(f"{server.url}/scopes/{scope_id}/export/")
        key = page.locator("#command").inner_text().split()[-1]
        screenshot(page, "export")
        download(page, "Download bundle").save_as(tmp_path / "button.zip")
        assert server.command("export", "--scope", "sample", "--out", "../cli.zip").returncode == 0
        assert server.command("verify", "../cli.zip", "--key", key).returncode == 0
        pinned = ("--key", key, "--reviewer-key", reviewer_key, "--json")
        found = json.loads(server.command("verify", "../button.zip", *pinned).stdout)
        # Only the first approval came before the passkey.
        assert [each["state"] for each in found["records"]] == ["tampered", *["incomplete"] * 4]

        page.goto(f"{server.url}/accounts/2fa/webauthn/")
        follow(page, "Remove")
        press(page, "Remove")
        page.goto(f"{server.url}/passkeys/")
        expect(page.get_by_text("Removed", exact=True)).to_be_visible()
        assert "Traceback" not in server.log, server.log
