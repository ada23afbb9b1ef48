"""`doctor --live`, against the Local provider behaving well and badly."""

import inspect
import json

import pytest
from click.testing import CliRunner

from reviewhub.actions.workspaces import add_workspace
from reviewhub.cli.doctor import doctor
from reviewhub.provider.client import connect
from reviewhub.provider.trial import scratch
from reviewhub.provider.trial.run import ASSUMPTIONS, run_trial
from reviewhub.provider.trial.scratch import Scratch
from tests.support.faults import FaultyProvider, drop_after_commit, rewrite, status


@pytest.fixture
def served(tmp_path, monkeypatch):
    # Local shows a write at once, so one look decides.
    for name in ("READ_PATIENCE", "TURN_PATIENCE", "POLL"):
        monkeypatch.setattr(scratch, name, 0)
    with FaultyProvider(tmp_path / "provider.sqlite3", "key") as served:
        yield served


@pytest.fixture
def adapter(served):
    return connect(api_key=served.api_key, base_url=served.url)


def trial(adapter):
    checks = []
    run_trial(Scratch(adapter, "local-scripted", 25, dreaming=True), checks.append)
    return checks


def failed(checks):
    assert all(check.fix for check in checks if check.state == "failed")
    return [f"{check.name}: {check.detail}" for check in checks if check.state == "failed"]


def left_at(served):
    beta = served.sdk().beta
    return {
        each.id
        for listed in (
            beta.memory_stores.list(include_archived=True),
            beta.sessions.list(include_archived=True),
            beta.environments.list(include_archived=True),
            beta.agents.list(),
            beta.dreams.list(),
        )
        for each in listed
    }


def test_every_call_of_the_adapter_is_made_and_nothing_is_left(served, adapter, monkeypatch):
    uncalled = set()

    def watch(resource, name, method):
        def watched(*arguments, **options):
            uncalled.discard((resource, name))
            return method(*arguments, **options)

        uncalled.add((resource, name))
        return watched

    for resource in (name for name in dir(adapter) if not name.startswith("_")):
        api = getattr(adapter, resource)
        for name, method in inspect.getmembers(api, inspect.ismethod):
            if not name.startswith("_"):
                monkeypatch.setattr(api, name, watch(resource, name, method))
    assert ("dreams", "cancel") in uncalled
    bystander = served.sdk().beta.memory_stores.create(name="Someone's")

    checks = trial(adapter)

    assert [(each.name, each.state) for each in checks] == [
        (name, "ok") for name in (*ASSUMPTIONS, "Clean-up")
    ]
    assert uncalled == set()
    assert left_at(served) == {bystander.id}


def unconditional(request, forward):
    body = {key: value for key, value in (request.body or {}).items() if key != "precondition"}
    return forward(data=json.dumps(body).encode(), query_string="")


def conflict_as(code, error_type):
    def fault(request, forward):
        reply = forward()
        other = status(code, error_type=error_type)
        return other(request, forward) if reply.status == 409 else reply

    return fault


def in_each(change, kind=None):
    """Changes each item of a list, or each of one type."""

    def apply(page):
        for item in page["data"]:
            if kind in (None, item["type"]):
                change(item)

    return rewrite(apply)


def tidy(memory):
    memory["content"] = memory["content"].replace("\r\n", "\n")


MEMORY, EVENTS, VERSIONS = "/memories/[^/]+$", "/events$", "/memory_versions$"
# Faults that do not hide each other, and a piece of each line that must then fail.
MISBEHAVIOUR = {
    "careless": (
        [
            ("GET", MEMORY, rewrite(tidy)),
            ("POST", MEMORY, unconditional),
            ("DELETE", MEMORY, unconditional),
            ("POST", "/memories$", conflict_as(409, "conflict_error")),
            ("GET", "/memories$", rewrite(lambda page: page.update(next_page=None))),
            ("GET", "/environments/", rewrite(lambda found: found.update(egress="open"))),
            ("GET", "/sessions$", rewrite(lambda page: page.update(data=[]))),
            ("GET", EVENTS, in_each(lambda event: event.update(usage={}), "session.usage")),
        ],
        [
            "A memory comes back byte for byte",
            "A create on a taken path",
            "An update with a stale hash",
            "A delete with a stale hash",
            "loses or repeats",
            "environment.egress",
            "A session is found",
            "no cost",
        ],
    ),
    "forgetful": (
        [
            ("GET", MEMORY, rewrite(lambda memory: memory.update(content_sha256="1" * 64))),
            ("GET", VERSIONS, in_each(lambda each: each.update(path="/kept", created_by=None))),
            ("GET", "/agents/", rewrite(lambda agent: agent.pop("skills"))),
            (
                "GET",
                "/sessions/[^/]+$",
                rewrite(lambda each: each.update(budget=None, resources=[])),
            ),
            (
                "GET",
                EVENTS,
                in_each(lambda event: event["content"][0].update(text="?"), "user.message"),
            ),
        ],
        [
            "A memory's hash",
            "Deleting and redacting",
            "An archived store",
            "agent.skills",
            "not capped",
            "A message comes back",
            "does not report the store",
            "names its session",
        ],
    ),
    "different": (
        [
            ("GET", "/memory_stores$", rewrite(lambda page: page.update(data=[]))),
            ("GET", "/memory_stores/[^/]+$", rewrite(lambda store: store.update(metadata={}))),
            ("GET", VERSIONS, rewrite(lambda page: page["data"].reverse())),
            (
                "GET",
                EVENTS,
                in_each(lambda event: event.update(type="new"), "session.status_running"),
            ),
            ("POST", "/dreams$", status(403)),
        ],
        [
            "A new store is found",
            "Updating a store",
            "newest first",
            "unexpected event (new)",
            "unexpected event (new)",
            "HTTP 403",
        ],
    ),
}


