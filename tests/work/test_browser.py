"""From adding a working agent to its session's ID, in Chromium."""

from playwright.sync_api import expect

from benchmarks.server import wait_for
from tests.support.browser import (
    create_account,
    follow,
    press,
    screenshot,
    select_text,
    wait_until_set_up,
)


def test_an_owner_adds_an_agent_with_a_repository_and_starts_its_session(page, server):
    create_account(page, server.first_link)
    page.get_by_label("Name").fill("shop")
    press(page, "Create scope")
    wait_until_set_up(page)
    home = page.url
    follow(page, "Add a source")
    page.get_by_label("Or paste its text").fill("Deploy only from main.\n")
    page.get_by_label("I permit").check()
    press(page, "Add source")
    select_text(page, "Deploy only from main.")
    page.get_by_label("Claim", exact=True).fill("Deploy only from main.")
    press(page, "Propose")
    page.goto(f"{server.url}/review/next/")
    press(page, "Approve")

    page.goto(f"{home}agents/")
    follow(page, "Add a working agent")
    page.get_by_label("Repository (optional)").fill("https://github.com/example/shop")
    screenshot(page, "add-working-agent")
    press(page, "Add the agent")
    press(page, "Sign and extend")
    # The agent is listed once a worker has made it.
    wait_for(lambda: page.reload() and page.get_by_text("Not attested").count())
    screenshot(page, "attest")
    press(page, "Attest: no route")
    expect(page.get_by_text("Everything beyond a sealed agent")).to_be_visible()

    page.goto(f"{home}work/new/")
    page.get_by_label("Task").fill("Deploy the shop.")
    screenshot(page, "new-work")
    press(page, "Start the session")
    expect(page.locator("#session")).to_contain_text("sesn_")
    expect(page.locator(".answer")).to_contain_text("Deploy only from main.")
    expect(page.get_by_text("Checked, with 1 attested")).to_be_visible()
    screenshot(page, "work-session")
