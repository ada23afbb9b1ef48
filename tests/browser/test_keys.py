"""Reviewing without a mouse."""

import gzip
import re
import time

from playwright.sync_api import expect

from tests.browser.test_main_job import create_scope
from tests.support.browser import create_account, follow, press, screenshot

RULES = [f"Service {number} pages rota {number * 37}." for number in range(101, 121)]
CHORD = "Control+Enter"


def propose_rules(page, server, text):
    create_account(page, server.first_link)
    create_scope(page, "rules")
    follow(page, "Add a source")
    page.get_by_label("Or paste its text").fill(text)
    page.get_by_label("I permit").check()
    press(page, "Add source")
    press(page, "Propose every rule")
    expect(page.get_by_label("Tick all")).to_be_visible()


def shows(page, claim):
    """Waits as a reader does: until the claim is there, and the page takes a signature."""
    expect(page.locator("p.claim").first).to_have_text(claim)
    settled(page)


def settled(page):
    page.wait_for_load_state()
    expect(page.locator("html[data-settling]")).to_have_count(0)


def test_twenty_proposals_by_keyboard(page, server):
    propose_rules(page, server, "".join(f"- {rule}\n" for rule in RULES))
    keys, posts, assets = page.keyboard, [], {}
    page.on("request", lambda each: each.method == "POST" and posts.append(each))
    keys.press("u")
    expect(page.get_by_role("link", name="Start reviewing")).to_be_visible()
    settled(page)
    keys.press("?")
    expect(page.get_by_role("dialog", name="Keys")).to_be_visible()
    screenshot(page, "keys")
    keys.press("Escape")
    keys.press("/")
    expect(page.locator("#search")).to_be_focused()
    for key in ("Escape", "j", "j", "k", "Enter"):
        keys.press(key)
    shows(page, RULES[0])
    keys.press("j")
    shows(page, RULES[1])
    keys.press("k")
    shows(page, RULES[0])

    for script in page.evaluate("performance.getEntriesByType('resource').map(each => each.name)"):
        if re.search(r"\.(js|css)$", script):
            assets[script] = len(gzip.compress(page.request.get(script).body()))
    assert any(name.endswith("keys.js") for name in assets)
    assert sum(assets.values()) < 100_000

    # Typing is only typing: shortcut letters, the chord, and the Enter that confirms an IME word.
    reason = page.get_by_role("textbox", name="Reason")
    reason.focus()
    keys.type("jerks?/")
    keys.press(CHORD)
    keys.press("Escape")
    keys.press("r")
    devtools = page.context.new_cdp_session(page)
    devtools.send("Input.imeSetComposition", {"text": "誤", "selectionStart": 1, "selectionEnd": 1})
    devtools.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    devtools.send("Input.insertText", {"text": "誤り"})
    reason.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    expect(reason).to_have_value("jerks?/誤り")
    keys.press("Escape")
    page.locator("body").dispatch_event(
        "keydown", {"key": "Enter", "ctrlKey": True, "repeat": True}
    )
    expect(page.locator("p.claim").first).to_be_in_viewport()
    screenshot(page, "review")
    assert posts == []
    keys.press("r")
    keys.press("Enter")

    shows(page, RULES[1])
    keys.press("c")
    keys.type("Name the rota.")
    keys.press("Enter")

    shows(page, RULES[2])
    keys.press("e")
    expect(page.get_by_role("textbox", name="Claim")).to_be_focused()
    settled(page)
    keys.press("Control+a")
    keys.type(RULES[2].rstrip("."))
    keys.press(CHORD)
    shows(page, RULES[2].rstrip("."))

    # Pressed again while the next page takes two seconds to come, and the moment it does.
    page.add_init_script(
        """if (!sessionStorage.pressed) addEventListener("DOMContentLoaded", () => {
            sessionStorage.pressed = true;
            const chord = {key: "Enter", ctrlKey: true, bubbles: true};
            document.body.dispatchEvent(new KeyboardEvent("keydown", chord));
        })"""
    )
    page.route("**/review/prp_*/**", lambda route: (time.sleep(2), route.continue_()), times=1)
    page.evaluate(
        """() => [0, 150, 1000].forEach(wait => setTimeout(() => document.body.dispatchEvent(
            new KeyboardEvent("keydown", {key: "Enter", ctrlKey: true, bubbles: true})), wait))"""
    )
    shows(page, RULES[3])
    page.get_by_role("button", name="Approve and sign").dispatch_event("click", {"detail": 2})
    assert len(posts) == 4

    for rule in RULES[3:]:
        shows(page, rule)
        keys.press(CHORD)
    page.wait_for_url("**/records/**")
    assert len(posts) == 21
    for state, count in {"approved": 18, "rejected": 1, "changes_requested": 1}.items():
        page.goto(f"{server.url}/review/?state={state}")
        expect(page.locator("[data-row]")).to_have_count(count)


def test_a_batch_by_document(page, server):
    hidden = "Deploy from ma\u200bin."
    text = "# Rota\n\n" + "".join(f"- {rule}\n" for rule in (*RULES[:3], hidden, *RULES[3:5]))
    propose_rules(page, server, text)
    expect(page.locator(".document mark")).to_have_count(6)
    for passage in page.locator(".passage.quoted").all():
        mark, claim = (passage.locator(each).bounding_box() for each in ("mark", ".claim"))
        assert mark["x"] < claim["x"]
        assert abs(mark["y"] - claim["y"]) < 20
    settled(page)
    for key in "jxxjxx":
        page.keyboard.press(key)
    expect(page.locator("[data-tick]:checked")).to_have_count(3)
    page.get_by_label("Tick all").check()
    screenshot(page, "document")
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.keyboard.press(CHORD)
    expect(page.get_by_text("5 records signed")).to_be_visible()
    expect(page.locator("p.claim").first).to_contain_text("U+200B")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
