"""One person's session on the server: cookies, forms and redirects, on one connection."""

import html
import re
import secrets
from collections.abc import Container
from dataclasses import dataclass
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from urllib.parse import urlencode, urlsplit

from benchmarks.server import wait_for

POLL_SECONDS = 0.01
LONGEST_SECONDS = 300


def expect(condition: object, problem: str) -> None:
    if not condition:
        raise RuntimeError(f"Wrong answer: {problem}")


@dataclass(frozen=True)
class Page:
    path: str
    text: str

    def find_all(self, pattern: str) -> list[str]:
        return [html.unescape(each) for each in re.findall(pattern, self.text, re.DOTALL)]

    def find(self, pattern: str) -> str:
        found = self.find_all(pattern)
        expect(found, f"{self.path} lacks {pattern}")
        return found[0]

    def field(self, name: str) -> str:
        return self.find(f'name="{name}" value="([^"]*)"')


class Client:
    def __init__(self, url: str) -> None:
        self._connection = HTTPConnection(urlsplit(url).netloc, timeout=LONGEST_SECONDS)
        self._cookies = SimpleCookie()

    def close(self) -> None:
        """The next request opens a new connection."""
        self._connection.close()

    def get(self, path: str) -> Page:
        return self.request("GET", path)

    def submit(self, page: Page, action: str = "", /, **fields: str | list[str]) -> Page:
        """Posts a form of `page`, to its own address unless `action` names another."""
        fields["csrfmiddlewaretoken"] = page.field("csrfmiddlewaretoken")
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        body = urlencode(fields, doseq=True).encode()
        return self.request("POST", action or page.path, body, headers)

    def upload(self, page: Page, name: str, data: bytes) -> Page:
        """Posts the form of `page` with this as its `file`."""
        boundary = secrets.token_hex()
        opening = f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="{name}"'
        body = f"{opening}\r\n\r\n".encode() + data + f"\r\n--{boundary}--\r\n".encode()
        headers = {
            "Content-Type": f"multipart/form-data; boundary={boundary}",
            "X-CSRFToken": page.field("csrfmiddlewaretoken"),
        }
        return self.request("POST", page.path, body, headers)

    def poll(self, path: str, until: str, times: int = 1, pause: float = POLL_SECONDS) -> Page:
        """Reloads the page until it holds the text that many times."""

        def loaded() -> Page | None:
            fresh = self.get(path)
            return fresh if fresh.text.count(until) >= times else None

        return wait_for(loaded, LONGEST_SECONDS, pause)

    def request(
        self,
        method: str,
        path: str,
        body: bytes = b"",
        headers: dict[str, str] | None = None,
        accept: Container[int] = range(200, 300),
    ) -> Page:
        """Follows redirects. Any other answer than an accepted one is an error."""
        cookies = "; ".join(f"{k}={v.coded_value}" for k, v in self._cookies.items() if v.value)
        self._connection.request(method, path, body or None, {"Cookie": cookies, **(headers or {})})
        reply = self._connection.getresponse()
        text = reply.read().decode()
        for cookie in reply.headers.get_all("Set-Cookie", []):
            self._cookies.load(cookie)
        if reply.status in (302, 303):
            return self.get(reply.headers["Location"])
        expect(reply.status in accept, f"{method} {path} gave {reply.status}")
        return Page(path, text)
