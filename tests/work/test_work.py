"""Work sessions, of one scope and of two."""

from datetime import timedelta
from types import SimpleNamespace

import pytest

from reviewhub.actions.erasures import erase
from reviewhub.actions.holds import apply_remedy
from reviewhub.actions.provisioning import accept_agent_version
from reviewhub.actions.runs import cancel_run
from reviewhub.actions.withdrawals import interrupt_sessions, withdraw_records
from reviewhub.actions.work import add_working_agent, start_work_session
from reviewhub.formats.digests import sha256_hex
from reviewhub.jobs.runner import run_operation
from reviewhub.models import Entry, Operation
from reviewhub.models.deliveries import Joint
from reviewhub.provider.setup import Setup
from reviewhub.queries.chain import chains_of
from reviewhub.queries.holds import Remedy
from reviewhub.queries.refusals import NotVisible, Refusal
from reviewhub.queries.removal import Target
from reviewhub.queries.selections import Selection
from reviewhub.queries.work import work_status
from tests.proof.bundles import exported, verified
from tests.support import faults
from tests.support.audit import assert_audit_passes
from tests.support.faults import after, before, drop_after_commit, rewrite
from tests.support.traces import traces
from tests.support.work import attest_all, employ, make_agent, permit, share_reviewer
from tests.support.world import (
    actions,
    at_once,
    client_of,
    from_another_thread,
    open_holds,
    remedy,
    supplied,
    work,
)

SHELL = {"type": "agent_toolset_20260401", "configs": [{"name": "web_fetch", "enabled": False}]}
COUNT = {
    "type": "custom",
    "name": "count",
    "description": "Counts.",
    "input_schema": {"type": "object"},
}
SETUP = Setup(
    repository="https://github.com/example/shop",
    branch="main",
    token_variable="REVIEWHUB_GITHUB_TOKEN_SHOP",
)
PRIVATE, TASK, SECRET = (
    "Writes to pelicans only.",
    "Draft the bandicoot deploy letter.",
    "ghp_quokka77",
)


@pytest.fixture
def pair(world, monkeypatch):
    """A project's rules and a customer's preference, with one agent and one reviewer in common."""
    monkeypatch.setenv(SETUP.token_variable, SECRET)
    customer = world.another("customer")
    customer.policy(personal=True)
    share_reviewer(world, customer)
    rule = world.stored()
    wish = customer.stored(PRIVATE, source=customer.add_source(PRIVATE), kind="preference")
    agent = make_agent(world, tools=[SHELL])
    consumer = employ(world, agent, SETUP)
    employ(customer, agent, SETUP)
    sets = [Selection(world.scope.id), Selection(customer.scope.id)]

    def start(by=world.reviewer, **options):
        return start_work_session(by, consumer_id=consumer.id, task=TASK, sets=sets, **options)

    return SimpleNamespace(
        worlds=[world, customer], revisions=[rule, wish], agent=agent, start=start, sets=sets
    )


def withdraw(world, revision):
    withdraw_records(world.owner, scope_id=world.scope.id, record_ids=[revision.record_id])


def status_of(world, delivery):
    return work_status(delivery, world.reviewer)


def during_turn(world, *events):
    def insert(page):
        page["data"][2:2] = [{"id": f"sevt_{n}", **event} for n, event in enumerate(events)]

    world.provider.inject("GET", "/events$", rewrite(insert))


