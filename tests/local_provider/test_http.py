import pytest
from werkzeug.test import Client

from reviewhub.local_provider.app import AGENTS_BETA, MEMORY_BETA, REQUEST_BYTES, create_app

HEADERS = {
    "authorization": "Bearer key",
    "anthropic-version": "2026-10-21",
    "anthropic-beta": AGENTS_BETA,
    "content-type": "application/json",
}
STORES = "/v1/memory_stores"


@pytest.fixture
def post(tmp_path):
    client = Client(create_app(tmp_path / "provider.sqlite3", "key"))

    def send(path=STORES, headers=None, data=b'{"name": "n"}'):
        merged = HEADERS | (headers or {})
        return client.post(path, headers={k: v for k, v in merged.items() if v}, data=data)

    return send


def refusal(response):
    assert response.json["type"] == "error"
    assert response.json["request_id"] == response.headers["request-id"]
    return response.status_code, response.json["error"]["type"]


@pytest.mark.parametrize("offered", [None, "key", "Bearer ke", "Bearer key2", "Bearer kéy"])
def test_only_the_bearer_key_is_accepted(post, offered):
    response = post(headers={"authorization": offered, "x-api-key": "key"})
    assert refusal(response) == (401, "authentication_error")


def test_an_empty_key_cannot_be_configured(tmp_path):
    with pytest.raises(ValueError, match="API key"):
        create_app(tmp_path / "provider.sqlite3", "")


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        (STORES, {"anthropic-beta": MEMORY_BETA, "anthropic-workspace-id": "any"}, 200),
        (STORES, {}, 200),
        (STORES, {"anthropic-beta": f"{MEMORY_BETA},{AGENTS_BETA}"}, 400),
        (STORES, {"anthropic-beta": None}, 400),
        (STORES, {"anthropic-version": None}, 400),
        (STORES, {"anthropic-version": "2020-01-01"}, 400),
        (STORES, {"content-type": "text/plain"}, 400),
        ("/v1/environments", {}, 200),
        ("/v1/environments", {"anthropic-beta": MEMORY_BETA}, 400),
    ],
)
def test_header_rules(post, path, headers, status):
    assert post(path, headers).status_code == status


@pytest.mark.parametrize(
    "data",
    [b"", b"{", b"[]", b'{"name": "\xff"}', b'{"name": "\\ud800"}', b'{"name":' + b"[" * 10**5],
    ids=lambda data: repr(data[:20]),
)
def test_a_malformed_body_is_refused(post, data):
    assert refusal(post(data=data)) == (400, "invalid_request_error")


def test_oversized_body_and_unknown_route(post):
    assert refusal(post(data=b" " * (REQUEST_BYTES + 1))) == (413, "request_too_large")
    assert refusal(post("/v1/unknown")) == (404, "not_found_error")


def test_a_repeated_post_is_a_new_request(post):
    first, second = (post(headers={"idempotency-key": "same"}) for _ in range(2))
    assert first.json["id"] != second.json["id"]
    assert first.headers["request-id"] != second.headers["request-id"]
