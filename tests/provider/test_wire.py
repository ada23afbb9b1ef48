"""The real SDK against a loopback server that gives scripted replies."""

import logging
import pickle
import socket
import traceback
from datetime import UTC, datetime

import pytest

from reviewhub.provider import wire
from reviewhub.provider.client import connect
from reviewhub.provider.errors import (
    NotApplied,
    NotFound,
    PathTaken,
    PreconditionFailed,
    ProviderError,
    Refused,
    Unknown,
)
from tests.provider.samples import ABSENT, MEMORY, NOW, SESSION, changed

PRIVATE = "text of a record"
NEW_SESSION = {"agent_id": "a", "agent_version": 2, "environment_id": "e", "cap_cents": 50}
WRITES = {
    "stores.create": lambda p: p.stores.create("n"),
    "stores.update": lambda p: p.stores.update("s", "n", "d"),
    "stores.archive": lambda p: p.stores.archive("s"),
    "stores.delete": lambda p: p.stores.delete("s"),
    "memories.create": lambda p: p.memories.create("s", "/a", PRIVATE.encode()),
    "memories.update": lambda p: p.memories.update("s", "m", expected_sha256="0", content=b""),
    "memories.delete": lambda p: p.memories.delete("s", "m"),
    "versions.redact": lambda p: p.versions.redact("s", "v"),
    "agents.create": lambda p: p.agents.create_sealed("n", "m", "s", {}),
    "environments.create": lambda p: p.environments.create_sealed("n", {}),
    "sessions.create": lambda p: p.sessions.create(**NEW_SESSION, token="t", title="T"),
    "sessions.send": lambda p: p.sessions.send("s", b"q"),
    "sessions.interrupt": lambda p: p.sessions.interrupt("s"),
    "sessions.delete": lambda p: p.sessions.delete("s"),
}
READS = {
    "stores.list": lambda p: list(p.stores.list()),
    "stores.retrieve": lambda p: p.stores.retrieve("s"),
    "memories.list": lambda p: list(p.memories.list("s")),
    "memories.children": lambda p: list(p.memories.children("s", "/")),
    "memories.retrieve": lambda p: p.memories.retrieve("s", "m"),
    "versions.list": lambda p: list(p.versions.list("s")),
    "versions.retrieve": lambda p: p.versions.retrieve("s", "v"),
    "agents.list": lambda p: list(p.agents.list()),
    "agents.retrieve": lambda p: p.agents.retrieve("a"),
    "environments.list": lambda p: list(p.environments.list()),
    "environments.retrieve": lambda p: p.environments.retrieve("e"),
    "sessions.find": lambda p: p.sessions.find(
        agent_id="a", since=datetime(2026, 1, 2, 12, tzinfo=UTC), token="t"
    ),
    "sessions.retrieve": lambda p: p.sessions.retrieve("s"),
    "sessions.events": lambda p: p.sessions.events("s"),
}
create, retrieve = WRITES["memories.create"], READS["memories.retrieve"]


def error_body(kind, code="", **extra):
    details = {"details": {"error_code": code}} if code else {}
    return {"type": "error", "error": {"type": kind, "message": PRIVATE, **details, **extra}}


def failure(call, provider):
    with pytest.raises(ProviderError) as caught:
        call(provider)
    return caught.value


def assert_in_doubt(server, **options):
    provider = server.connect(**options)
    assert type(failure(create, provider)) is Unknown
    assert type(failure(retrieve, provider)) is NotApplied
    assert [request.method for request in server.requests] == ["POST", "GET"]


