"""One person's session on the server: cookies, forms and redirects, on one connection."""

import html
import re
from dataclasses import dataclass
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from urllib.parse import urlencode, urlsplit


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
        self._connection = HTTPConnection(urlsplit(url).netloc, timeout=300)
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

    def request(
        self, method: str, path: str, body: bytes = b"", headers: dict[str, str] | None = None
    ) -> Page:
        """Follows redirects. Any other answer than a success is an error."""
        cookies = "; ".join(f"{k}={v.coded_value}" for k, v in self._cookies.items() if v.value)
        self._connection.request(method, path, body or None, {"Cookie": cookies, **(headers or {})})
        reply = self._connection.getresponse()
        text = reply.read().decode()
        for cookie in reply.headers.get_all("Set-Cookie", []):
            self._cookies.load(cookie)
        if reply.status in (302, 303):
            return self.get(reply.headers["Location"])
        expect(200 <= reply.status < 300, f"{method} {path} gave {reply.status}")
        return Page(path, text)
