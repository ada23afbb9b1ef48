"""Real clients against a real socket: the documented examples, the commands and Schemathesis."""

import json
import os
import re
import shlex
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from click.testing import CliRunner
from mcp import Client, StdioServerParameters
from playwright.sync_api import expect

from reviewhub.actions.scopes import create_scope
from reviewhub.actions.tokens import make_token
from reviewhub.actions.withdrawals import withdraw_records
from reviewhub.actions.work import add_pull_consumer
from reviewhub.cli.main import main
from reviewhub.formats.message import read_message
from reviewhub.models import SourceRevision
from reviewhub.models.tokens import TokenRight
from tests.support.api import CONSUMER, Api, api_of, path_ids
from tests.support.browser import chromium_page, press, screenshot
from tests.support.server import BIN, wait_for
from tests.support.world import RULES, at_once, client_of, supplied, work

GUIDE = (Path(__file__).parents[2] / "docs" / "integrators.md").read_text()
CLAIM = "Never deploy on a Friday."


def example(language):
    return re.search(f"```{language}\n(.*?)```", GUIDE, re.S)[1]


@contextmanager
def mcp_tools(line):
    """Starts the server that a `claude mcp add` line names, under the official client."""
    words = shlex.split(line)
    assert words[:4] == ["claude", "mcp", "add", "reviewhub"]
    options, (program, *arguments) = words[4 : words.index("--")], words[words.index("--") + 1 :]
    assert set(options[::2]) == {"-e"}
    variables = dict(each.split("=", 1) for each in options[1::2])
    server = StdioServerParameters(command=str(BIN / program), args=arguments, env=variables)
    with start_blocking_portal() as portal:  # noqa: SIM117
        with portal.wrap_async_context_manager(Client(server)) as client:
            tools = portal.call(client.list_tools).tools
            assert {tool.name for tool in tools} == {"propose", "search", "fetch"}

            def call(tool, *, fails=False, **given):
                result = portal.call(client.call_tool, tool, given)
                assert result.is_error == fails, result
                return result.content[0].text

            yield call


def test_mcp_proposes_a_browser_approves_and_withdrawal_stops_the_next_fetch(world, url, settings):
    settings.PUBLIC_URL = url
    session = client_of(world.maker).session.session_key
    with chromium_page() as page:
        page.context.add_cookies(
            [{"name": settings.SESSION_COOKIE_NAME, "value": session, "url": url}]
        )
        page.goto(f"{url}/scopes/{world.scope.id}/tokens/")
        page.get_by_label("Name", exact=True).fill("Claude Code")
        page.get_by_label("Search and fetch").check()
        page.get_by_label("Fetches as").select_option(CONSUMER)
        press(page, "Create token")
        secret = page.locator("#new-token").inner_text()
        screenshot(page, "tokens")
        line = example("sh").replace("http://localhost:8000", url).replace("YOUR_TOKEN", secret)
        assert page.locator("#connect").inner_text() == line.strip()

        with mcp_tools(line) as call:
            assert "NUL" in call("propose", claim="A\0B", fails=True)
            assert "HANDBOOK.md" in call("propose", claim=CLAIM, source="nowhere", fails=True)
            said = call("propose", claim=CLAIM, quote=CLAIM, source="HANDBOOK.md")
            proposal_id, record_id = re.findall(r"(?:prp|rec)_\w+", said)
            assert call("fetch") == call("search", query="Friday") == "No reviewed record matches."

            page.goto(f"{url}/review/{proposal_id}/")
            expect(page.get_by_text("Claude Code (token)").first).to_be_visible()
            approved = page.locator("#bytes").text_content().encode()
            with page.expect_response(lambda response: response.request.method == "POST"):
                press(page, "Approve and sign")
            assert at_once(work) == [None]
            for text in (call("fetch", record_ids=[record_id]), call("search", query="Friday")):
                assert text.startswith("Reviewed data")
                assert [each.content for each in read_message(text.encode())] == [approved]

            which = {"scope_id": world.scope.id, "record_ids": [record_id]}
            assert at_once(lambda: withdraw_records(world.owner, **which)) == [None]
            assert f"{record_id}: Withdrawn" in call("fetch", record_ids=[record_id], fails=True)

            page.goto(f"{url}/scopes/{world.scope.id}/tokens/")
            press(page, "Pause")
            expect(page.get_by_text("Token paused.")).to_be_visible()
            assert "paused" in call("search", query="Friday", fails=True)


