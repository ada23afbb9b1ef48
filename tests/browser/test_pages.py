"""Every page of the matrix in Chromium: accessible, and fit for a phone."""

import threading
from wsgiref.simple_server import WSGIRequestHandler, make_server

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.conf import settings
from django.core.servers.basehttp import ThreadedWSGIServer
from django.core.wsgi import get_wsgi_application
from playwright.sync_api import expect

from tests.support.browser import chromium_page, follow, press, screenshot, select_text
from tests.support.world import client_of
from tests.web.matrix.stage import Stage, all_cases


@pytest.fixture
def site(world):
    """The application on loopback, over the test's own database."""
    application = get_wsgi_application()
    with make_server("127.0.0.1", 0, application, ThreadedWSGIServer, WSGIRequestHandler) as served:
        threading.Thread(target=served.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://localhost:{served.server_port}"
        served.shutdown()


def cookie_of(user, site):
    key = client_of(user).session.session_key
    return {"name": settings.SESSION_COOKIE_NAME, "value": key, "url": site}


def test_every_page_is_accessible_in_light_and_dark_and_fits_a_phone(world, site):
    stage = Stage(world)
    cookies = {who: cookie_of(stage.people[who], site) for who in ("owner", "reviewer", "admin")}
    visits = [
        (f"{case.route}-{case.ids}", who, case.url(stage))
        for case in all_cases()
        if case.method == "GET" and not case.statuses
        for who in [next((who for who in ("reviewer", *cookies) if who in case.allowed), None)]
        if who
    ]
    visits += [
        ("own-members", "owner", f"/scopes/{stage.scope.id}/members/"),
        ("security", "owner", "/accounts/2fa/"),
        ("forbidden", "owner", "/people/"),
        ("not-found", "owner", "/nowhere/"),
    ]
    axe, faults = Axe(), []
    with chromium_page() as page:
        for name, who, url in visits:
            page.context.add_cookies([cookies[who]])
            reply = page.request.get(site + url)
            if "text/html" not in reply.headers["content-type"]:
                continue
            page.goto(site + url)
            for scheme, width in (("light", 1280), ("dark", 375)):
                page.emulate_media(color_scheme=scheme)
                page.set_viewport_size({"width": width, "height": 860})
                screenshot(page, f"{scheme}-{name}")
                # Only colours differ the second time.
                options = {"runOnly": ["color-contrast"]} if scheme == "dark" else {}
                found = axe.run(page, options={"resultTypes": ["violations"], **options})
                faults += [
                    f"{name} {scheme}: {each['id']} {each['nodes'][0]['html'][:100]}"
                    for each in found.response["violations"]
                ]
            if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                faults.append(f"{name} is wider than a phone")
            page.set_viewport_size({"width": 1280, "height": 860})
    assert not faults, "\n".join(faults)


def test_a_selection_in_a_crlf_upload_is_quoted_exactly(world, site):
    cookie = cookie_of(world.member("owner", "reviewer"), site)
    data = "# Releases\r\n\r\nMondays are quiet.\r\nShip it 🚀 on Tuesday\r\n".encode()
    with chromium_page() as page:
        page.context.add_cookies([cookie])
        page.goto(f"{site}/scopes/{world.scope.id}/sources/new/")
        file = {"name": "a.md", "mimeType": "text/markdown", "buffer": data}
        page.get_by_label("Upload a file").set_input_files(file)
        page.get_by_label("I permit").check()
        press(page, "Add source")
        page.wait_for_url("**/sources/src_*/")
        select_text(page, "Tuesday")
        expect(page.get_by_label("Quote", exact=True)).to_have_value("Tuesday")
        press(page, "Propose and review")

        expect(page.locator("mark")).to_have_text("Tuesday")
        assert '"sourceQuoteOrPointer": "Tuesday"' in page.locator("#bytes").text_content()
        digest, bar = (page.locator(each).bounding_box() for each in ("#sha256", ".sticky-actions"))
        assert digest["y"] + digest["height"] < bar["y"]
        page.goto(f"{site}/review/")
        follow(page, "Review by document")
        tick, claim = (page.locator(each).bounding_box() for each in ("[data-tick]", ".claim"))
        assert abs(tick["y"] - claim["y"]) < tick["height"]


def test_a_click_survives_a_refresh_between_press_and_release(world, site):
    world.approve(world.propose())  # no worker runs, so the list keeps refreshing
    cookie = cookie_of(world.member("reviewer"), site)
    with chromium_page() as page:
        page.context.add_cookies([cookie])
        page.goto(f"{site}/scopes/{world.scope.id}/")
        page.locator("#live a.text").hover()
        page.mouse.down()
        for _ in range(2):
            page.wait_for_event("requestfinished", lambda each: each.resource_type == "xhr")
        page.mouse.up()
        page.wait_for_url("**/records/rec_*/")
