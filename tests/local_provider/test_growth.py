"""The work of a request, counted in SQLite's steps, does not grow with what is stored."""

from datetime import UTC, datetime

from reviewhub.local_provider import memories
from reviewhub.local_provider.app import create_app
from reviewhub.local_provider.call import Call
from reviewhub.provider.client import connect


def test_no_request_of_a_write_run_or_erasure_costs_more_in_a_large_store(tmp_path):
    app = create_app(tmp_path / "provider.sqlite3", "key", memories_per_store=10_000)
    provider = connect(api_key="key", base_url="http://localhost", wsgi_app=app)
    store = provider.stores.create("Records").id
    environment = provider.environments.create_sealed("Sealed", {})["id"]
    agent = provider.agents.create_sealed("A", "model", "Answer.", {})["id"]

    def session():
        return provider.sessions.create(
            agent_id=agent,
            agent_version=1,
            environment_id=environment,
            cap_cents=1,
            token="token",
            title="Run",
        )["id"]

    def fill(numbers, sessions):
        with app._database.transaction(write=True) as db:
            for number in numbers:
                memories.put(Call(db, None, None, 10_000), store, f"/records/{number}", "x", "")
        for _ in range(sessions):
            provider.sessions.send(session(), b"Hello")

    def costs(name):
        counts, steps = {}, []
        with app._database.transaction(write=False) as db:
            db.set_progress_handler(lambda: steps.append(1), 1)

        def count(label, call, *arguments, **options):
            steps.clear()
            result = call(*arguments, **options)
            counts[label] = len(steps)
            return result

        made = count("create", provider.memories.create, store, f"/records/{name}", b"a")
        count("retrieve", provider.memories.retrieve, store, made.id)
        update = {"expected_sha256": made.sha256, "content": b"b"}
        count("update", provider.memories.update, store, made.id, **update)
        count("page", next, provider.memories.list(store, "/records/"))
        count("folders", list, provider.memories.children(store, "/"))
        count("history", list, provider.versions.list(store, memory_id=made.id))
        count("changes", list, provider.versions.list(store, since=datetime.now(UTC)))
        count("delete", provider.memories.delete, store, made.id)
        count("redact", provider.versions.redact, store, made.version_id)
        count("stores", list, provider.stores.list())
        opened = count("session", session)
        count("send", provider.sessions.send, opened, b"Hello")
        count("events", provider.sessions.events, opened)
        count("discard", provider.sessions.delete, opened)
        db.set_progress_handler(None, 1)
        return counts

    fill(range(150), sessions=2)
    small = costs("a")
    fill(range(150, 3_000), sessions=40)
    large = costs("b")
    app.close()
    assert all(small.values())
    assert not {label for label in small if large[label] > small[label] * 1.2}, (small, large)
