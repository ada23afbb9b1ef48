"""One reason why an agent is not sealed, in a form that can be stored and attested."""

import hashlib
import json
import re
from dataclasses import dataclass
from typing import Any

SECRET_NAME = re.compile(r"token|secret|passw|credential|auth|key$|header|cookie", re.IGNORECASE)
URL = re.compile(r"://(?:([^/?#\s]*)@)?([^?#\s]*)([?#]\S*)?")


@dataclass(frozen=True)
class Finding:
    key: str
    summary: str
    item: Any
    attestable: bool

    @property
    def digest(self) -> str:
        """What an attestation is bound to, so that it lapses when the item changes."""
        return _sha256({"key": self.key, "item": self.item})


def without_secrets(value: Any, name: str = "", secret: bool = False) -> Any:
    """A copy with credentials replaced by their hashes, so that a new one still shows."""
    secret = secret or bool(SECRET_NAME.search(name))
    if isinstance(value, dict):
        return {key: without_secrets(inner, key, secret) for key, inner in value.items()}
    if isinstance(value, list):
        return [without_secrets(inner, secret=secret) for inner in value]
    if not isinstance(value, str):
        return value
    return _hidden(value) if secret else URL.sub(_without_login_or_query, value)


def _without_login_or_query(url: re.Match[str]) -> str:
    login, place, query = url.groups()
    login = f"{_hidden(login)}@" if login else ""
    query = f"?{_hidden(query)}" if query else ""
    return f"://{login}{place}{query}"


def _hidden(text: str) -> str:
    return f"[hidden {_sha256(text)[:16]}]"


def _sha256(value: Any) -> str:
    # Not RFC 8785, which rejects the 64-bit bounds that tool schemas often contain.
    canonical = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()
