import json
import os
import pty
import subprocess

from playwright.sync_api import expect

from tests.support.browser import create_account, follow, press, screenshot, select_text
from tests.support.server import BIN, Server

TABLE = """Claim;Kind;Valid from
Invoices go out monthly.;fact;03/04/2026
Pull requests need an approval before merging.;rule;
Odd one.;opinion;
"""
RULES = "# Rules\n\n- Every pull request needs one approval.\n- Bill on the first of the month.\n"


def test_import_by_command_and_page_then_find_the_evidence(tmp_path, page):
    table, rules, bad = tmp_path / "claims.csv", tmp_path / "RULES.md", tmp_path / "bad.csv"
    table.write_text(TABLE)
    rules.write_text(RULES)
    with Server(tmp_path / "server", "--sample") as server:

        def command(*arguments):
            done = server.command("import", *arguments, "--scope", "sample", "--json")
            return done.returncode, json.loads(done.stdout)

        create_account(page, server.first_link)
        code, report = command(rules)
        assert (code, len(report["proposals"]), report["problems"]) == (0, 2, [])
        page.goto(f"{server.url}/scopes/")
        follow(page, "sample")
        page.goto(f"{page.url}import/")
        screenshot(page, "import-new")
        page.get_by_label("File").set_input_files(table)
        press(page, "Preview")
        expect(page.get_by_text("could be 2026-04-03 or 2026-03-04")).to_be_visible()
        screenshot(page, "import-choice")
        page.get_by_label("Day first").check()
        press(page, "Preview again")
        expect(page.get_by_role("cell", name="2026-04-03", exact=True)).to_be_visible()
        screenshot(page, "import-preview")
        press(page, "Import 2 claims")
        expect(page.get_by_role("link", name="Find the evidence")).to_be_visible()
        screenshot(page, "import-done")
        follow(page, "Find the evidence")
        follow(page, "Pull requests need an approval")
        screenshot(page, "import-evidence")
        quote = page.get_by_label("Quote", exact=True)
        expect(quote).to_have_value("Every pull request needs one approval.")
        select_text(page, "Bill on the first")
        expect(quote).to_have_value("Bill on the first")
        press(page, "Use as evidence")
        expect(page.locator("mark").first).to_have_text("Bill on the first")

        server.stop()
        table.write_text(TABLE + "New.;preference;2026-01-31\n")
        options = (table, "--date-order", "dmy", "--bad-rows", bad)
        code, report = dry = command(*options, "--dry-run")
        new = {"claim": "New.", "kind": "preference", "quote": ""}
        assert report["proposals"] == [new | {"validFrom": "2026-01-31T00:00:00Z"}], report
        assert (code, [each["line"] for each in report["problems"]]) == (0, [4])
        bad.write_text("Half fixed.")
        for taken in (bad, table):
            before = taken.read_bytes()
            code, report = command(*options[:-1], taken)
            assert (code, report["proposals"], taken.read_bytes()) == (1, [], before)
            assert "replaces nothing" in report["problems"][0]["message"]
        bad.unlink()
        assert command(*options) == dry
        assert bad.stat().st_mode & 0o077 == 0
        assert "Odd one." in bad.read_text()
        code, report = command(table, "--person", "nobody")
        assert (code, report["proposals"], report["problems"][0]["line"]) == (1, [], None)

        rules.write_text(RULES + "- Answer within a day.\n")
        reader, terminal = pty.openpty()
        done = subprocess.run(
            [BIN / "reviewhub", "import", rules, "--scope", "sample"],
            env=server.environment | {"TERM": "xterm"},
            stdout=subprocess.PIPE,
            stderr=terminal,
            text=True,
            check=True,
        )
        os.close(terminal)
        assert b"Importing" in os.read(reader, 4096)
        os.close(reader)
        assert "becomes revision 2" in done.stdout
        assert "1  New, ready for review" in done.stdout
        assert "Traceback" not in server.log
