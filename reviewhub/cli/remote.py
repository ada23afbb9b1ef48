"""The JSON API of a running ReviewHub, for commands that need no data folder."""

import os
from typing import Any

import click

LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Remote:
    """Raises a `ClickException` whose message is the server's own reason."""

    def __init__(self) -> None:
        import httpx2

        url, token = (os.environ.get(f"REVIEWHUB_{name}", "").strip() for name in ("URL", "TOKEN"))
        if not (url and token):
            raise click.ClickException(
                "Set REVIEWHUB_URL to the server's address, and REVIEWHUB_TOKEN to a token from "
                "a scope's API page."
            )
        try:
            self.http = httpx2.Client(
                base_url=f"{url.rstrip('/')}/api/v1",
                headers={"Authorization": f"Bearer {token}"},
                timeout=120,
                # Over plain HTTP, a proxy from the environment would be handed the token.
                trust_env=url.lower().startswith("https://"),
            )
        except (httpx2.InvalidURL, UnicodeError):
            raise click.ClickException("REVIEWHUB_URL or REVIEWHUB_TOKEN is malformed.") from None
        address = self.http.base_url
        if address.scheme == "http" and address.host not in LOOPBACK:
            raise click.ClickException(
                "REVIEWHUB_URL must begin with https://, or the token would travel unencrypted."
            )

    def call(self, method: str, path: str, **options: Any) -> Any:
        import httpx2

        try:
            reply = self.http.request(method, path, **options)
            document = reply.json()
        except UnicodeEncodeError:
            raise click.ClickException("The text contains a lone surrogate.") from None
        except (httpx2.HTTPError, ValueError) as error:
            # Not the error's own text, which can quote the Authorization header.
            raise click.ClickException(
                f"No ReviewHub answers at {self.http.base_url} ({type(error).__name__})."
            ) from None
        if not reply.is_success:
            raise click.ClickException(document.get("detail", reply.reason_phrase))
        return document

    def scope_id(self, name: str) -> str:
        """Without a name, the token's only scope."""
        scopes = self.call("GET", "/scopes", params={"name": name} if name else {})["items"]
        if len(scopes) == 1:
            return str(scopes[0]["id"])
        if not scopes:
            raise click.ClickException(f"The token has no scope named {name!r}.")
        names = ", ".join(repr(scope["name"]) for scope in scopes)
        raise click.ClickException(f"Name one of the token's scopes, such as {names}.")
