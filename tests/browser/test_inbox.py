"""With no account: an agent's note and a dream's finding become proposals."""

from playwright.sync_api import expect

from tests.support.browser import create_account, follow, press, screenshot, wait_until_set_up


def test_from_a_new_inbox_to_a_dreams_proposals(page, server):
    create_account(page, server.first_link)
    page.get_by_label("Name", exact=True).fill("office")
    press(page, "Create scope")
    wait_until_set_up(page)
    follow(page, "Stores")
    page.get_by_label("Name", exact=True).fill("Team notes")
    page.get_by_role("button", name="Create", exact=True).click()
    follow(page, "Proposals, sessions and dreams")
    follow(page, "Start a session")
    page.get_by_label("Task").fill("Remember that invoices go out on Mondays.\nWe close at six.")
    screenshot(page, "inbox-new-session")
    press(page, "Start the session")
    expect(page.get_by_text("I noted it in /mnt/memory/team-notes/notes.md")).to_be_visible()
    screenshot(page, "inbox-session")
    follow(page, "Open the inbox")
    expect(page.get_by_text("1 proposal")).to_be_visible()
    screenshot(page, "inbox")
    follow(page, "Start a dream")
    expect(page.get_by_text("A dream has no spending cap")).to_be_visible()
    screenshot(page, "inbox-new-dream")
    press(page, "Start the dream")
    expect(page.locator("ins")).to_contain_text("We close at six.")
    expect(page.get_by_role("link", name="1 proposal")).to_be_visible()
    screenshot(page, "inbox-dream")
    follow(page, "1 proposal")
    follow(page, "We close at six.")
    expect(page.get_by_text("by session sesn_")).to_be_visible()
    screenshot(page, "inbox-proposal")
