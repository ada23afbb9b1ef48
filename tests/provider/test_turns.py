import hashlib
import typing

import pytest
from anthropic.types.beta.sessions import BetaManagedAgentsSessionEvent

from reviewhub.provider.alarms import EXPECTED_EVENTS, TOOL_EVENTS
from reviewhub.provider.turns import Sent, find_message, read_turn
from tests.provider.samples import NOW

QUESTION = "Café?\r\n"
SHA256 = hashlib.sha256(QUESTION.encode()).hexdigest()
NEVER_ALLOWED = {
    "system.message",
    "user.define_outcome",
    "span.outcome_evaluation_start",
    "span.outcome_evaluation_ongoing",
    "span.outcome_evaluation_end",
}


def event(kind, **fields):
    return {"type": kind, "id": f"sevt_{kind}", "processed_at": NOW, **fields}


def said(kind, *texts, **fields):
    return event(kind, content=[{"type": "text", "text": text} for text in texts], **fields)


def idle(reason="end_turn"):
    return event("session.status_idle", stop_reason={"type": reason})


TEAM = {"multiagent": {"subagents": {"type": "enabled", "inline_agents": {"type": "enabled"}}}}


def read(*events, event_id="ours", **options):
    return read_turn(list(events), event_id=event_id, sha256=SHA256, **options)


OURS = said("user.message", QUESTION, id="ours")
FOREIGN = said("user.message", "Something else", id="theirs")
ANSWER = said("agent.message", "Yes.")


def test_every_event_type_of_the_sdk_is_classified():
    models = typing.get_args(typing.get_args(BetaManagedAgentsSessionEvent)[0])
    declared = {typing.get_args(model.model_fields["type"].annotation)[0] for model in models}
    by_content = {"user.message", "session.updated"}
    assert declared == EXPECTED_EVENTS | TOOL_EVENTS | NEVER_ALLOWED | by_content


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([idle()], Sent("absent", "")),
        ([said("agent.message", QUESTION)], Sent("absent", "")),
        ([FOREIGN, OURS], Sent("sent", "ours")),
        ([FOREIGN], Sent("ambiguous", "")),
        ([OURS, {**OURS, "id": "again"}], Sent("ambiguous", "")),
        ([{**OURS, "content": [*OURS["content"], {"type": "image"}]}], Sent("ambiguous", "")),
    ],
)
def test_find_message(events, expected):
    assert find_message(events, SHA256) == expected


@pytest.mark.parametrize("event_id", ["ours", ""])
def test_an_answer_is_joined_in_order(event_id):
    turn = read(OURS, said("agent.message", "On", "e."), ANSWER, idle(), event_id=event_id)
    assert (turn.state, turn.answer, turn.problem) == ("answered", "One.\n\nYes.", "")


@pytest.mark.parametrize(
    ("reason", "with_text", "without_text"),
    [
        ("end_turn", "answered", "failed"),
        ("budget_reached", "answered", "failed"),
        ("refusal", "failed", "failed"),
        ("retries_exhausted", "failed", "failed"),
        ("requires_action", "alarm", "alarm"),
        ("future", "alarm", "alarm"),
    ],
)
def test_stop_reasons(reason, with_text, without_text):
    turn, silent = read(OURS, ANSWER, idle(reason)), read(OURS, idle(reason))
    assert (turn.state, turn.answer, turn.stop_reason) == (with_text, "Yes.", reason)
    assert bool(turn.problem) == (reason != "end_turn")
    assert (silent.state, bool(silent.problem)) == (without_text, True)


