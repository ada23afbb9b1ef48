"""A real rule file through two revisions, four sessions, withdrawal and erasure, in Chromium."""

from playwright.sync_api import expect

from tests.browser.test_main_job import ask_and_check, create_scope
from tests.support.browser import create_account, download, follow, press, screenshot


def upload(page, file):
    page.get_by_label("Upload a file").set_input_files(file)


def sign_all_ticked(page):
    page.get_by_label("Tick all").check()
    press(page, "Approve and sign")


def test_the_full_exercise_then_withdrawal_and_erasure(page, server, shared, tmp_path):
    create_account(page, server.first_link)
    create_scope(page, "graphiti")
    follow(page, "Add a source")
    scope = page.url.removesuffix("sources/new/")
    upload(page, shared / "samples" / "graphiti-claude-md.r1.txt")
    page.get_by_label("I permit").check()
    press(page, "Add source")
    page.wait_for_url("**/sources/src_*/")
    source = page.url
    press(page, "Propose every rule")
    sign_all_ticked(page)
    expect(page.locator(".badge.ok", has_text="Current")).to_have_count(49)
    follow(page, "Type checking with MyPy")
    page.wait_for_url("**/records/rec_*/")
    record = page.url
    assert all(b"MyPy" in each for each in ask_and_check(page, "Which type checker is enforced?"))
    expect(page.get_by_text("Verified", exact=True)).to_be_visible()

    page.goto(source)
    follow(page, "Add a revision")
    upload(page, shared / "samples" / "graphiti-claude-md.r2.txt")
    press(page, "Add revision")
    expect(page.get_by_role("link", name="pyright")).to_have_count(2)
    expect(page.get_by_role("link", name="typeCheckingMode")).to_have_count(1)
    changes = page.url
    screenshot(page, "exercise-changes")

    page.goto(record)
    page.get_by_label("Question", exact=True).fill("Which type checker is enforced?")
    press(page, "Ask agents A and B")
    follow(page, "Open the hold")
    expect(page.get_by_text("Source changed.")).to_be_visible()
    screenshot(page, "exercise-hold")
    press(page, "Cancel the delivery")

    page.goto(changes)
    sign_all_ticked(page)
    expect(page.get_by_text("47 records signed")).to_be_visible()
    for rule in ("ruff + pyright", "typeCheckingMode", "Pyright is enforced"):
        page.goto(changes)
        follow(page, rule)
        page.wait_for_url("**/review/prp_*/**")
        screenshot(page, "exercise-update")
        press(page, "Approve and sign")
        expect(page.get_by_role("status").get_by_text("Signed")).to_be_visible()
    page.goto(scope)
    expect(page.locator(".badge.ok", has_text="Current")).to_have_count(50)

    page.goto(record)
    messages = ask_and_check(page, "Which type checker is enforced?")
    assert all(b"Pyright" in each and b"MyPy" not in each for each in messages)
    expect(page.get_by_text("Full exercise complete")).to_be_visible()
    assert len(set(page.locator(".chain dt:has-text('Session') + dd").all_inner_texts())) == 4
    screenshot(page, "exercise-complete")

    follow(page, "Withdraw it")
    screenshot(page, "exercise-withdraw")
    press(page, "Withdraw", exact=True)
    expect(page.get_by_text("No live memory is left")).to_be_visible()
    follow(page, "Erase now")
    page.locator("[name=confirmation]").fill("erase this record")
    press(page, "Erase for good")
    download(page, "Download the signed receipt").save_as(tmp_path / "receipt")
    screenshot(page, "exercise-erased")

    key = server.command("key").stdout.strip()
    assert server.command("verify", tmp_path / "receipt", "--key", key).returncode == 0
    assert server.command("audit").returncode == 0