def test_two_scopes_start_a_session_until_a_tool_is_added(world, pair):
    used = {"type": "agent.tool_use", "name": "bash", "input": {"command": "echo pelicans"}}
    during_turn(world, used, {"type": "user.message", "content": []})
    world.provider.inject("POST", "/events$", drop_after_commit())
    delivery = pair.start()
    assert status_of(world, delivery).session_id == ""
    work()
    status = status_of(world, delivery)
    assert (status.status, status.task) == ("finished", TASK)
    assert [each["name"] for each in status.tool_events] == ["bash"]
    assert supplied(world) == [[each.content for each in pair.revisions]]
    assert world.received()[status.session_id] == [Joint.objects.get().message]
    session = world.provider.sdk().beta.sessions.retrieve(status.session_id)
    assert [each.url for each in session.resources] == [SETUP.repository]

    for home, own, other in zip(pair.worlds, pair.revisions, pair.revisions[::-1], strict=True):
        part = home.scope.deliveries.get()
        client, files = client_of(home.auditor), exported(home)
        pages = [f"/runs/{part.id}/", f"/runs/messages/{part.sends.get().id}/"]
        pages.append(f"/scopes/{home.scope.id}/runs/")
        details = Entry.objects.filter(scope_id=home.scope.id).values_list("detail", flat=True)
        shown = [client.get(each, follow=True).content for each in pages]
        assert own.proposal.claim.encode() in shown[0]
        seen = b"".join([*shown, *files.values(), *map(bytes, details)]).decode()
        assert not any(each in seen for each in (other.proposal.claim, other.sha256, "bandicoot"))
        assert client.get(f"/deliveries/{part.id}/message/").status_code == 404
        assert chains_of(own.record_id)[0].state == "supplied_only"
        assert [each.state.name for each in verified(files).records] == ["SUPPLIED_ONLY"]
    whole = client_of(world.reviewer).get(f"/deliveries/{delivery.id}/message/")
    assert [whole.content] == world.messages()

    agents = world.provider.sdk().beta.agents.with_raw_response
    newer = agents.update(pair.agent["id"], version=1, tools=[SHELL, COUNT]).json()
    second = pair.start()
    work()
    assert "has the tool count" in open_holds()[0].found["findings"][0]["summary"]
    page = client_of(world.admin).get(f"/scopes/{world.scope.id}/agents/").text
    assert all(each in page for each in ("all except web_fetch", "<ins>", SETUP.repository))
    for home in pair.worlds:
        accept_agent_version(world.admin, scope_id=home.scope.id, agent=newer)
    for home in pair.worlds:
        remedy(world, "not_isolated", "retry")
        assert (status_of(world, second).status, len(world.messages())) == ("held", 1)
        attest_all(home)
    remedy(world, "not_isolated", "retry")
    assert (status_of(world, second).status, len(world.messages())) == ("finished", 2)
    assert_audit_passes()


@pytest.mark.parametrize("side", [0, 1])
def test_a_withdrawal_in_either_scope_stops_the_message_only_before_the_mark(world, pair, side):
    home, revision, kept = pair.worlds[side], pair.revisions[side], pair.revisions[1 - side]
    late = from_another_thread(lambda: withdraw(home, revision))
    world.provider.inject("GET", "/sessions/[^/]+$", after(late))
    delivery = pair.start()
    work()
    (held,) = open_holds()
    assert (held.scope_id, world.received()) == (home.scope.id, {})
    assert [(e.record_id, e.reason) for e in status_of(world, delivery).refused] == [
        (revision.record_id, "withdrawn")
    ]
    assert work_status(delivery, pair.worlds[1 - side].owner).refused == []
    assert actions(action="delivery.refused", scope_id=home.scope.id) == ["delivery.refused"]

    other, settling = pair.worlds[1 - side], []

    def just_after_the_mark():
        withdraw(other, kept)
        settling.append(Target.of(kept.record).is_settling())

    world.provider.inject("POST", "/events$", before(from_another_thread(just_after_the_mark)))
    apply_remedy(world.reviewer, hold_id=held.id, remedy=Remedy.SEND_WITHOUT)
    work()
    assert (supplied(world), settling) == ([[kept.content]], [True])
    assert not Target.of(revision.record).recipients()
    target = Target.of(kept.record)
    assert [each.session_id for each in target.running()] == list(world.received())
    interrupt_sessions(other.owner, target)
    work()
    assert not target.running()
    assert_audit_passes()


def test_withdrawals_and_opposite_starts_at_once_keep_one_order(world, pair):
    def settle():
        work(rounds=1)

    first = pair.start()
    pair.sets.reverse()
    results = at_once(pair.start, settle)
    sending = Operation.objects.get(delivery=first, kind="send")
    removals = [lambda n=n: withdraw(pair.worlds[n], pair.revisions[n]) for n in (0, 1)]
    results += at_once(lambda: run_operation(sending.id), settle, *removals)
    assert not [each for each in results if isinstance(each, Exception)]
    work()
    for home in pair.worlds:
        order = actions(scope_id=home.scope.id, action__in=["send.marked", "record.withdrawn"])
        assert order == ["send.marked"] * len(world.messages()) + ["record.withdrawn"]


