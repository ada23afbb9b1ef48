import pytest
from anthropic import BadRequestError, ConflictError, NotFoundError

TOOLSET = {"type": "agent_toolset_20260401"}
SERVER = {"type": "url", "name": "docs", "url": "https://mcp.example.com"}
TURN = [
    "user.message",
    "session.status_running",
    "span.model_request_start",
    "agent.message",
    "span.model_request_end",
    "session.usage",
    "session.status_idle",
]


def budget(amount):
    return {"type": "limit", "max_list_cost": {"amount": amount, "currency": "USD"}}


def test_agent_versions(api, agent, start_session):
    assert api.agents.update(agent.id, name="Reader") == agent
    second = api.agents.update(agent.id, version=1, system=None, metadata={"a": "b"})
    assert (second.version, second.system, second.model) == (2, None, agent.model)
    with pytest.raises(ConflictError):
        api.agents.update(agent.id, version=1, name="Late")
    assert api.agents.retrieve(agent.id, version=1) == agent
    with pytest.raises(NotFoundError):
        api.agents.retrieve(agent.id, version=3)
    assert list(api.agents.versions.list(agent.id, limit=1)) == [second, agent]
    assert list(api.agents.list()) == [second]
    assert start_session().agent.version == 2
    pinned = start_session(agent={"type": "agent", "id": agent.id, "version": 1})
    assert pinned.agent.system == "Be brief."
    assert api.agents.archive(agent.id).archived_at
    assert list(api.agents.list()) == []
    with pytest.raises(BadRequestError):
        start_session()


def test_capabilities_reach_the_session_with_their_defaults(api, agent, start_session):
    equipped = api.agents.create(
        name="Equipped",
        model={"id": "claude-opus-5-5", "effort": "high"},
        tools=[
            TOOLSET | {"configs": [{"name": "bash", "enabled": False}]},
            {"type": "mcp_toolset", "mcp_server_name": "docs", "configs": [{"name": "find"}]},
            {"type": "custom", "name": "t", "description": "d", "input_schema": {"type": "object"}},
        ],
        mcp_servers=[SERVER],
        skills=[{"type": "anthropic", "skill_id": "xlsx"}],
        multiagent={"type": "coordinator", "agents": [agent.id]},
        execution_identity={"type": "aws_role", "role_arn": "arn:aws:iam::1:role/r"},
    )
    held = start_session(agent=equipped.id).agent
    assert held.tools == equipped.tools
    assert (held.tools[0].default_config.enabled, held.tools[0].configs[0].enabled) == (True, False)
    assert (held.model.effort.type, held.execution_identity.type) == ("high", "aws_role")
    assert held.multiagent.agents[0].system == "Be brief."
    with pytest.raises(BadRequestError):
        api.agents.update(equipped.id, tools=[])
    bare = api.agents.update(equipped.id, tools=None, mcp_servers=None, multiagent=None)
    assert (bare.tools, bare.mcp_servers, bare.multiagent) == ([], [], None)


def test_environment_is_open_until_limited_and_updates_keep_omitted_fields(api):
    environments = api.environments
    made = environments.create(name="e", metadata={"a": "1"})
    assert made.config.networking.type == "unrestricted"

    def limit(**networking):
        config = {"type": "cloud", "networking": {"type": "limited", **networking}}
        return environments.update(made.id, config=config).config.networking

    limit(allowed_hosts=["example.com"])
    assert limit(allow_mcp_servers=True).to_dict() == {
        "type": "limited",
        "allowed_hosts": ["example.com"],
        "allow_mcp_servers": True,
        "allow_package_managers": False,
    }
    with pytest.raises(BadRequestError):
        environments.update(made.id, config={"type": "cloud", "packages": {"pip": ["rich"]}})
    hosted = environments.update(made.id, config={"type": "self_hosted"}, metadata={"a": ""})
    assert (hosted.config.type, hosted.metadata) == ("self_hosted", {})
    assert list(environments.list()) == [environments.retrieve(made.id)] == [hosted]
    assert environments.archive(made.id).archived_at
    assert list(environments.list()) == []
    assert environments.delete(made.id).type == "environment_deleted"
    assert list(environments.list(include_archived=True)) == []


def test_new_session_is_idle_and_empty(api, start_session):
    session = start_session(budget=budget("50"), metadata={"token": "t"})
    assert (session.status, session.async_tools.type) == ("idle", "disabled")
    assert session.resources == session.vault_ids == session.agent.tools == []
    assert (session.budget.to_dict(), session.metadata) == (budget("50"), {"token": "t"})
    assert list(api.sessions.events.list(session.id)) == []
    with pytest.raises(NotFoundError):
        start_session(environment_id=session.id)


def test_overrides_and_updates_change_only_the_session(api, agent, start_session):
    overrides = {"type": "agent_with_overrides", "id": agent.id, "system": None, "tools": [TOOLSET]}
    session = start_session(agent=overrides)
    assert (session.agent.system, len(session.agent.tools)) == (None, 1)
    assert api.sessions.update(session.id, title="t").title == "t"
    assert api.sessions.update(session.id, agent={"tools": []}).agent.tools == []
    retitled, retooled = api.sessions.events.list(session.id)
    assert (retitled.type, retitled.agent, retooled.agent.tools) == ("session.updated", None, [])
    assert api.agents.retrieve(agent.id) == agent


