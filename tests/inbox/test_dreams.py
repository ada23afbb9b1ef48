import pytest
from django.utils import timezone

from reviewhub.actions.dreams import cancel_dream
from reviewhub.jobs import dreams
from reviewhub.jobs.runner import run_operation
from reviewhub.models import InboxSession, Operation
from reviewhub.queries.refusals import Refusal
from tests.support.audit import assert_audit_passes
from tests.support.faults import drop_after_commit, drop_before_commit, status
from tests.support.inbox import Desk
from tests.support.world import client_of, open_holds, reasons, work

TASK = "Remember that invoices go out on Mondays.\nThe office closes at six."
CLAIMS = ["Invoices go out on Mondays.", "The office closes at six."]


def step(dream):
    Operation.objects.filter(id=dream.operation_id).update(due_at=timezone.now())
    run_operation(dream.operation_id)
    dream.refresh_from_db()
    return dream.status


def test_a_dreams_changes_are_shown_and_proposed(desk, world):
    session = desk.session(TASK)
    before, dream = desk.texts(), desk.dream(session.session_id)
    assert [step(dream), step(dream)] == ["pending", "running"]
    assert dream.output.scope == world.scope
    assert dream.output.inbox.paused_at
    work()
    (create,) = [each for each in world.provider.requests if each.path == "/v1/dreams"]
    assert create.body["output_behavior"] == {"type": "create_new"}
    assert (desk.texts(), desk.claims()) == (before, CLAIMS)
    assert dream.output.read_versions.get(proposed=1).session_id == dream.session_id
    page = client_of(world.auditor).get(f"/dreams/{dream.id}/").text
    assert "<ins>- The office closes at six." in page
    assert "1 proposal<" in page
    assert_audit_passes()


def test_a_cancelled_dream_proposes_nothing(desk, world):
    dream = desk.dream(desk.session(TASK).session_id)
    step(dream), step(dream)
    cancel_dream(world.reviewer, dream_id=dream.id)
    assert step(dream) == desk.api.dreams.retrieve(dream.provider_id).status == "canceled"
    work()
    assert desk.claims() == CLAIMS[:1]
    assert "partial" in client_of(world.owner).get(f"/dreams/{dream.id}/").text


@pytest.mark.parametrize(
    ("fault", "end"), [(drop_after_commit, "completed"), (drop_before_commit, "abandoned")]
)
def test_a_lost_create_goes_to_an_owner(desk, world, fault, end):
    dream = desk.dream(desk.session(TASK).session_id)
    world.provider.inject("POST", "/dreams$", fault())
    work()
    assert reasons() == ["outcome_unknown"]
    client = client_of(world.owner)
    offered = [each.id for each in client.get(f"/dreams/{dream.id}/").context["candidates"]]
    assert offered == [each.id for each in desk.api.dreams.list()]
    client.post(f"/dreams/{dream.id}/settle/", {"dream": offered})
    work()
    dream.refresh_from_db()
    assert (dream.status, open_holds(), world.provider.count("POST", "/dreams$")) == (end, [], 1)
    assert_audit_passes()


def test_a_dream_that_the_provider_forgets_ends(desk, world):
    dream = desk.dream(desk.session(TASK).session_id)
    world.provider.inject("GET", "/dreams/", status(404))
    assert [step(dream), step(dream)] == ["pending", "failed"]
    assert not open_holds()


def test_a_dream_never_reads_another_scopes_session(desk, world):
    other = Desk(world.another(), "Theirs")
    theirs = other.session(TASK)
    with pytest.raises(Refusal, match="only this scope's"):
        desk.dream(theirs.session_id)
    stores = [desk.store.provider_id, other.store.provider_id]
    both = desk.api.sessions.create(
        agent=theirs.agent_id,
        environment_id=world.scope.environment_id,
        resources=[{"type": "memory_store", "memory_store_id": each} for each in stores],
        initial_events=[{"type": "user.message", "content": [{"type": "text", "text": TASK}]}],
    )
    desk.read()
    dream = desk.dream(both.id)
    assert step(dream) == "failed"
    assert "not an inbox of this scope" in dream.problem
    assert not list(desk.api.dreams.list())


def test_no_dream_starts_once_the_monthly_cap_is_reached(desk, world):
    session = desk.session(TASK)
    InboxSession.objects.update(cost_cents=world.scope.monthly_cap_cents)
    with pytest.raises(Refusal, match="monthly cap"):
        desk.dream(session.session_id)


def test_a_dream_cancelled_while_its_sessions_are_checked_never_starts(desk, world, monkeypatch):
    dream, check = desk.dream(desk.session(TASK).session_id), dreams._session_problem

    def cancel_meanwhile(*arguments):
        cancel_dream(world.reviewer, dream_id=dream.id)
        return check(*arguments)

    monkeypatch.setattr(dreams, "_session_problem", cancel_meanwhile)
    assert (step(dream), list(desk.api.dreams.list())) == ("canceled", [])