@pytest.mark.parametrize("kind", MISBEHAVIOUR)
def test_it_names_exactly_the_assumptions_that_do_not_hold(served, adapter, kind):
    faults, expected = MISBEHAVIOUR[kind]
    for fault in faults:
        served.inject(*fault, times=None)
    lines = failed(trial(adapter))
    assert len(lines) == len(expected), lines
    assert all(piece in line for piece, line in zip(expected, lines, strict=True)), lines
    assert left_at(served) == set()


@pytest.mark.parametrize("kind", ["memory_stores", "environments", "agents", "sessions", "dreams"])
def test_what_a_lost_reply_made_is_found_and_removed(served, adapter, kind):
    served.inject("POST", f"/v1/{kind}$", drop_after_commit())
    checks = trial(adapter)
    lost = [check for check in checks if "No complete reply" in check.detail]
    assert ["proves nothing" in check.fix for check in lost] == [True]
    assert (checks[-1].name, checks[-1].state, left_at(served)) == ("Clean-up", "ok", set())


def test_a_dream_that_had_started_leaves_no_store_or_session(served, adapter):
    def start_first(request, forward):
        served.sdk().beta.dreams.retrieve(request.path.split("/")[3])
        return forward()

    served.inject("POST", "/cancel$", start_first)
    assert (failed(trial(adapter)), left_at(served)) == ([], set())
    assert served.count("DELETE", "/memory_stores/[^/]+$") == 3


def interrupting(method):
    def interrupted(*arguments, **options):
        method(*arguments, **options)
        raise KeyboardInterrupt

    return interrupted


def test_ctrl_c_during_a_create_still_cleans_up(served, adapter):
    adapter.sessions.create = interrupting(adapter.sessions.create)
    assert failed(trial(adapter)) == ["Trial: Interrupted. Cleaning up."]
    assert left_at(served) == set()


@pytest.mark.parametrize("obstacle", ["refusal", "second Ctrl-C"])
def test_what_could_not_be_removed_is_named(served, adapter, obstacle):
    adapter.sessions.send = interrupting(adapter.sessions.send)
    if obstacle == "refusal":
        served.inject("DELETE", "/memory_stores/[^/]+$", status(403), times=None)
        served.inject("DELETE", "/environments/", status(529), times=None)
    else:
        adapter.sessions.delete = interrupting(adapter.sessions.delete)
    lines, left = "\n".join(failed(trial(adapter))), left_at(served)
    assert len(left) == (2 if obstacle == "refusal" else 3)
    assert all(each in lines for each in left)


def test_the_command_states_the_cost_and_asks_before_any_request(world, monkeypatch):
    def run(*arguments, **options):
        return CliRunner().invoke(doctor, ["--live", *arguments], catch_exceptions=False, **options)

    assert "no Anthropic workspace" in run().stderr
    monkeypatch.setenv("ANTHROPIC_API_KEY_TRIAL", world.provider.api_key)
    add_workspace(
        world.admin,
        name="Team",
        key_variable="ANTHROPIC_API_KEY_TRIAL",
        provider_id="",
        allowed_models=["small", "large"],
    )
    assert "one of: Local, Team" in run("--workspace", "Nowhere").stderr
    assert "only these models" in run("--model", "other").stderr
    for answer in ("n\n", "\n", ""):
        declined = run(input=answer)
        assert (declined.exit_code, "capped at 25 US cents" in declined.stderr) == (1, True)
        assert "A dream cannot be capped" in declined.stderr
    assert not world.provider.requests

    before = left_at(world.provider)
    done = run("--json", "--yes")
    report = json.loads(done.stdout)
    assert (done.exit_code, report["ok"]) == (0, True), report
    assert [each["state"] for each in report["checks"]].count("skipped") == 1
    assert (left_at(world.provider), world.provider.count("POST", "/dreams")) == (before, 0)