def test_budget_rules(api, start_session):
    for amount in ("0", "1.5", "-1", 5):
        with pytest.raises(BadRequestError):
            start_session(budget=budget(amount))
    session = start_session(budget=budget("5"))
    assert api.sessions.update(session.id, budget=budget("9")).budget.to_dict() == budget("9")
    assert api.sessions.update(session.id, budget=None).budget is None
    with pytest.raises(BadRequestError) as refusal:
        api.sessions.update(session.id, budget=budget("9"))
    assert refusal.value.error_code == "budget_create_only"


def test_resources(api, served, store_id, start_session):
    store = {"type": "memory_store", "memory_store_id": store_id}
    repository = {"type": "github_repository", "url": "https://example.com/team/app"}
    session = start_session(resources=[store, repository | {"authorization_token": "secret"}])
    start_session()
    added = api.sessions.resources.add(session.id, type="file", file_id="file_1")
    mounted = session.resources[0]
    assert (mounted.mount_path, mounted.access) == ("/mnt/memory/team-rules-2-", "read_write")
    assert "secret" not in session.to_json()
    assert list(api.sessions.resources.list(session.id, limit=2)) == [*session.resources, added]
    assert [found.id for found in api.sessions.list(memory_store_id=store_id)] == [session.id]
    with pytest.raises(BadRequestError):
        start_session(resources=[store, store])


def test_each_message_plays_a_turn_and_usage_adds_up(api, start_session, say):
    session, text = start_session(), "cafe\u0301\r\n\x00😀"
    sent = [say(session.id, text).data[0] for _ in range(2)]
    api.sessions.events.send(session.id, events=[{"type": "user.interrupt"}])
    events = list(api.sessions.events.list(session.id, limit=4))
    assert [event.type for event in events] == [*TURN, *TURN, "user.interrupt"]
    assert list(api.sessions.events.list(session.id, types=["user.message"])) == sent
    assert list(api.sessions.events.list(session.id, order="desc", limit=4)) == events[::-1]
    assert sent[0].content[0].text == text
    assert text in events[3].content[0].text
    usage = api.sessions.retrieve(session.id).usage
    assert usage.input_tokens == 2 * events[4].model_usage.input_tokens > 0
    assert usage.to_dict() == events[12].usage.to_dict()
    assert usage.list_cost.amount == "0"


def test_archived_session_keeps_events_and_takes_no_more(api, start_session, say):
    first = {"type": "user.message", "content": [{"type": "text", "text": "Hello"}]}
    session = start_session(initial_events=[first])
    api.sessions.archive(session.id)
    with pytest.raises(BadRequestError):
        say(session.id, "More")
    assert [event.type for event in api.sessions.events.list(session.id)] == TURN
    assert api.sessions.delete(session.id).type == "session_deleted"
    for method in (api.sessions.retrieve, api.sessions.events.list, api.sessions.delete):
        with pytest.raises(NotFoundError):
            method(session.id)


def test_session_filters(api, agent, start_session):
    made = [start_session() for _ in range(4)]
    ids = [session.id for session in made]
    other = start_session(agent=api.agents.create(name="Other", model="claude-haiku-5-5").id)
    api.sessions.archive(other.id)

    def listed(**query):
        return [session.id for session in api.sessions.list(limit=1, **query)]

    assert listed() == listed(agent_id=agent.id, include_archived=True) == ids[::-1]
    assert listed(order="asc", include_archived=True) == [*ids, other.id]
    between = {"created_at_gt": made[0].created_at, "created_at_lt": made[3].created_at}
    assert listed(order="asc", **between) == listed(**between)[::-1] == ids[1:3]
    assert listed(statuses=["running", "idle"], agent_id=agent.id, agent_version=1) == ids[::-1]
    assert listed(statuses=["running"]) == listed(agent_id=agent.id, agent_version=2) == []


def test_fields_that_the_sdk_documents_as_present_or_absent(api, agent, start_session):
    assert agent.model.effort.type == "high"
    session = start_session(budget=budget("5"), metadata={"a": "b"})
    message = {"type": "user.message", "content": [{"type": "text", "text": "Hello"}]}
    api.sessions.events.send(session.id, events=[message])
    api.sessions.update(session.id, budget=None, metadata={"a": None})
    *_, usage, _, updated = api.sessions.events.with_raw_response.list(session.id).json()["data"]
    assert usage["budget"] == budget("5")
    assert (updated["budget"], "metadata" in updated) == (None, False)


def test_an_update_of_the_model_keeps_its_effort_and_clears_its_region(api):
    made = api.agents.create(name="a", model={"id": "one", "effort": "low", "inference_geo": "us"})
    for model in ("two", {"id": "three"}):
        changed = api.agents.update(made.id, model=model).model
        assert (changed.effort.type, changed.inference_geo) == ("low", None)
