import json

import anthropic
import httpx2
import pytest

from tests.support import faults


@pytest.fixture
def remote(served):
    with anthropic.Anthropic(
        api_key=served.api_key,
        base_url=served.url,
        max_retries=0,
        http_client=httpx2.Client(trust_env=False),
    ) as client:
        yield client.beta.memory_stores


@pytest.mark.parametrize(
    ("fault", "raised", "committed"),
    [
        (faults.drop_before_commit(), anthropic.APIConnectionError, 0),
        (faults.drop_after_commit(), anthropic.APIConnectionError, 1),
        (faults.status(500), anthropic.InternalServerError, 0),
        (faults.status(529, after_commit=True), anthropic.InternalServerError, 1),
        (faults.cut_json(), json.JSONDecodeError, 1),
    ],
)
def test_failures_before_and_after_commit(served, api, remote, fault, raised, committed):
    served.inject("POST", "stores$", fault)
    with pytest.raises(raised):
        remote.create(name="n")
    assert len(api.memory_stores.list().data) == committed
    assert remote.create(name="again").name == "again"


def test_html_follows_a_commit(served, remote):
    served.inject("POST", "stores$", faults.html())
    assert remote.create(name="n").startswith("<html>")
    assert len(remote.list().data) == 1


def test_status_carries_its_details(served, remote):
    served.inject("GET", "", faults.status(429, error_code="some_code", retry_after=3))
    with pytest.raises(anthropic.RateLimitError) as refusal:
        remote.list()
    assert (refusal.value.type, refusal.value.error_code) == ("rate_limit_error", "some_code")
    assert refusal.value.response.headers["retry-after"] == "3"


def test_rewrites_follow_skip_times_and_order(served, remote, store_id):
    served.inject("GET", store_id, faults.rewrite(lambda s: s.update(name="a")), times=2, skip=1)
    assert [remote.retrieve(store_id).name[0] for _ in range(4)] == ["T", "a", "a", "T"]
    served.inject("GET", store_id, faults.rewrite(lambda s: s.pop("metadata")))
    served.inject("GET", store_id, faults.rewrite(lambda s: s | {"name": "b"}), times=None)
    popped = remote.retrieve(store_id)
    assert (popped.id, popped.metadata) == (store_id, None)
    assert [remote.retrieve(store_id).name for _ in range(3)] == ["b"] * 3
    served.reset()
    assert served.requests == []
    assert remote.retrieve(store_id).name == "Team Rules (2)"


def test_callbacks_run_on_either_side_of_the_commit(served, api, remote):
    seen = []
    for hook in (faults.before, faults.after):
        served.inject("POST", "", hook(lambda: seen.append(len(api.memory_stores.list().data))))
        remote.create(name="n")
    assert seen == [0, 2]


def test_a_failing_callback_is_not_lost(served, remote):
    served.inject("GET", "", faults.before(lambda: 1 / 0))
    with pytest.raises(anthropic.APIConnectionError):
        remote.list()
    with pytest.raises(ZeroDivisionError):
        served.reset()


def test_stale_repeat_is_accepted_only_if_it_changes_nothing(served, remote, store_id):
    memory = remote.memories.create(store_id, path="/a", content="x")
    stale = {"type": "content_sha256", "content_sha256": "0" * 64}
    options = {"memory_store_id": store_id, "precondition": stale}
    served.inject("POST", memory.id, faults.accept_stale_repeat(), times=None)
    assert remote.memories.update(memory.id, content="x", **options) == memory
    with pytest.raises(anthropic.ConflictError):
        remote.memories.update(memory.id, content="y", **options)


def test_only_served_requests_are_logged(served, remote, store_id):
    remote.memories.create(store_id, path="/a", content="é", view="full")
    (request,) = served.requests
    assert (request.query, request.body) == ({"view": "full"}, {"path": "/a", "content": "é"})
    assert (served.count("POST", "/memories$"), served.count("GET", "")) == (1, 0)


def test_latency_outlasts_a_short_timeout(served, remote):
    served.latency = 1
    with pytest.raises(anthropic.APITimeoutError):
        remote.list(timeout=0.05)
