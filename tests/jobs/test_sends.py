"""Isolation, limits, and how a turn ends."""

import re

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from reviewhub.actions.provisioning import attest
from reviewhub.actions.runs import cancel_run
from reviewhub.formats.record import parse_record
from reviewhub.models import Send, Workspace
from reviewhub.provider.findings import Finding
from reviewhub.queries.refusals import Refusal, Stale
from tests.support.api import api_of, work_session_of
from tests.support.faults import before, rewrite, status
from tests.support.world import (
    client_of,
    from_another_thread,
    open_holds,
    reasons,
    remedy,
    status_of,
    supplied,
    work,
)

SESSION, ENVIRONMENT = "/sessions/[^/]+$", "/environments/"
TOOL = {"type": "custom", "name": "count", "input_schema": {"maximum": 2**63}}
ROUTES = {
    "store": (SESSION, "resources", [{"type": "memory_store", "memory_store_id": "memstore_1"}]),
    "repository": (SESSION, "resources", [{"type": "github_repository"}]),
    "vault": (SESSION, "vault_ids", ["vlt_1"]),
    "async tools": (SESSION, "async_tools", {"type": "enabled"}),
    "no cap": (SESSION, "budget", None),
    "unknown key": (SESSION, "novelty", "a\0b"),
    "tool": (SESSION, "agent.tools", [TOOL]),
    "MCP server": (SESSION, "agent.mcp_servers", [{"name": "docs"}]),
    "skill": (SESSION, "agent.skills", [{"skill_id": "pdf"}]),
    "sub-agent": (SESSION, "agent.multiagent", {"type": "coordinator"}),
    "identity": (SESSION, "agent.execution_identity", {"type": "aws_role"}),
    "version": (SESSION, "agent.version", 9),
    "network": (ENVIRONMENT, "config.networking", {"type": "unrestricted"}),
    "host": (ENVIRONMENT, "config.networking.allowed_hosts", ["example.com"]),
    "package": (ENVIRONMENT, "config.packages.pip", ["requests"]),
}


def report(world, route, key, value):
    def change(reply):
        *parents, last = key.split(".")
        for parent in parents:
            reply = reply[parent]
        reply[last] = value

    world.provider.inject("GET", route, rewrite(change), times=None)


def add_event(world, event):
    add = rewrite(lambda page: page["data"].append({"id": "sevt_x", "processed_at": None, **event}))
    world.provider.inject("GET", "/events$", add)


@pytest.mark.parametrize("name", ROUTES)
def test_a_route_out_of_the_session_sends_nothing(world, name):
    report(world, *ROUTES[name])
    world.run(world.stored())
    assert reasons() == ["not_isolated"] * 2
    assert open_holds()[0].found["findings"][0]["key"].endswith(ROUTES[name][1])
    assert world.provider.count("POST", "/events$") == 0
    assert world.received() == {}


def test_an_attestation_covers_one_item_until_it_changes(world):
    report(world, *ROUTES["tool"])
    revision = world.stored()
    delivery = world.run(revision)
    finding = Finding(**open_holds()[0].found["findings"][0])
    attest(world.admin, scope_id=world.scope.id, finding=finding)
    odd = {"a\0": ["\0\ud800", 2**64, 1e999]}
    add_event(world, {"type": "agent.custom_tool_use", "name": "count", "input": odd})
    for _ in "AB":
        remedy(world, "not_isolated", "retry")
    assert status_of(delivery) == "unchecked"
    kept = [event["input"] for send in Send.objects.all() for event in send.tool_events]
    assert kept == [{"a␀": ["␀\ufffd", 2**64, "inf"]}]

    world.provider.reset()
    report(world, SESSION, "agent.tools", [{**TOOL, "description": "changed"}])
    changed = world.run(revision)
    assert reasons() == ["not_isolated"] * 2
    remedy(world, "not_isolated", "cancel_run")
    assert (reasons(), status_of(changed), len(world.messages())) == ([], "cancelled", 2)