@pytest.mark.parametrize("side", [0, 1])
def test_erasure_in_either_scope_takes_the_session_and_the_shared_text(world, pair, side):
    delivery = pair.start()
    work()
    revision, kept = pair.revisions[side], pair.revisions[1 - side]
    needles = ["bandicoot", revision.sha256, sha256_hex(world.messages()[0]), SECRET]
    needles += ["pelicans"] if side else []
    assert traces(world, ["bandicoot"])
    erase(pair.worlds[side].owner, revision.record, confirmation="erase this record")
    work()
    assert (world.received(), status_of(world, delivery).status) == ({}, "erased")
    assert traces(world, needles) == {}
    assert chains_of(kept.record_id)[0].state == "supplied_only"
    (result,) = verified(exported(pair.worlds[1 - side])).records
    assert result.state.name == "SUPPLIED_ONLY"
    assert_audit_passes()


@pytest.mark.parametrize("sent", [True, False])
def test_erasing_a_scope_that_gave_no_record_still_takes_the_task(world, pair, sent):
    customer = pair.worlds[1]
    pair.sets[1] = Selection(customer.scope.id, kind="fact")
    if not sent:
        world.provider.inject("POST", "/events$", faults.status(400))
    delivery = pair.start()
    work()
    assert supplied(world) == [[pair.revisions[0].content]] * sent
    assert work_status(delivery, world.owner).task == ""
    erase(customer.owner, customer.scope, confirmation="erase this scope")
    work()
    assert (traces(world, ["bandicoot"]), world.received()) == ({}, {})
    with pytest.raises(Refusal, match="has been withdrawn"):
        pair.start()


def test_what_may_not_be_joined_is_refused(world, pair):
    customer = pair.worlds[1]
    with pytest.raises(NotVisible):
        pair.start(by=customer.reviewer)
    agent_a = world.scope.consumers.get(slot="a").id
    with pytest.raises(Refusal, match="not an agent of customer"):
        start_work_session(world.reviewer, consumer_id=agent_a, task=TASK, sets=pair.sets)
    delivery = pair.start()
    world.policy(personal=True)
    with pytest.raises(Refusal, match="Two personal scopes"):
        pair.start()
    work()
    assert "Two personal scopes" in open_holds()[0].sentence
    cancel_run(customer.owner, delivery_id=customer.scope.deliveries.get().id)
    work()
    assert (status_of(world, delivery).status, open_holds()) == ("cancelled", [])
    assert world.received() == {}


def test_one_scope_needs_permission_outlasts_the_deadline_and_alarms(world, settings):
    revision = world.stored()
    for field, setup in {
        "repository": Setup(repository="https://token@github.com/example/shop"),
        "token_variable": Setup(repository=SETUP.repository, token_variable="ANTHROPIC_API_KEY"),
    }.items():
        with pytest.raises(Refusal) as refused:
            add_working_agent(world.admin, scope_id=world.scope.id, agent=None, setup=setup)
        assert refused.value.field == field
    agent = make_agent(world, tools=[SHELL])
    consumer = add_working_agent(world.admin, scope_id=world.scope.id, agent=agent)
    attest_all(world)
    delivery = start_work_session(
        world.reviewer, consumer_id=consumer.id, task=TASK, sets=[Selection(world.scope.id)]
    )
    work()
    assert [each.reason for each in status_of(world, delivery).refused] == ["consumer"]
    permit(world)

    settings.TURN_DEADLINE = timedelta(0)
    waiting = rewrite(lambda page: page["data"][-1].update(stop_reason={"type": "requires_action"}))
    world.provider.inject("GET", "/events$", waiting, times=None)
    apply_remedy(world.owner, hold_id=open_holds()[0].id, remedy=Remedy.RETRY)
    work(rounds=4)
    status = status_of(world, delivery)
    assert (status.status, [status.session_id]) == ("working", list(world.received()))
    assert world.provider.count("POST", "/events$") == 1

    world.provider.reset()
    during_turn(world, {"type": "agent.tool_use", "name": "web_fetch"})
    work()
    status = status_of(world, delivery)
    assert (status.session_id, [each.reason for each in status.holds]) == ("", ["alarm"])
    assert chains_of(revision.record_id)[0].state == "incomplete"
    assert verified(exported(world)).records[0].state.name == "INCOMPLETE"
