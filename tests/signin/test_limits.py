"""On a Redis of the test's own, because it is stopped."""

import json
import shutil
import subprocess

import pytest
from django.core.cache import cache
from redis import Redis

from reviewhub.api import calls
from reviewhub.cache import SharedCache
from tests.signin.helpers import who
from tests.support.api import api_of
from tests.support.server import wait_for
from tests.support.world import PASSWORD, client_of


@pytest.fixture
def redis(db, settings, tmp_path_factory):
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not on PATH")
    socket = tmp_path_factory.mktemp("redis") / "s"
    command = ["redis-server", "--port", "0", "--unixsocket", socket, "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=socket.parent) as process:
        wait_for(socket.exists)
        process.url, before = f"unix://{socket}", settings.CACHES
        backend = {"BACKEND": "reviewhub.cache.SharedCache", "OPTIONS": {"serializer": json}}
        settings.CACHES = {"default": backend | {"LOCATION": process.url, "KEY_PREFIX": "limits"}}
        yield process
        settings.CACHES = before
        process.kill()


def guesses_refused(guest, user, times):
    typed = {"login": user.person.email, "password": "a guess"}
    return ["Too many" in guest.post("/accounts/login/", typed).text for _ in range(times)]


def test_the_counts_are_in_redis_and_not_in_the_process(world, redis, guest, settings, monkeypatch):
    settings.API_REQUESTS_PER_MINUTE = 2
    monkeypatch.setattr(calls, "time", type("Clock", (), {"time": lambda: 60.0}))
    api = api_of(world, "read", by=world.owner)
    assert guesses_refused(guest, world.owner, 5) == [False] * 5
    assert [api.get("/scopes").status_code for _ in range(2)] == [200, 200]
    cache.local.clear()
    assert guesses_refused(guest, world.owner, 1) == [True]
    assert api.get("/scopes").status_code == 429

    with Redis.from_url(redis.url) as client:
        client.set("the broker's", 1)
        cache.clear()
        assert client.keys() == [b"the broker's"]
    assert api.get("/scopes").status_code == 200


def test_without_redis_work_goes_on_and_guessing_stays_limited(world, redis, guest, monkeypatch):
    # Tried for every call, so that the outcome does not hang on how long the test takes.
    monkeypatch.setattr("reviewhub.cache.REST_SECONDS", 0)
    api, proposal = api_of(world, "read", by=world.owner), world.propose()
    assert api.get("/scopes").status_code == 200
    redis.kill()
    redis.wait()
    assert guesses_refused(guest, world.owner, 6) == [False] * 5 + [True]
    assert redis.url in SharedCache.resting_until
    assert api.get("/scopes").status_code == 200
    assert client_of(world.reviewer).get(f"/review/{proposal.id}/").status_code == 200
    guest.post("/accounts/login/", {"login": world.reviewer.person.email, "password": PASSWORD})
    assert who(guest) == world.reviewer.id