@pytest.mark.parametrize(
    ("status", "kind", "code", "on_write"),
    [
        (400, "invalid_request_error", "", Refused),
        (401, "authentication_error", "", Refused),
        (402, "billing_error", "", Refused),
        (403, "permission_error", "", Refused),
        (404, "not_found_error", "", NotFound),
        (404, "", "", Refused),
        (408, "", "", Unknown),
        (409, "memory_precondition_failed_error", "", PreconditionFailed),
        (409, "memory_path_conflict_error", "", PathTaken),
        (409, "conflict_error", "", Unknown),
        (409, "invalid_request_error", "", Unknown),
        (413, "request_too_large", "", Refused),
        (429, "rate_limit_error", "", NotApplied),
        (429, "rate_limit_error", "enforced_spend_limit_reached", Refused),
        (429, "rate_limit_error", "contract_spend_limit_reached", Refused),
        (499, "", "", Unknown),
        (500, "api_error", "", Unknown),
        (503, "api_error", "", Unknown),
        (504, "timeout_error", "", Unknown),
        (529, "overloaded_error", "", Unknown),
    ],
)
def test_error_table(scripted, caplog, status, kind, code, on_write):
    caplog.set_level(logging.DEBUG)
    scripted.reply(error_body(kind, code), status, {"x-should-retry": "true"})
    provider = scripted.connect()
    error = failure(create, provider)
    assert (type(error), error.status, error.type, error.code) == (on_write, status, kind, code)
    assert (error.request_id, error.explanation) == ("req_1", PRIVATE)
    assert all(fact in str(error) for fact in (str(status), kind, "req_1"))
    assert PRIVATE not in "".join(traceback.format_exception(error)) + repr(error) + caplog.text
    assert type(failure(retrieve, provider)) is (NotApplied if on_write is Unknown else on_write)
    assert [request.method for request in scripted.requests] == ["POST", "GET"]


@pytest.mark.parametrize(("body", "status"), [(b"Bad gateway", 502), ([], 200), ({}, 200)])
def test_every_call_is_made_once_and_knows_whether_it_writes(scripted, body, status):
    scripted.reply(body, status)
    provider = scripted.connect(workspace_id="wrkspc_1")
    expected = dict.fromkeys(WRITES, Unknown) | dict.fromkeys(READS, NotApplied)
    if body == {}:  # a send may be acknowledged with no data
        del expected["sessions.send"], expected["sessions.interrupt"]
    calls = WRITES | READS
    assert {name: type(failure(calls[name], provider)) for name in expected} == expected
    assert len(scripted.requests) == len(expected)
    for request in scripted.requests:
        assert request.headers["authorization"] == "Bearer test-key"
        assert request.headers["anthropic-workspace-id"] == "wrkspc_1"
        assert "," not in request.headers["anthropic-beta"]


def test_the_occupant_of_a_path_is_named(scripted):
    scripted.reply(error_body("memory_path_conflict_error", conflicting_memory_id="mem_2"), 409)
    error = pickle.loads(pickle.dumps(failure(create, scripted.connect())))
    assert (type(error), error.memory_id) == (PathTaken, "mem_2")


@pytest.mark.parametrize(
    ("header", "seconds"), [("7", 7), ("0.5", 0.5), ("soon", None), ("-1", None), ("inf", None)]
)
def test_retry_after(scripted, header, seconds):
    scripted.reply(error_body("rate_limit_error"), 429, {"retry-after": header})
    assert failure(create, scripted.connect()).retry_after == seconds


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (b'{"type": "mem', {}),
        (b'{"type": "mem', {"content-length": 99}),
        (b"<html></html>", {"content-type": "text/html"}),
        (b"\xff", {}),
        (b"not gzip", {"content-encoding": "gzip"}),
        pytest.param(b"[" * 100_000, {}, id="deep"),
        (changed(MEMORY, "memory_version_id", ABSENT), {}),
        (changed(MEMORY, "type", "future"), {}),
        (changed(MEMORY, "content", "\ud800"), {}),
    ],
)
def test_a_broken_200(scripted, body, headers):
    scripted.reply(body, headers=headers)
    assert_in_doubt(scripted)


@pytest.mark.parametrize("silence", ["drop", "hang"])
def test_no_reply(scripted, silence):
    scripted.replies.append(silence)
    assert_in_doubt(scripted, timeout=0.5)


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_not_followed(scripted, status):
    scripted.reply(MEMORY, status, {"location": f"{scripted.url}/elsewhere"})
    assert_in_doubt(scripted)


def test_a_write_without_a_connection_was_not_applied():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        provider = connect(api_key="k", base_url=f"http://127.0.0.1:{reserved.getsockname()[1]}")
        assert type(failure(create, provider)) is NotApplied


def test_a_crash_of_the_in_process_app_is_a_500(scripted, caplog):
    def crash(environ, start_response):
        raise RuntimeError(PRIVATE)

    error = failure(create, scripted.connect(wsgi_app=crash))
    assert (type(error), error.status, scripted.requests) == (Unknown, 500, [])
    assert "RuntimeError" in caplog.text
    assert PRIVATE not in caplog.text


