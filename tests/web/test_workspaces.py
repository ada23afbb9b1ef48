"""An Anthropic workspace, with the loopback provider standing at the service's address."""

import pytest

from reviewhub.models import Scope, Workspace
from tests.support.world import RULES, client_of, open_holds, work
from tests.web.matrix.cases_site import POLICY

MODEL = "claude-haiku-5-5"
WORKSPACE = {"name": "Anthropic", "key_variable": "ANTHROPIC_API_KEY", "allowed_models": MODEL}


@pytest.fixture
def admin(world, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", world.provider.api_key)
    return client_of(world.admin)


def move_to_new_scope(world, admin, **picks):
    url = admin.post("/workspaces/", WORKSPACE)["location"]
    typed = {**POLICY, "name": "live", "model": MODEL, "allow_self_approval": "on", **picks}
    assert admin.post(url, typed).status_code == 302
    work()
    world.scope = Scope.objects.get(name="live")
    world.owner = world.reviewer = world.contributor = world.admin
    world.source = world.add_source(RULES)
    return world.stored()


def test_a_key_that_is_wrong_absent_or_another_secret_adds_nothing(admin, monkeypatch, world):
    monkeypatch.setenv("ANTHROPIC_API_KEY_WRONG", "not-the-key")
    monkeypatch.setenv("OTHER_SECRET", world.provider.api_key)
    for variable in ("ANTHROPIC_API_KEY_WRONG", "ANTHROPIC_API_KEY_ABSENT", "OTHER_SECRET"):
        response = admin.post("/workspaces/", {**WORKSPACE, "key_variable": variable})
        assert response.status_code == 400
        assert "not-the-key" not in response.text
    assert not Workspace.objects.filter(is_local=False).exists()


def test_created_parts_reach_a_verified_chain_that_is_not_local(world, admin):
    revision = move_to_new_scope(world, admin)
    world.check(world.run(revision), revision)
    page = admin.get(f"/records/{revision.record_id}/").text
    assert ">Verified<" in page
    assert "Local" not in page


def test_only_free_empty_stores_and_distinct_agents_can_be_picked(world, admin):
    beta = world.provider.sdk().beta
    used = beta.memory_stores.create(name="Used")
    beta.memory_stores.memories.create(used.id, path="/a.md", content="Text")
    agent = beta.agents.create(name="One", model=MODEL).id
    url = admin.post("/workspaces/", WORKSPACE)["location"]
    for picks, sentence in [
        ({"store": used.id}, "must start empty"),
        ({"store": world.scope.stores.get().provider_id}, "valid choice"),
        ({"agent_a": agent, "agent_b": agent}, "must be different"),
    ]:
        assert sentence in admin.post(url, {**POLICY, "name": "a", "model": MODEL, **picks}).text
    assert Scope.objects.count() == 1


def test_a_picked_agents_tool_holds_the_run_until_it_is_attested(world, admin):
    beta = world.provider.sdk().beta
    tool = {
        "type": "custom",
        "name": "lookup",
        "description": "Looks up.",
        "input_schema": {"type": "object"},
    }
    picks = {
        "store": beta.memory_stores.create(name="Reviewed").id,
        "environment": world.scope.environment_id,
        "agent_a": beta.agents.create(name="With a tool", model=MODEL, tools=[tool]).id,
    }
    revision = move_to_new_scope(world, admin, **picks)
    assert revision.record.store.provider_id == picks["store"]
    assert world.scope.environment_id == picks["environment"]
    delivery = world.run(revision)
    [hold] = open_holds()
    assert hold.reason == "not_isolated"

    url = f"/scopes/{world.scope.id}/agents/"
    assert admin.post(url, {"attest": "0" * 64}).status_code == 409
    for finding, *_ in admin.get(url).context["findings"]:
        admin.post(url, {"attest": finding.digest})
    admin.post(f"/holds/{hold.id}/", {"remedy": "retry"})
    work()
    world.check(delivery, revision)
    assert ">Verified<" in admin.get(f"/records/{revision.record_id}/").text


def test_only_the_version_that_was_shown_is_accepted(world, admin):
    consumer, url = world.scope.consumers.get(slot="a"), f"/scopes/{world.scope.id}/agents/"
    agents = world.provider.sdk().beta.agents
    agents.update(consumer.agent_id, version=1, system="Second")
    assert "Accept version 2" in admin.get(url).text
    agents.update(consumer.agent_id, version=2, system="Third")

    assert admin.post(url, {"accept": f"{consumer.id}:2"}).status_code == 409
    assert admin.post(url, {"accept": f"{consumer.id}:3"}).status_code == 302
    consumer.refresh_from_db()
    assert (consumer.pinned["version"], consumer.pinned["system"]) == (3, "Third")
