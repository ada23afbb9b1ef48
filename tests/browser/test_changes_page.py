"""A rule file changes, and its one owner reviews the change in Chromium."""

from playwright.sync_api import expect

from tests.support.browser import create_account, follow, press, screenshot
from tests.support.world import RULES


def test_a_changed_source_is_reviewed_from_its_changes_page(page, server):
    create_account(page, server.first_link)
    page.get_by_label("Name").fill("handbook")
    press(page, "Create scope")
    follow(page, "Add a source")
    page.get_by_label("Or paste its text").fill(RULES)
    page.get_by_label("I permit").check()
    press(page, "Add source")
    expect(page.get_by_role("heading", name="Revisions")).to_be_visible()
    source = page.url
    press(page, "Propose every rule")
    page.get_by_label("Tick all").check()
    press(page, "Approve and sign")
    expect(page.get_by_text("3 records signed")).to_be_visible()

    page.goto(source)
    follow(page, "Add a revision")
    edited = RULES.replace("MyPy", "Pyright").replace("- Never deploy on a Friday.\n", "")
    page.get_by_label("Or paste its text").fill(edited)
    press(page, "Add revision")
    expect(page.get_by_role("heading", name="Gone from the source")).to_be_visible()
    screenshot(page, "changes")
    follow(page, "Type checking uses Pyright")
    expect(page.locator("ins").first).to_have_text("Pyright")
    screenshot(page, "update")
    press(page, "Approve and sign")
    page.get_by_label("Never deploy on a Friday").check()
    press(page, "Approve and sign ticked")
    expect(page.get_by_text("Nothing is left to review")).to_be_visible()
    page.goto(source)
    expect(page.get_by_role("link", name="Download the original")).to_have_count(2)
    screenshot(page, "revised-source")