@pytest.mark.parametrize(
    ("events", "state"),
    [
        ([], "running"),
        ([idle()], "running"),
        ([idle(), OURS, ANSWER], "running"),
        ([ANSWER, OURS, idle()], "answered"),
        ([idle(), ANSWER, idle(), OURS], "answered"),
        ([idle(), ANSWER, {**OURS, "processed_at": None}], "running"),
        ([event("span.model_request_start"), idle("refusal"), OURS], "failed"),
        ([FOREIGN, ANSWER, idle(), OURS], "alarm"),
        ([{**OURS, "processed_at": None}, idle()], "running"),
        ([{**OURS, "processed_at": None}, idle(), ANSWER, idle()], "answered"),
        ([OURS, event("session.error", error={"retry_status": {"type": "retrying"}})], "running"),
        ([OURS, ANSWER, event("user.interrupt"), idle()], "failed"),
        ([OURS, ANSWER, idle(), event("user.interrupt")], "answered"),
        ([OURS, ANSWER, event("session.status_terminated")], "failed"),
        ([OURS, ANSWER, event("session.deleted")], "failed"),
        ([event("session.status_terminated")], "failed"),
        ([OURS, ANSWER, idle(), event("session.status_terminated")], "answered"),
        ([OURS, ANSWER, event("session.status_idle")], "alarm"),
        ([OURS, event("session.updated", title="New", agent=None), ANSWER, idle()], "answered"),
        ([OURS, event("agent.message", content=None), idle()], "failed"),
    ],
)
def test_when_a_turn_is_over(events, state):
    assert read(*events).state == state


def test_a_failure_names_its_cause_but_not_the_servers_text():
    error = event("session.error", error={"type": "billing_error", "message": QUESTION})
    problem = read(OURS, error, idle("retries_exhausted")).problem
    assert problem == "The provider gave up after repeated errors (billing_error)."


def test_withheld_text_is_reported():
    partial = {**ANSWER, "content": [*ANSWER["content"], {"type": "redacted"}]}
    turn = read(OURS, partial, idle())
    assert (turn.answer, "withheld" in turn.problem) == ("Yes.", True)


@pytest.mark.parametrize("position", [0, 1, 3])
@pytest.mark.parametrize(
    "intruder",
    [
        FOREIGN,
        {**OURS, "id": "again"},
        event("agent.future"),
        event("session.updated", agent={}),
        event("session.updated", budget={}),
        event("session.updated", budget=None),
        *map(event, sorted(NEVER_ALLOWED)),
    ],
)
def test_an_intruder_is_an_alarm_anywhere_even_with_attested_tools(intruder, position):
    events = [OURS, ANSWER, idle()]
    events.insert(position, intruder)
    turn = read(*events, attested=TEAM)
    assert (turn.state, turn.tool_events) == ("alarm", [intruder])


@pytest.mark.parametrize("kind", sorted(TOOL_EVENTS))
def test_tool_events_are_kept_and_need_an_attestation(kind):
    events = [OURS, event(kind), ANSWER, idle()]
    sealed, attested = read(*events), read(*events, attested=TEAM)
    assert (sealed.state, attested.state) == ("alarm", "answered")
    assert sealed.tool_events == attested.tool_events == [event(kind)]


MEMBER = {"type": "agent", "tools": [{"type": "custom", "name": "lookup"}]}


@pytest.mark.parametrize(
    "team",
    [
        {"type": "coordinator", "agents": [MEMBER]},
        {"subagents": {"predefined_agents": [MEMBER], "inline_agents": {"type": "disabled"}}},
    ],
)
def test_sub_agents_bring_only_their_own_tools(team):
    def state(kind, **fields):
        events = [OURS, event(kind, **fields), ANSWER, idle()]
        return read(*events, attested={"multiagent": team}).state

    assert state("session.thread_created") == "answered"
    assert state("agent.custom_tool_use", name="lookup") == "answered"
    assert state("agent.custom_tool_use", name="other") == "alarm"
    assert state("agent.tool_use", name="bash") == "alarm"
    assert state("workflow_run.created") == "alarm"


def test_usage_is_the_last_total_with_gaps_summed_from_requests():
    def total(cents):
        cost = {"amount": cents, "currency": "USD"}
        return event("session.usage", usage={"list_cost": cost, "input_tokens": None})

    first = event("span.model_request_end", model_usage={"input_tokens": 9, "output_tokens": 1})
    second = event("span.model_request_end", model_usage={"input_tokens": 4})
    turn = read(OURS, first, total("0"), second, total("3"), ANSWER, idle())
    assert turn.usage == {"input_tokens": 13, "list_cost": {"amount": "3", "currency": "USD"}}
    assert turn.cost_cents == 3
    assert read(OURS, total("0")).cost_cents == 0
    assert read(OURS, total("0.5")).cost_cents is None


def test_missing_usage_is_unknown():
    turn = read(OURS, ANSWER, idle())
    assert (turn.usage, turn.cost_cents) == ({}, None)