@pytest.mark.parametrize("limit", ["cap", "model"])
@pytest.mark.parametrize("choice", ["retry", "cancel_run"])
def test_limits_apply_when_asking_and_again_when_sending(world, limit, choice):
    workspace = world.scope.workspace

    def allow(allowed):
        if limit == "cap":
            world.policy(monthly_cap_cents=2_000 if allowed else 49)
        else:
            models = workspace.allowed_models if allowed else ["another-model"]
            Workspace.objects.update(allowed_models=models)

    revision = world.stored()
    world.start_run(revision)
    allow(False)
    with pytest.raises(Refusal, match=r"cap|not allowed"):
        world.start_run(revision)
    work()
    assert (reasons(), world.messages()) == (["limit_reached"] * 2, [])
    allow(True)
    while reasons():
        remedy(world, "limit_reached", choice)
    assert len(world.messages()) == (2 if choice == "retry" else 0)


@pytest.mark.parametrize(
    ("stop_reason", "expected"),
    [
        ("end_turn", "unchecked"),
        ("budget_reached", "unchecked"),
        ("refusal", "failed"),
        ("retries_exhausted", "failed"),
        ("requires_action", "held"),
        ("novel\0" * 50, "held"),
    ],
    ids=lambda value: value[:5],
)
def test_each_stop_reason(world, stop_reason, expected):
    def stop(page):
        page["data"][-1]["stop_reason"] = {"type": stop_reason}

    world.provider.inject("GET", "/events$", rewrite(stop))
    assert status_of(world.run(world.stored())) == expected
    assert reasons() == ["alarm"] * (expected == "held")


@pytest.mark.parametrize(
    ("stop_reason", "more", "caveat"),
    [
        ("end_turn", [], ""),
        ("budget_reached", [], "The spending cap was reached, so the answer may be incomplete."),
        ("end_turn", [{"type": "redacted"}], "Part of the answer was withheld or is not text."),
    ],
)
def test_whoever_reads_an_answer_is_told_if_it_may_be_incomplete(world, stop_reason, more, caveat):
    def cut(page):
        page["data"][-1]["stop_reason"] = {"type": stop_reason}
        next(each for each in page["data"] if each["type"] == "agent.message")["content"] += more

    world.provider.inject("GET", "/events$", rewrite(cut), times=3)
    run = world.run(world.stored())
    api = api_of(world, "deliver", by=world.reviewer)
    session_id = api.post("/work-sessions", work_session_of(world)).json()["id"]
    work()
    reply = api.get(f"/work-sessions/{session_id}").json()
    assert (reply["status"], reply["caveat"]) == ("finished", caveat)
    for delivery_id, answers in ((run.id, 2), (session_id, 1)):
        page = client_of(world.reviewer).get(f"/runs/{delivery_id}/", follow=True).text
        warnings = re.findall(r'"notice warn">([^<]*answer[^<]*)<', page)
        assert warnings == ([caveat] * answers if caveat else [])


def test_only_an_acknowledgement_clears_an_alarm(world):
    add_event(world, {"type": "agent.tool_use"})
    world.provider.inject("POST", "/sessions$", status(403), skip=1)
    delivery = world.run(world.stored())
    remedy(world, "provider_refused", "cancel_run")
    assert reasons() == ["alarm"]
    remedy(world, "alarm", "acknowledge")
    assert reasons() == []
    assert not any(send.is_answered for send in delivery.sends.all())


def test_cancelling_stops_a_send_up_to_its_mark(world):
    revision = world.stored()
    delivery = world.start_run(revision)
    cancel = from_another_thread(lambda: cancel_run(world.reviewer, delivery_id=delivery.id))
    world.provider.inject("GET", ENVIRONMENT, before(cancel))
    work()
    assert (status_of(delivery), world.received()) == ("cancelled", {})
    with pytest.raises(Stale):
        cancel_run(world.reviewer, delivery_id=world.run(revision).id)


PIECES = ["本番", "🚀", "e\u0301", "\r\n", '"', "\\", "\nEND RECORD 0\n\n", "\nQuestion:\n", "' "]


@settings(
    derandomize=True,
    max_examples=8,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(pieces=st.lists(st.sampled_from(PIECES), min_size=1, max_size=8))
@example(pieces=PIECES)
def test_any_claim_reaches_both_sessions_as_approved(world, pieces):
    proposal = world.propose(
        f"Rule {Send.objects.count()} {''.join(pieces)}.", "Deploy only from main."
    )
    revision = world.approve(proposal)
    world.run(revision)
    assert parse_record(revision.content).claim == proposal.claim
    assert supplied(world).count([revision.content]) == 2
