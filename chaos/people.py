"""A person at a browser, on a site that keeps failing."""

import time
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import httpx2

from benchmarks.client import Page

PASSWORD = "a run under injected faults"
REAUTHENTICATE = "/accounts/reauthenticate/"
PATIENCE_SECONDS = 120


class Unanswered(Exception):
    """The server died or failed, so the request may or may not have taken effect."""


class Refused(Exception):
    pass


class Person:
    """Takes the web processes in turn, as a load balancer would. Threads may share one."""

    def __init__(self, ports: Sequence[int]) -> None:
        self._ports = cycle(ports)
        self.browser = httpx2.Client(
            timeout=PATIENCE_SECONDS, trust_env=False, headers={"Connection": "close"}
        )

    def read(self, path: str) -> Page:
        reply = self._request("GET", path, repeat=True)
        if reply.status_code != 200:
            raise Refused(f"GET {path}: {reply.status_code}")
        return Page(path, reply.text)

    def post(self, path: str, /, *, repeat: bool = False, **fields: Any) -> httpx2.Response:
        """`repeat` presses the button again until an answer comes."""
        reply = self._request("POST", path, repeat=repeat, data=fields)
        if reply.headers.get("location", "").startswith(REAUTHENTICATE):
            self._request("POST", REAUTHENTICATE, repeat=True, data={"password": PASSWORD})
            reply = self._request("POST", path, repeat=repeat, data=fields)
        return reply

    def submit(self, path: str, /, **fields: Any) -> str:
        """The page that the form leads to. That redirect is the acknowledgement."""
        reply = self.post(path, **fields)
        if not reply.is_redirect or reply.headers["location"].startswith("/accounts/"):
            raise Refused(f"POST {path}: {reply.status_code}")
        return reply.headers["location"]

    def _request(self, method: str, path: str, *, repeat: bool, **body: Any) -> httpx2.Response:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            url = f"http://127.0.0.1:{next(self._ports)}{path}"
            token = {"X-CSRFToken": self.browser.cookies.get("reviewhub_csrf") or ""}
            try:
                reply = self.browser.request(method, url, headers=token, **body)
                if reply.status_code < 500:
                    return reply
            except httpx2.ConnectError:
                time.sleep(0.1)
                continue
            except httpx2.TransportError:
                pass
            if not repeat:
                break
            time.sleep(0.3)
        raise Unanswered(f"{method} {path}")
