"""New agents and a new workspace. The loopback provider stands at the service's address."""

import pytest

from reviewhub.actions import moves, permissions
from reviewhub.actions.drift import check_now
from reviewhub.actions.pulls import PullRefused
from reviewhub.actions.records import renew_now
from reviewhub.actions.withdrawals import withdraw_records
from reviewhub.actions.workspaces import add_workspace
from reviewhub.formats.record import record_path
from reviewhub.jobs.pull import pull
from reviewhub.models import Approval, Permission, Store
from reviewhub.models.scopes import Extension, MovePlan
from reviewhub.queries.chain import chains_of
from reviewhub.queries.extensions import extended_consumers
from reviewhub.queries.installation import keys
from reviewhub.queries.selections import Selection
from reviewhub.queries.sources import consumers_of
from tests.support.audit import assert_audit_passes
from tests.support.work import permit, puller
from tests.support.world import RULES, client_of, open_holds, remedy, standing_of, supplied, work

MODEL = "claude-haiku-5-5"
CLAIMS = ("Deploy only from main.", "Never deploy on a Friday.", "Type checking uses MyPy.")


def refusals():
    return {each["reason"] for held in open_holds() for each in held.found["refused"]}


def test_a_new_agent_gets_nothing_until_the_owner_signs_and_then_all_that_is_permitted(world):
    revisions = [world.stored(claim) for claim in CLAIMS]
    unpermitted = world.add_source(RULES, permit=False)
    url, owner = f"/scopes/{world.scope.id}/agents/", client_of(world.owner)
    before = [each.id for each in consumers_of(world.scope.id)]
    client_of(world.admin).post(url, {"replace": before[0]})
    world.run()
    assert (world.messages(), refusals()) == ([], {"consumer"})
    remedy(world, "gate_refused", "cancel_run")

    assert owner.post(f"{url}extend/", {"consumer": before}).status_code == 409
    now = [each.id for each in owner.get(url).context["consumers"]]
    assert owner.post(f"{url}extend/", {"consumer": now}).status_code == 302
    assert (Extension.objects.count(), Approval.objects.count()) == (1, 3)
    revisions.append(world.stored("Main is what we deploy.", CLAIMS[0]))
    world.run()
    assert supplied(world) == [[each.content for each in revisions]] * 2
    assert world.open(world.propose("Other.", CLAIMS[0], source=unpermitted)).permission is None

    assert_audit_passes()

    live = Permission.objects.get(revoked_at=None)
    Extension.objects.update(envelope=live.envelope)
    world.run(revisions[0])
    assert refusals() == {"consumer"}
    permissions.revoke_permission(world.owner, scope_id=world.scope.id, permission_id=live.id)
    assert standing_of(revisions[2]) == "unpermitted"


def test_an_extension_covers_the_approvals_before_it_and_permits_no_source(world):
    earlier = world.stored(CLAIMS[0]).approvals.get()
    token = puller(world)
    permit(world)
    later = world.stored(CLAIMS[1]).approvals.get()
    reached = extended_consumers(world.scope, [earlier.id, later.id], keys())
    assert reached == {earlier.id: tuple(each.id for each in consumers_of(world.scope.id))}

    extension, live = Extension.objects.get(), Permission.objects.filter(revoked_at=None)
    forged = live.get()
    live.update(revoked_at=forged.granted_at)
    forged.id, forged.source, forged.envelope = extension.id, None, extension.envelope
    forged.save(force_insert=True)
    with pytest.raises(PullRefused) as caught:
        pull(token, selection=Selection(world.scope.id))
    assert {each.reason for each in caught.value.refused} == {"consumer"}


@pytest.fixture
def anthropic(world, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", world.provider.api_key)
    return add_workspace(
        world.admin,
        name="Anthropic",
        key_variable="ANTHROPIC_API_KEY",
        provider_id="",
        allowed_models=[MODEL],
    )


def test_a_move_stores_the_same_bytes_anew_and_old_evidence_stays_local(
    world, anthropic, monkeypatch
):
    monkeypatch.setattr(moves, "CHUNK", 2)
    revisions = [world.stored(claim) for claim in CLAIMS]
    first, url = revisions[0], f"/scopes/{world.scope.id}/"
    world.check(world.run(first), first)
    admin, owner = client_of(world.admin), client_of(world.owner)
    plans = []
    for _ in range(2):
        admin.post(f"{url}agents/", {"destination": f"{anthropic.id}:{MODEL}"})
        plans.append(MovePlan.objects.get().id)
    assert owner.post(f"{url}move/", {"plan": plans[0]}).status_code == 409
    assert owner.post(f"{url}move/", {"plan": plans[1]}).status_code == 302
    assert standing_of(first) == "storing"
    revisions[2] = world.approve(renew_now(world.contributor, record_id=revisions[2].record_id))
    work()

    store = Store.objects.get(workspace=anthropic)
    held = world.provider.sdk().beta.memory_stores.memories.list(store.provider_id, view="full")
    assert {each.content.encode() for each in held} == {each.content for each in revisions}
    assert ([standing_of(each) for each in revisions], open_holds()) == (["current"] * 3, [])
    old = Store.objects.exclude(workspace=anthropic).get().provider_id
    assert list(world.provider.sdk().beta.memory_stores.memories.list(old)) == []
    assert "made on Local" in owner.get(f"/records/{first.record_id}/").text
    world.check(world.run(), first)
    [chain] = chains_of(first.record_id)
    assert (chain.state, chain.is_local) == ("verified", False)
    assert owner.get(f"/records/{first.record_id}/").text.count(">Local<") == 2

    chosen = world.provider.sdk().beta.agents.create(name="Chosen", model=MODEL).id
    a, b = consumers_of(world.scope.id)
    assert admin.post(f"{url}agents/", {"replace": a.id, "agent": b.agent_id}).status_code == 409
    admin.post(f"{url}agents/", {"replace": a.id, "agent": chosen})
    assert consumers_of(world.scope.id)[0].agent_id == chosen
    assert_audit_passes()


def test_a_move_extends_the_approvals_that_already_name_a_pull_consumer(world, anthropic):
    token = puller(world)
    permit(world)
    revision = world.stored()
    plan = moves.prepare_move(
        world.admin, scope_id=world.scope.id, workspace=anthropic, model=MODEL
    )
    moves.sign_move(world.owner, scope_id=world.scope.id, plan_id=plan.id)
    work()
    pulled = pull(token, selection=Selection(world.scope.id))
    assert [each.content for each in pulled.records] == [revision.content]


def test_a_late_copy_in_the_store_that_a_move_left_is_deleted(world, anthropic):
    revision, url = world.stored(), f"/scopes/{world.scope.id}/"
    old, memories = (
        revision.record.store.provider_id,
        world.provider.sdk().beta.memory_stores.memories,
    )
    client_of(world.admin).post(f"{url}agents/", {"destination": f"{anthropic.id}:{MODEL}"})
    client_of(world.owner).post(f"{url}move/", {"plan": MovePlan.objects.get().id})
    work()
    withdraw_records(world.owner, scope_id=world.scope.id, record_ids=[revision.record_id])
    work()
    memories.create(old, path=record_path(revision.record_id), content=revision.content.decode())
    check_now(world.owner, scope_id=world.scope.id)
    work()
    assert list(memories.list(old)) == []
