import hashlib
import os
import random
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from anthropic import ConflictError, InternalServerError, NotFoundError

from tests.support.faults import FaultyProvider

WRITER = """
import os, signal, sys
from pathlib import Path
from werkzeug.test import Client
from reviewhub.local_provider.app import AGENTS_BETA, create_app

headers = {
    "authorization": "Bearer k", "anthropic-version": "2026-10-21", "anthropic-beta": AGENTS_BETA
}
print(flush=True)
sys.stdin.read()
client = Client(create_app(Path(sys.argv[1]), "k"))
for _ in range(10):
    assert client.post("/v1/memory_stores", json={"name": "n"}, headers=headers).status_code == 200
os.kill(os.getpid(), signal.SIGKILL)
"""


def bytes_on_disk(provider):
    # Read by another process: closing the file in this one would drop SQLite's locks.
    files = provider.database.parent.glob(f"{provider.database.name}*")
    return subprocess.run(["cat", *files], capture_output=True, check=True).stdout


def traces(disk, marker, text):
    digest = hashlib.sha256(text.encode())
    forms = (marker.encode(), digest.digest(), digest.hexdigest().encode())
    return [form for form in forms if form in disk]


def test_erased_text_and_hashes_leave_the_files(
    api, served, memories, versions, store_id, start_session, say
):
    chance = random.Random(1)
    here = {"memory_store_id": store_id}
    items = []
    for n in range(120):
        marker = f"<marker {n}>"
        text = marker * chance.choice([1, 10, 60, 900])
        memory = memories.create(store_id, path=f"/{chance.random()}", content=text)
        session = start_session() if n % 4 == 0 else None
        if session:
            memories.update(memory.id, content=f"{text} edited", **here)
            say(session.id, text)
        items.append((marker, text, memory, session))
    chance.shuffle(items)
    erased, kept = items[:90], items[90:]

    for _, _, memory, session in erased:
        memories.delete(memory.id, **here)
        for version in versions.list(store_id, memory_id=memory.id):
            versions.redact(version.id, **here)
        if session:
            api.sessions.delete(session.id)

    disk = bytes_on_disk(served)
    assert [traces(disk, marker, text) for marker, text, *_ in erased] == [[]] * len(erased)
    assert all(len(traces(disk, marker, text)) == 2 for marker, text, *_ in kept)

    for session in list(api.sessions.list()):
        api.sessions.delete(session.id)
    api.memory_stores.delete(store_id)
    disk = bytes_on_disk(served)
    assert not any(traces(disk, marker, text) for marker, text, *_ in items)


def test_erasure_waits_for_a_reader(api, served, start_session, say):
    session = start_session()
    say(session.id, "<marker>")
    with closing(sqlite3.connect(served.database, check_same_thread=False)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM texts").fetchall()
        release = threading.Timer(0.3, reader.rollback)
        release.start()
        api.sessions.delete(session.id)
        assert b"<marker>" not in bytes_on_disk(served)
        release.join()


def test_erasure_that_a_reader_outlasts_fails_and_its_repeat_finishes(
    api, served, start_session, say, monkeypatch
):
    monkeypatch.setattr("reviewhub.local_provider.app.PATIENCE_SECONDS", 0)
    session = start_session()
    say(session.id, "<marker>")
    with closing(sqlite3.connect(served.database)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM texts").fetchall()
        with pytest.raises(InternalServerError):
            api.sessions.delete(session.id)
    assert b"<marker>" in bytes_on_disk(served)
    with pytest.raises(NotFoundError):
        api.sessions.delete(session.id)
    assert b"<marker>" not in bytes_on_disk(served)


@pytest.mark.usefixtures("store_id")
def test_files_are_private(served):
    assert [file.stat().st_mode & 0o777 for file in served.database.parent.iterdir()] == [0o600] * 3


def test_processes_start_together_and_their_writes_survive_a_kill(tmp_path):
    database = tmp_path / "new" / "provider.sqlite3"
    command = [sys.executable, "-c", WRITER, database]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen(command, **pipes) for _ in range(3)]
    for writer in writers:
        with writer.stdout:
            writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [-signal.SIGKILL] * 3
    stores = FaultyProvider(database, "k").sdk().beta.memory_stores.list()
    assert len({store.created_at for store in stores}) == 30


def test_a_forked_worker_shares_the_file(memories, store_id):
    if (child := os.fork()) == 0:
        try:
            memories.create(store_id, path="/child", content="")
        finally:
            os._exit(0)
    memories.create(store_id, path="/parent", content="")
    os.waitpid(child, 0)
    assert [memory.path for memory in memories.list(store_id)] == ["/child", "/parent"]


def test_one_of_several_racing_updates_wins(served, memories, store_id):
    memory = memories.create(store_id, path="/a", content="start")
    guard = {"type": "content_sha256", "content_sha256": memory.content_sha256}

    def update(n):
        own = FaultyProvider(served.database, served.api_key).sdk().beta.memory_stores.memories
        try:
            own.update(memory.id, memory_store_id=store_id, content=str(n), precondition=guard)
        except ConflictError:
            return None
        return str(n)

    with ThreadPoolExecutor(8) as pool:
        winners = list(filter(None, pool.map(update, range(8))))
    assert winners == [memories.retrieve(memory.id, memory_store_id=store_id).content]


def test_times_keep_rising_when_the_clock_goes_back(api, monkeypatch):
    first = api.memory_stores.create(name="n")
    monkeypatch.setattr("reviewhub.local_provider.clock.time.time_ns", lambda: 0)
    assert api.memory_stores.create(name="n").created_at > first.created_at
