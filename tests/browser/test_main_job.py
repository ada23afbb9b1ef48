"""From the one-time link to a verified chain, in Chromium, against a real `reviewhub serve`."""

import hashlib

import pytest
from playwright.sync_api import expect

from tests.support.browser import create_account, follow, press, screenshot, select_text
from tests.support.server import Server


def create_scope(page, name):
    page.get_by_label("Name").fill(name)
    screenshot(page, "new-scope")
    press(page, "Create scope")


def ask_and_check(page, question):
    page.get_by_label("Question", exact=True).fill(question)
    press(page, "Ask agents A and B")
    expect(page.get_by_text("Answers to check")).to_be_visible()
    for radio in page.get_by_label("Supported", exact=True).all():
        radio.check()
    screenshot(page, "run")
    messages = [
        page.request.get(link.evaluate("a => a.href")).body()
        for link in page.locator("a[href*='/messages/']").all()
    ]
    sessions = page.locator("dt:text('Session') + dd").all_inner_texts()
    assert len(set(sessions)) == len(messages) == 2
    press(page, "Save the check")
    return messages


def walk_the_main_job(page, server):
    create_account(page, server.first_link)
    create_scope(page, "releases")
    screenshot(page, "empty-scope")
    follow(page, "Add a source")
    page.get_by_label("Or paste its text").fill(
        "# Releases\n\nShip it 🚀 on Tuesday, not <b>Friday</b>.\n"
    )
    page.get_by_label("I permit").check()
    screenshot(page, "new-source")
    press(page, "Add source")

    select_text(page, "Tuesday")
    expect(page.get_by_label("Quote", exact=True)).to_have_value("Tuesday")
    page.get_by_label("Claim", exact=True).fill("Releases ship on <i>Tuesday</i>.")
    screenshot(page, "source")
    press(page, "Propose and review")

    expect(page.locator("mark")).to_have_text("Tuesday")
    expect(page.locator(".claim")).to_have_text("Releases ship on <i>Tuesday</i>.")
    shown = page.locator("#bytes").text_content().encode()
    assert hashlib.sha256(shown).hexdigest() == page.locator("#sha256").inner_text()
    page.get_by_role("button", name="Approve and sign").dblclick()

    expect(page.locator(".chain li.done")).to_have_count(5)
    messages = ask_and_check(page, "On which day do releases ship?")
    assert all(message.count(shown) == 1 for message in messages)
    expect(page.get_by_text("Verified", exact=True)).to_be_visible()
    expect(page.locator(".chain li.done")).to_have_count(7)
    screenshot(page, "verified")


def test_from_a_selected_passage_to_a_verified_chain(page, server):
    walk_the_main_job(page, server)

    follow(page, "Journal")
    expect(page.get_by_text("approval.signed")).to_have_count(1)
    screenshot(page, "journal")
    assert server.stop()[0] == 0


@pytest.mark.parametrize(
    ("name", "question", "rule"),
    [
        ("graphiti-claude-md.r1.txt", "What is the line length?", "Line length: 100 characters"),
        ("graphiti-claude-md.r2.txt", "Is Pyright type checking enforced?", "Pyright is enforced"),
        ("agentsmd-agents-md.txt", "Should new components prefer TypeScript?", "Prefer TypeScript"),
    ],
)
def test_a_real_rule_file_as_a_batch(page, server, shared, name, question, rule):
    create_account(page, server.first_link)
    create_scope(page, "rules")
    follow(page, "Add a source")
    page.get_by_label("Upload a file").set_input_files(shared / "samples" / name)
    press(page, "Add source")
    press(page, "Give permission")
    press(page, "Propose every rule")
    page.get_by_label("Tick all").check()
    rules = page.locator(".batch-item").count()
    page.evaluate("scrollTo(0, 0)")
    screenshot(page, f"batch-{name}")
    press(page, "Approve and sign")

    expect(page.locator(".badge.ok", has_text="Current")).to_have_count(min(rules, 50))
    screenshot(page, "records")
    first, second = ask_and_check(page, question)
    assert first == second
    assert first.count(b'"schemaVersion"') == rules
    if "/runs/" in page.url:
        page.locator(".batch-item", has_text=rule).get_by_role(
            "link", name="Evidence chain"
        ).first.click()
    expect(page.locator(".claim")).to_contain_text(rule)
    expect(page.get_by_text("Verified", exact=True)).to_be_visible()


def test_the_sample_scope_belongs_to_the_first_account(page, tmp_path):
    with Server(tmp_path, "--sample") as server:
        create_account(page, server.first_link)
        screenshot(page, "home")
        follow(page, "Start reviewing")
        expect(page.get_by_role("button", name="Approve and sign")).to_be_disabled()
        press(page, "Give permission")
        press(page, "Approve and sign")
        expect(page.locator(".claim")).to_contain_text("database migration")
        screenshot(page, "review")
        page.goto(f"{server.url}/review/")
        screenshot(page, "queue")

        page.goto(server.first_link)
        expect(page.get_by_text("This link no longer works")).to_be_visible()
        assert server.stop()[0] == 0
        server.start()
        page.context.clear_cookies()
        page.goto(server.command("login-link").stdout.strip())
        press(page, "Sign in")
        expect(page.get_by_role("link", name="sample")).to_have_count(1)
