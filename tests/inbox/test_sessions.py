import pytest

from reviewhub.actions.accounts import change_account
from reviewhub.actions.inbox_sessions import Mount
from reviewhub.jobs.inbox_sessions import agents_for
from reviewhub.models import Proposal
from reviewhub.queries.refusals import Refusal
from tests.support.audit import assert_audit_passes
from tests.support.faults import drop_after_commit, drop_before_commit, status
from tests.support.inbox import Desk
from tests.support.world import client_of, open_holds

TASK = "Remember that invoices go out on Mondays."


def as_admin(world):
    user = world.member("reviewer")
    change_account(world.admin, person_id=user.id, admin=True, auditor=False, active=True)
    user.person.refresh_from_db()
    return user


@pytest.mark.parametrize("lost", ["/v1/agents$", "/v1/sessions$", "/events$"])
def test_a_session_writes_a_proposal_that_names_it_whichever_reply_is_lost(desk, world, lost):
    world.provider.inject("POST", lost, drop_after_commit())
    session = desk.session(TASK)
    assert world.provider.count("POST", lost) == 1
    (made,) = desk.api.sessions.list()
    assert (made.id, made.budget.max_list_cost.amount) == (session.session_id, "50")
    assert made.resources[0].instructions == "Keep notes here."
    assert (session.task, session.instructions, session.problem) == ("", {}, "")
    assert desk.claims() == ["Invoices go out on Mondays."]
    client = client_of(world.reviewer)
    assert made.id in client.get(f"/review/{Proposal.objects.get().id}/evidence/").text
    page = client.get(f"/inbox-sessions/{session.id}/").text
    assert made.resources[0].mount_path in page
    assert "I noted it" in page
    assert_audit_passes()


def test_a_task_is_never_sent_twice_and_a_refusal_is_shown(desk, world):
    world.provider.inject("POST", "/events$", drop_before_commit())
    assert "never sent twice" in desk.session(TASK).problem
    assert world.provider.count("POST", "/events$") == 1
    world.provider.inject("POST", "/v1/sessions$", status(400))
    refused = desk.session(TASK)
    assert "refused" in refused.problem
    assert refused.cost_cents == 0
    assert not open_holds()


def test_only_this_scopes_inboxes_can_be_attached(desk, world):
    reviewed = world.scope.stores.get(purpose="reviewed")
    for store_id in (reviewed.id, reviewed.provider_id, Desk(world.another()).id):
        with pytest.raises(Refusal, match="Only this scope's open inbox"):
            desk.start(mounts=[Mount(desk.id, True), Mount(store_id, False)])
    mounts = [Mount(Desk(world, f"Notes {number}").id, False, "x" * 4096) for number in range(9)]
    with pytest.raises(Refusal, match="1 to 8"):
        desk.start(mounts=mounts)
    with pytest.raises(Refusal, match="4,096"):
        desk.start(mounts=[Mount(desk.id, True, "x" * 4097)])
    session = desk.session(TASK, mounts=mounts[:8])
    assert len({mount["path"] for mount in session.mounts}) == 8
    assert not desk.claims()


def test_who_may_use_which_agent(desk, world):
    model, other = world.scope.workspace.allowed_models[0], world.another()
    bare = desk.api.agents.create(name="Bare", model=model).to_dict(mode="json")
    costly = desk.api.agents.create(name="Costly", model="other").to_dict(mode="json")
    consumer = desk.api.agents.retrieve(other.scope.consumers.first().agent_id).to_dict(mode="json")
    admin = as_admin(world)
    assert {each["name"] for each in agents_for(admin, world.scope)} == {"Bare", "Costly"}
    assert not agents_for(world.reviewer, world.scope)
    for agent, by, why in [
        (bare, world.reviewer, "site admin"),
        (consumer, admin, "receives reviewed records"),
        (costly, admin, "not allowed"),
    ]:
        with pytest.raises(Refusal, match=why):
            desk.start(agent=agent, by=by)
    session = desk.session(TASK, agent=bare, by=admin)
    assert "lacks the file tools" in client_of(admin).get(f"/inbox-sessions/{session.id}/").text
    assert not desk.claims()
    assert [each["name"] for each in agents_for(world.reviewer, world.scope)] == ["Bare"]


def test_sessions_count_towards_the_monthly_cap(desk, world):
    world.policy(monthly_cap_cents=75)
    desk.session()
    with pytest.raises(Refusal, match="monthly cap"):
        desk.start()
