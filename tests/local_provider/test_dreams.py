import anthropic
import pytest

TOOLS = [{"type": "agent_toolset_20260401"}]


@pytest.fixture
def writer(api, start_session, store_id):
    agent = api.agents.create(name="Writer", model="claude-haiku-5-5", tools=TOOLS)
    mount = {"type": "memory_store", "memory_store_id": store_id}
    return start_session(agent=agent.id, resources=[mount])


def inputs(store_id, *session_ids):
    return [
        {"type": "memory_store", "memory_store_id": store_id},
        {"type": "sessions", "session_ids": list(session_ids)},
    ]


def test_an_agent_with_file_tools_writes_as_its_session(api, writer, say, versions, store_id):
    say(writer.id, "Please remember that tea is at four.")
    (version,) = versions.list(store_id, session_id=writer.id, view="full")
    assert (version.content, version.created_by.session_id) == ("- Tea is at four.\n", writer.id)
    assert not list(versions.list(store_id, api_key_id="apikey_local"))
    assert "agent.tool_result" in [event.type for event in api.sessions.events.list(writer.id)]


def test_a_dream_runs_to_a_tidied_copy(api, writer, say, memories, store_id):
    memories.create(store_id, path="/a.md", content="- One.\n- One.\n")
    say(writer.id, "Two.")
    dream = api.dreams.create(model="m", inputs=inputs(store_id, writer.id))
    with pytest.raises(anthropic.BadRequestError):
        api.dreams.archive(dream.id)
    states = [dream, api.dreams.retrieve(dream.id), api.dreams.retrieve(dream.id)]
    assert [each.status for each in states] == ["pending", "running", "completed"]
    output = memories.list(states[2].outputs[0].memory_store_id, view="full")
    assert [each.content for each in output] == ["- One.\n", "- Two.\n"]
    assert api.sessions.retrieve(states[2].session_id).type == "session"
    with pytest.raises(anthropic.BadRequestError):
        api.dreams.cancel(dream.id)
    assert not list(api.dreams.list(statuses=["running"]))
    api.dreams.archive(dream.id)
    assert (len(list(api.dreams.list())), len(list(api.dreams.list(include_archived=True)))) == (
        0,
        1,
    )


def test_bad_dreams_are_refused_and_a_deleted_input_fails_one(api, writer, store_id):
    good = inputs(store_id, writer.id)
    for bad in [
        {"inputs": good[:1]},
        {"inputs": inputs(store_id, writer.id, writer.id)},
        {"inputs": good, "instructions": "x" * 4097},
        {"inputs": good, "extra_headers": {"anthropic-beta": "managed-agents-2026-04-01"}},
    ]:
        with pytest.raises(anthropic.BadRequestError):
            api.dreams.create(model="m", **bad)
    dream = api.dreams.create(model="m", inputs=good)
    api.sessions.delete(writer.id)
    assert api.dreams.retrieve(dream.id).error.type == "internal_error"
