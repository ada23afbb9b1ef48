import pytest

from tests.support.faults import FaultyProvider


@pytest.fixture
def served(tmp_path):
    with FaultyProvider(tmp_path / "provider.sqlite3", "local-key") as provider:
        yield provider


@pytest.fixture
def api(served):
    return served.sdk().beta


@pytest.fixture
def memories(api):
    return api.memory_stores.memories


@pytest.fixture
def versions(api):
    return api.memory_stores.memory_versions


@pytest.fixture
def store_id(api):
    return api.memory_stores.create(name="Team Rules (2)").id


@pytest.fixture
def agent(api):
    return api.agents.create(name="Reader", model="claude-haiku-5-5", system="Be brief.")


@pytest.fixture
def start_session(api, agent):
    environment = api.environments.create(name="Open")
    defaults = {"agent": agent.id, "environment_id": environment.id}
    return lambda **options: api.sessions.create(**defaults | options)


@pytest.fixture
def say(api):
    def send(session_id, text):
        message = {"type": "user.message", "content": [{"type": "text", "text": text}]}
        return api.sessions.events.send(session_id, events=[message])

    return send