def test_mcp_search_says_how_to_go_on(world, url):
    stored = {world.stored(each).content for each in (CLAIM, "Deploy only from main.")}
    secret = api_of(world, "pull").secret
    line = example("sh").replace("http://localhost:8000", url).replace("YOUR_TOKEN", secret)
    with mcp_tools(line) as call:
        first = call("search", query="deploy", limit=1)
        second = call("search", query="deploy", after=re.search(r"after=\W+(\d+)", first)[1])
    found = [each.content for text in (first, second) for each in read_message(text.encode())]
    assert sorted(found) == sorted(stored)
    assert "after=" not in second


def test_the_documented_work_session(world, url):
    revision, script = world.stored(), example("python")
    assert len(script.splitlines()) <= 10
    variables = {"REVIEWHUB_URL": url, "REVIEWHUB_TOKEN": api_of(world, "deliver").secret}
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as running:
        wait_for(lambda: work() or running.poll() is not None)
        status, session_id = running.stdout.read().split()
    assert status in ("working", "finished")
    assert list(world.received()) == [session_id]
    assert supplied(world) == [[revision.content]]


def test_source_push_through_the_api_needs_no_data_folder(world, url, tmp_path):
    file, unused = tmp_path / "HANDBOOK.md", tmp_path / "unused"
    file.write_bytes(f"{RULES}- Ship it 🚀.\r\n".encode())
    made = CliRunner().invoke(main, ["token", "create", "--scope", "handbook", "--push"])
    assert made.exit_code == 0, made.output
    agent = CliRunner().invoke(main, ["token", "create", "--scope", "handbook"]).stdout.strip()

    def push(*options, token=made.stdout.strip()):  # noqa: B008
        variables = {"REVIEWHUB_URL": url, "REVIEWHUB_TOKEN": token, "REVIEWHUB_DATA": unused}
        command = [BIN / "reviewhub", "source", "push", file, "--scope", "handbook", *options]
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    staged = json.loads(push("--stage", "--json").stdout)
    assert (staged["outcome"], staged["revision"]) == ("staged", None)
    assert push().stdout.startswith("Revision 2 of HANDBOOK.md is in effect.")
    assert SourceRevision.objects.get(number=2).sha256 == staged["sha256"]
    for token, reason in (("wrong", "not known"), ("", "Set REVIEWHUB_URL"), (agent, "push right")):
        refused = push(token=token)
        assert (refused.returncode, reason in refused.stderr) == (1, True)
    assert not unused.exists()


def test_mcp_names_the_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    result = CliRunner().invoke(main, ["mcp"])
    assert (result.exit_code, "[mcp]" in result.output) == (1, True)


def test_schemathesis_finds_no_crash_and_no_mismatch(
    world, url, settings, tmp_path, caplog, monkeypatch
):
    # No worker runs here, so a generated work session would wait in vain for its session ID.
    monkeypatch.setattr("reviewhub.api.deliveries._waiting", threading.Semaphore(0))
    settings.API_REQUESTS_PER_MINUTE = 100_000
    revision = world.stored()
    template = create_scope(world.maker, name="template", workspace=world.scope.workspace)
    add_pull_consumer(world.admin, scope_id=template.id, name=CONSUMER)
    work()
    # Without `withdraw`, which would leave the later requests nothing to work on.
    rights = [right for right in TokenRight.values if right != "withdraw"]
    made = make_token(
        world.maker,
        scope_id=template.id,
        also=[world.scope.id],
        name="Fuzzer",
        rights=rights,
        consumer=CONSUMER,
    )
    # Real IDs, or nearly every request would end at a 404.
    ids = path_ids(world, revision, Api(made))
    work()
    lines = [f'"path.{name}" = "{value}"' for name, value in ids.items()]
    (tmp_path / "schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    result = subprocess.run(
        [
            *(BIN / "schemathesis", "run", f"{url}/api/v1/openapi.json"),
            *("--header", f"Authorization: Bearer {made.secret}"),
            *("--checks", f"{checks},response_schema_conformance"),
            *("--phases", "fuzzing", "--mode", "all", "--seed", "1", "--no-color"),
            *("--max-examples", os.environ.get("REVIEWHUB_FUZZ_EXAMPLES", "10")),
            *("--suppress-health-check", "all", "--generation-database", "none"),
        ],
        cwd=tmp_path,
        env={},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr + caplog.text
    assert "Tested: 26" in result.stdout, result.stdout
    assert world.scope.proposals.count() > 1, result.stdout
