import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from reviewhub.provider.client import connect


class ScriptedHandler(BaseHTTPRequestHandler):
    def answer(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append(
            SimpleNamespace(
                method=self.command,
                target=self.path,
                query=dict(parse_qsl(url.query)),
                headers=self.headers,
                body=json.loads(body or "null"),
            )
        )
        replies = self.server.replies
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        if reply == "hang":
            self.server.finished.wait()
        if reply in ("hang", "drop"):
            return
        status, payload, headers = reply
        self.send_response(status)
        for name, value in {"content-length": len(payload), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


class ScriptedServer(ThreadingHTTPServer):
    """Gives its replies in order, repeating the last: for what no real provider would say."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), ScriptedHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.replies, self.finished = [], [], threading.Event()

    def reply(self, body, status=200, headers=None):
        payload = body if isinstance(body, bytes) else json.dumps(body).encode()
        usual = {"content-type": "application/json", "request-id": "req_1"}
        self.replies.append((status, payload, usual | (headers or {})))

    def connect(self, **options):
        return connect(api_key="test-key", base_url=self.url, **options)


@pytest.fixture
def scripted():
    with ScriptedServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.finished.set()
        server.shutdown()