@pytest.mark.parametrize(
    "call",
    [
        lambda p: p.memories.create("s", "/a", b"\xff"),
        lambda p: p.memories.create("s", "/\ud800", b""),
        lambda p: p.memories.delete("s", ""),
        lambda p: p.memories.delete("s", "m", ""),
        lambda p: p.memories.update("s", "m", expected_sha256="", content=b""),
        lambda p: p.sessions.send("s", b"\xff"),
    ],
)
def test_bad_input_is_refused_unsent(scripted, call):
    assert (type(failure(call, scripted.connect())), scripted.requests) == (Refused, [])


@pytest.mark.parametrize("api_key", ["", " ", "a\nb", "clé"])
def test_an_unusable_key_is_refused(scripted, api_key):
    with pytest.raises(Refused):
        connect(api_key=api_key, base_url=scripted.url)


def test_custom_headers_are_refused(scripted, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "x-extra: 1")
    with pytest.raises(Refused, match="ANTHROPIC_CUSTOM_HEADERS"):
        scripted.connect()


def test_only_an_explicit_proxy_is_used(scripted, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY"):
        monkeypatch.setenv(name, scripted.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    scripted.reply(MEMORY)
    retrieve(scripted.connect())
    retrieve(scripted.connect(proxy=scripted.url))
    direct, proxied = scripted.requests
    assert proxied.target == scripted.url + direct.target


def test_null_content_is_a_failed_read(scripted):
    scripted.reply(changed(MEMORY, "content", None))
    assert type(failure(retrieve, scripted.connect())) is NotApplied


def test_a_list_goes_on_past_empty_pages(scripted):
    scripted.reply({"data": [MEMORY], "next_page": "2"})
    scripted.reply({"data": [], "next_page": "3"})
    scripted.reply({"data": [{**MEMORY, "id": "mem_2"}], "next_page": None})
    assert [memory.id for memory in scripted.connect().memories.list("s")] == ["mem_1", "mem_2"]
    assert [request.query.get("page") for request in scripted.requests] == [None, "2", "3"]


@pytest.mark.parametrize(("cursors", "requests"), [("aba", 3), ("abcdefgh", 6)])
def test_an_endless_list_is_a_failed_read(scripted, monkeypatch, cursors, requests):
    monkeypatch.setattr(wire, "MAX_EMPTY_PAGES", 5)
    for cursor in cursors:
        scripted.reply({"data": [], "next_page": cursor})
    assert type(failure(READS["memories.list"], scripted.connect())) is NotApplied
    assert len(scripted.requests) == requests


def test_an_event_listed_twice_counts_once(scripted):
    queued = {"type": "user.message", "id": "sevt_1", "processed_at": None}
    scripted.reply({"data": [queued], "next_page": "2"})
    scripted.reply({"data": [{**queued, "processed_at": NOW}], "next_page": None})
    assert scripted.connect().sessions.events("s") == [{**queued, "processed_at": NOW}]


@pytest.mark.parametrize("body", [{}, {"data": None}, {"data": []}])
def test_a_send_may_be_accepted_without_an_id(scripted, body):
    scripted.reply(body)
    assert scripted.connect().sessions.send("s", b"q") == ""


def test_a_session_is_created_pinned_capped_and_empty(scripted):
    scripted.reply(SESSION)
    WRITES["sessions.create"](scripted.connect())
    assert scripted.requests[0].body == {
        "agent": {"type": "agent", "id": "a", "version": 2},
        "environment_id": "e",
        "budget": SESSION["budget"],
        "metadata": {"reviewhub_token": "t"},
        "title": "T",
    }


def test_finding_a_session_allows_for_skew_and_archiving(scripted):
    ours = changed(SESSION, "metadata", {"reviewhub_token": "t"})
    scripted.reply({"data": [SESSION, ours], "next_page": None})
    assert READS["sessions.find"](scripted.connect()) == [ours]
    query = scripted.requests[0].query
    assert query["created_at[gte]"] == "2026-01-02T11:45:00+00:00"
    assert query["include_archived"] == "true"
