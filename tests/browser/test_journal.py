from playwright.sync_api import expect

from tests.support.browser import create_account, download, follow, press, screenshot
from tests.support.server import Server


def test_an_admin_checks_the_journal_and_keeps_a_checkpoint(page, tmp_path):
    with Server(tmp_path / "server", "--sample") as server:
        create_account(page, server.first_link)
        follow(page, "Journal")
        press(page, "Check now")
        expect(page.locator("#audit")).to_contain_text("Intact")
        screenshot(page, "journal")
        page.get_by_label("Action").select_option("account.signed_in")
        press(page, "Show")
        expect(page.locator("tbody tr")).to_contain_text(["Owner signed in."])
        page.locator("tbody a").first.click()
        expect(page.get_by_text("lead from the entry to the root")).to_be_visible()
        screenshot(page, "entry")
        follow(page, "Report")
        screenshot(page, "report")
        follow(page, "Checkpoints")
        checkpoint = download(page, "Download a checkpoint").path()
        audited = server.command("audit", "--checkpoint", checkpoint)
        assert audited.returncode == 0, audited.stdout
        assert "Traceback" not in server.log, server.log
