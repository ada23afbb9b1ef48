"""The Local provider on a loopback port, with a request log and faults on demand.

    with FaultyProvider(tmp_path / "provider.sqlite3", "key") as provider:
        provider.inject("POST", "/memories$", drop_after_commit())

A request meets at most one fault: the earliest injected that matches and is not used up. So two
faults on one route hit two successive requests.
"""

import json
import re
import socket
import socketserver
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl

import anthropic
import httpx2
from werkzeug.test import Client

from reviewhub.local_provider.app import create_app

ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    409: "conflict_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}


@dataclass(frozen=True)
class Request:
    """`query` maps a name to its value, or to a list if the name ends in []. `body` is parsed."""

    method: str
    path: str
    query: dict
    body: Any
    headers: dict = field(repr=False)


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    headers: dict


# A fault gets the request and `forward`, which has the app handle it. None drops the connection.
Fault = Callable[[Request, Callable[..., Reply]], Reply | None]


def drop_before_commit() -> Fault:
    return lambda request, forward: None


def drop_after_commit() -> Fault:
    def fault(request, forward):
        forward()

    return fault


def status(code, after_commit=False, error_type=None, error_code=None, retry_after=None) -> Fault:
    """An error reply. `error_type` defaults to the one that the provider pairs with `code`."""
    error = {"type": error_type or ERROR_TYPES.get(code, "api_error"), "message": "Injected fault."}
    if error_code:
        error["details"] = {"error_code": error_code}
    headers = {"content-type": "application/json", "request-id": "req_injected"}
    if retry_after is not None:
        headers["retry-after"] = str(retry_after)
    body = json.dumps({"type": "error", "error": error, "request_id": "req_injected"}).encode()

    def fault(request, forward):
        if after_commit:
            forward()
        return Reply(code, body, headers)

    return fault


def cut_json() -> Fault:
    def fault(request, forward):
        body = (reply := forward()).body
        return Reply(200, body[: len(body) // 2], reply.headers)

    return fault


def html() -> Fault:
    def fault(request, forward):
        forward()
        return Reply(200, b"<html><body>Please wait</body></html>", {"content-type": "text/html"})

    return fault


def rewrite(fn) -> Fault:
    """Pass a 200 reply's JSON to `fn`, which either changes it or returns another dict."""

    def fault(request, forward):
        reply = forward()
        if reply.status != 200:
            return reply
        parsed = json.loads(reply.body)
        returned = fn(parsed)
        # What `pop` or `setdefault` returns from a lambda is not meant as the reply.
        untouched = parsed == json.loads(reply.body)
        changed = returned if untouched and isinstance(returned, dict) else parsed
        return replace(reply, body=json.dumps(changed).encode())

    return fault


def before(fn) -> Fault:
    def fault(request, forward):
        fn()
        return forward()

    return fault


def after(fn) -> Fault:
    def fault(request, forward):
        reply = forward()
        fn()
        return reply

    return fault


def accept_stale_repeat() -> Fault:
    """Answer 200, not 409, to a memory update with a stale hash that would change nothing."""

    def fault(request, forward):
        reply = forward()
        if reply.status != 409:
            return reply
        current = forward(method="GET", data=b"", query_string="view=full")
        memory = json.loads(current.body)
        if any(request.body.get(key, memory[key]) != memory[key] for key in ("content", "path")):
            return reply
        view = request.query.get("view", "basic")
        return forward(method="GET", data=b"", query_string=f"view={view}")

    return fault


@dataclass
class _Rule:
    method: str
    path_regex: str
    fault: Fault
    times: int | None
    skip: int


class FaultyProvider:
    def __init__(self, database, api_key, port=0, **options):
        self.port = port
        self.database = database
        self.api_key = api_key
        self.latency = 0.0
        self.requests: list[Request] = []
        self._app = create_app(database, api_key, **options)
        self._rules: list[_Rule] = []
        self._failures: list[Exception] = []
        self._lock = threading.Lock()

    def __enter__(self):
        self._server = _Server(self._respond, self.port)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.stop()
        self._app.close()
        self.reset()

    def inject(self, method, path_regex, fault, times=1, skip=0):
        """After `skip` matching requests, apply `fault` to `times` more (None: to all)."""
        with self._lock:
            self._rules.append(_Rule(method, path_regex, fault, times, skip))

    def count(self, method, path_regex):
        return sum(_matches(request, method, path_regex) for request in list(self.requests))

    def reset(self):
        """Clear faults, latency and the log. Raises what a fault's callback raised, if any did."""
        with self._lock:
            self._rules.clear()
            self.requests.clear()
            self.latency = 0.0
            failures, self._failures = self._failures, []
        if failures:
            raise failures[0]

    def sdk(self):
        """A strict client for outside edits and inspection. It meets no fault and is not logged."""
        return anthropic.Anthropic(
            api_key=self.api_key,
            base_url="http://127.0.0.1",
            max_retries=0,
            open_telemetry=False,
            http_client=httpx2.Client(transport=httpx2.WSGITransport(self._app), trust_env=False),
            _strict_response_validation=True,
        )

    def _respond(self, method, target, headers, data):
        path, _, query_string = target.partition("?")
        request = Request(method, path, _parse_query(query_string), _parse_body(data), headers)

        def forward(**changes):
            sent = {"method": method, "data": data, "query_string": query_string} | changes
            response = Client(self._app, use_cookies=False).open(path, headers=headers, **sent)
            kept = {name: response.headers[name] for name in ("content-type", "request-id")}
            return Reply(response.status_code, response.data, kept)

        fault = self._admit(request)
        time.sleep(self.latency)
        try:
            return fault(request, forward) if fault else forward()
        except Exception as error:
            self._failures.append(error)
            return None

    def _admit(self, request):
        with self._lock:
            self.requests.append(request)
            for rule in self._rules:
                if rule.times == 0 or not _matches(request, rule.method, rule.path_regex):
                    continue
                if rule.skip:
                    rule.skip -= 1
                    continue
                if rule.times:
                    rule.times -= 1
                return rule.fault
        return None


def _matches(request, method, path_regex):
    return request.method == method and bool(re.search(path_regex, request.path))


def _parse_query(query_string):
    query = {}
    for name, value in parse_qsl(query_string, keep_blank_values=True):
        query[name] = [*query.get(name, []), value] if name.endswith("[]") else value
    return query


def _parse_body(data):
    try:
        return json.loads(data)
    except ValueError:
        return data or None


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128

    def __init__(self, respond, port):
        super().__init__(("127.0.0.1", port), _Handler)
        self.respond = respond
        self.connections = set()

    def stop(self):
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        with suppress(ConnectionError):  # the client timed out or was killed
            super().handle()
        self.server.connections.discard(self.connection)

    def answer(self):
        length = int(self.headers.get("content-length", 0))
        data = self.rfile.read(length)
        headers = {name.lower(): value for name, value in self.headers.items()}
        whole = len(data) == length
        reply = self.server.respond(self.command, self.path, headers, data) if whole else None
        if reply is None:
            self.close_connection = True
            return
        self.send_response_only(reply.status)
        for name, value in {**reply.headers, "content-length": len(reply.body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_POST = do_DELETE = answer
