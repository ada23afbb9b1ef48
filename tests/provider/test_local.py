"""The adapter, through the real SDK, against the Local provider."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from reviewhub.local_provider.app import create_app
from reviewhub.provider.client import connect
from reviewhub.provider.errors import NotFound, PathTaken, PreconditionFailed, Refused, Unknown
from reviewhub.provider.isolation import inspect_agent, inspect_session, pin
from reviewhub.provider.turns import find_message, read_turn
from tests.support import faults

TEXT = "Cafe\u0301 \U0001f600\r\n".encode()
SHA256 = hashlib.sha256(TEXT).hexdigest()
LOST_REPLIES = pytest.mark.parametrize(
    "fault",
    [
        faults.drop_after_commit(),
        faults.status(500, after_commit=True),
        faults.cut_json(),
        faults.html(),
    ],
    ids=["dropped", "500", "cut", "html"],
)


@pytest.fixture
def server(tmp_path):
    with faults.FaultyProvider(tmp_path / "provider.sqlite3", "test-key") as server:
        yield server


@pytest.fixture
def provider(server):
    return connect(api_key=server.api_key, base_url=server.url)


@pytest.fixture
def store(provider):
    return provider.stores.create("Rules").id


@pytest.fixture
def agent(provider):
    return provider.agents.create_sealed("Reader", "claude-haiku-5-5", "Answer briefly.", {})


@pytest.fixture
def environment(provider):
    return provider.environments.create_sealed("Sealed", {})


def start(provider, agent, environment, token="token"):
    return provider.sessions.create(
        agent_id=agent["id"],
        agent_version=agent["version"],
        environment_id=environment["id"],
        cap_cents=50,
        token=token,
        title="Check",
    )["id"]


def inspect(provider, session_id, agent, environment):
    return inspect_session(
        provider.sessions.retrieve(session_id),
        provider.environments.retrieve(environment["id"]),
        pinned=pin(agent),
        environment_id=environment["id"],
        cap_cents=50,
    )


def test_life_of_a_store(provider):
    stores = provider.stores
    store = stores.create("Rules", "Old", {"scope": "1"})
    assert list(stores.list(since=store.created_at)) == [store]
    assert list(stores.list(since=store.created_at + timedelta(seconds=1))) == []
    updated = stores.update(store.id, "Facts", "New")
    assert (updated.name, updated.description, updated.metadata) == ("Facts", "New", {"scope": "1"})
    assert (updated.archived, stores.archive(store.id).archived) == (False, True)
    assert list(stores.list()) == []
    assert list(stores.list(include_archived=True)) == [stores.retrieve(store.id)]
    stores.delete(store.id)
    with pytest.raises(NotFound):
        stores.retrieve(store.id)


def test_life_of_a_memory(provider, store):
    memories, versions = provider.memories, provider.versions
    first = memories.create(store, "/records/a.json", TEXT)
    assert (first.sha256, memories.retrieve(store, first.id).content) == (SHA256, TEXT)
    with pytest.raises(PathTaken) as taken:
        memories.create(store, first.path, TEXT)
    assert taken.value.memory_id == first.id

    emptied = memories.update(store, first.id, expected_sha256=SHA256, content=b"")
    assert memories.retrieve(store, first.id).content == b""
    with pytest.raises(PreconditionFailed):
        memories.update(store, first.id, expected_sha256=SHA256, content=b"late")
    with pytest.raises(PreconditionFailed):
        memories.delete(store, first.id, SHA256)
    moved = memories.update(store, first.id, expected_sha256=emptied.sha256, path="/b.json")
    assert (moved.path, moved.sha256) == ("/b.json", emptied.sha256)
    memories.delete(store, first.id, moved.sha256)

    history = list(versions.list(store, memory_id=first.id, full=True))
    assert [(version.operation, version.content) for version in history] == [
        ("deleted", None),
        ("modified", b""),
        ("modified", b""),
        ("created", TEXT),
    ]
    assert history[-1] == versions.retrieve(store, first.version_id)
    assert history[-1].created_by.startswith("api_actor:")
    assert list(versions.list(store, operation="deleted")) == history[:1]
    assert list(versions.list(store, since=history[0].created_at + timedelta(seconds=1))) == []
    for version in history:
        versions.redact(store, version.id)
    left = {(v.redacted, v.path, v.sha256, v.content) for v in versions.list(store, full=True)}
    assert left == {(True, None, None, None)}


def test_threads_share_a_provider_and_lists_cross_pages(server, provider, store):
    paths = [f"/records/{number:03}.json" for number in range(101)]
    with ThreadPoolExecutor(4) as pool:
        made = pool.map(lambda path: provider.memories.create(store, path, TEXT).path, paths)
        assert list(made) == paths
    top = provider.memories.create(store, "/top.json", TEXT)
    assert sorted(memory.path for memory in provider.memories.list(store, "/records/")) == paths
    assert server.count("GET", "/memories$") == 2
    assert len({version.id for version in provider.versions.list(store, full=True)}) == 102
    assert server.count("GET", "/memory_versions$") == 6
    assert set(provider.memories.children(store, "/")) == {"/records/", top}


def test_in_process(tmp_path, server):
    app = create_app(tmp_path / "local.sqlite3", "local-key")
    local = connect(api_key="local-key", base_url=server.url, wsgi_app=app)
    store = local.stores.create("Rules").id
    memory = local.memories.create(store, "/a.json", TEXT)
    assert local.memories.retrieve(store, memory.id).content == TEXT
    with pytest.raises(Refused, match="401"):
        connect(api_key="other", base_url=server.url, wsgi_app=app).stores.retrieve(store)
    assert server.requests == []
    app.close()


def test_a_sealed_delivery(provider, agent, environment):
    assert list(provider.agents.list()) == [provider.agents.retrieve(agent["id"], 1)] == [agent]
    assert list(provider.environments.list()) == [environment]
    session_id = start(provider, agent, environment)
    assert inspect_agent(agent) == inspect(provider, session_id, agent, environment) == []
    event_id = provider.sessions.send(session_id, TEXT)
    events = provider.sessions.events(session_id)
    assert find_message(events, SHA256).event_id == event_id != ""
    turn = read_turn(events, event_id=event_id, sha256=SHA256)
    assert (turn.state, turn.problem, turn.tool_events) == ("answered", "", [])
    assert turn.usage["input_tokens"] > 0
    assert turn.cost_cents is not None
    provider.sessions.interrupt(session_id)
    assert "user.interrupt" in [event["type"] for event in provider.sessions.events(session_id)]
    provider.sessions.delete(session_id)
    with pytest.raises(NotFound):
        provider.sessions.retrieve(session_id)


def test_routes_added_from_outside_are_found(server, provider, agent, environment):
    session_id = start(provider, agent, environment)
    outside = server.sdk().beta
    outside.sessions.update(session_id, agent={"tools": [{"type": "agent_toolset_20260401"}]})
    outside.environments.update(
        environment["id"], config={"type": "cloud", "networking": {"type": "unrestricted"}}
    )
    keys = [finding.key for finding in inspect(provider, session_id, agent, environment)]
    assert keys == ["agent.tools", "environment.config.networking"]
    event_id = provider.sessions.send(session_id, TEXT)
    turn = read_turn(provider.sessions.events(session_id), event_id=event_id, sha256=SHA256)
    assert turn.state == "alarm"


def test_an_attestation_of_the_agent_covers_its_sessions(server, provider, agent, environment):
    outside = server.sdk().beta
    other = provider.agents.create_sealed("Other", "claude-haiku-5-5", "Answer.", {})
    outside.agents.update(
        agent["id"],
        tools=[{"type": "mcp_toolset", "mcp_server_name": "tracker"}],
        mcp_servers=[{"type": "url", "name": "tracker", "url": "https://example.com/mcp"}],
        skills=[{"type": "anthropic", "skill_id": "xlsx"}],
        multiagent={"type": "coordinator", "agents": [other["id"]]},
    )
    latest = provider.agents.retrieve(agent["id"])
    in_session = inspect(provider, start(provider, latest, environment), latest, environment)
    assert len(in_session) == 4
    assert [f.digest for f in in_session] == [f.digest for f in inspect_agent(latest)]
    assert inspect(provider, start(provider, agent, environment), agent, environment) == []


def test_a_memory_store_cannot_be_attested(server, provider, store, agent, environment):
    session = server.sdk().beta.sessions.create(
        agent=agent["id"],
        environment_id=environment["id"],
        budget={"type": "limit", "max_list_cost": {"amount": "50", "currency": "USD"}},
        resources=[{"type": "memory_store", "memory_store_id": store}],
    )
    [finding] = inspect(provider, session.id, agent, environment)
    assert (finding.key, finding.attestable) == ("session.resources", False)


@LOST_REPLIES
def test_a_lost_create_is_found_by_its_token(server, provider, agent, environment, fault):
    start(provider, agent, environment, token="earlier")
    server.inject("POST", "/sessions$", fault)
    with pytest.raises(Unknown):
        start(provider, agent, environment)
    fast_clock = datetime.now(UTC) + timedelta(minutes=5)
    assert len(provider.sessions.find(agent_id=agent["id"], since=fast_clock, token="token")) == 1


@LOST_REPLIES
def test_a_lost_send_is_found_by_its_hash(server, provider, agent, environment, fault):
    session_id = start(provider, agent, environment)
    server.inject("POST", "/events$", fault)
    with pytest.raises(Unknown):
        provider.sessions.send(session_id, TEXT)
    assert server.count("POST", "/events$") == 1
    turn = read_turn(provider.sessions.events(session_id), event_id="", sha256=SHA256)
    assert turn.state == "answered"


@pytest.mark.parametrize(
    ("reason", "state"),
    [
        ("budget_reached", "answered"),
        ("refusal", "failed"),
        ("retries_exhausted", "failed"),
        ("requires_action", "alarm"),
    ],
)
def test_a_stop_reason_reaches_the_turn(server, provider, agent, environment, reason, state):
    session_id = start(provider, agent, environment)
    event_id = provider.sessions.send(session_id, TEXT)
    stop = faults.rewrite(lambda page: page["data"][-1].update(stop_reason={"type": reason}))
    server.inject("GET", "/events$", stop)
    turn = read_turn(provider.sessions.events(session_id), event_id=event_id, sha256=SHA256)
    assert (turn.state, turn.stop_reason) == (state, reason)
