"""What a trial has made so far, and the few ways in which its steps judge an answer."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TypeVar

from reviewhub.provider.client import Provider
from reviewhub.provider.errors import NotFound, Refused
from reviewhub.provider.shapes import TOKEN_KEY, Json, Memory

T = TypeVar("T")
E = TypeVar("E", bound=Refused)

# Seconds.
READ_PATIENCE, TURN_PATIENCE, POLL = 15.0, 180.0, 0.5


class Untrue(Exception):
    """The provider does not behave as assumed."""


class NotTried(Exception):
    pass


@dataclass
class Scratch:
    provider: Provider
    model: str
    cap_cents: int
    dreaming: bool
    token: str = field(default_factory=lambda: f"doctor-{secrets.token_hex(8)}")
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    # Each kind of object for which a create has been sent, with the IDs that came back.
    made: dict[str, list[str]] = field(default_factory=dict)
    store_id: str = ""
    inbox_id: str = ""
    session_id: str = ""
    inbox_session_id: str = ""
    memory: Memory | None = None
    agent: Json | None = None
    environment: Json | None = None
    event_id: str | None = None

    @property
    def name(self) -> str:
        return f"ReviewHub {self.token}"

    @property
    def metadata(self) -> dict[str, str]:
        return {TOKEN_KEY: self.token}

    def make(self, kind: str, create: Callable[[], T]) -> T:
        ids = self.made.setdefault(kind, [])
        made = create()
        ids.append((made if isinstance(made, dict) else vars(made))["id"])
        return made

    def open_session(self, agent: Json, *resources: Json) -> str:
        environment_id = need(self.environment, "an environment")["id"]
        session = self.make(
            "session",
            lambda: self.provider.sessions.create(
                agent_id=agent["id"],
                agent_version=agent["version"],
                environment_id=environment_id,
                cap_cents=self.cap_cents,
                token=self.token,
                title=self.name,
                resources=resources,
            ),
        )
        return str(session["id"])


def need(value: T | None, what: str) -> T:
    if not value:
        raise NotTried(f"It needs {what}, which an earlier step did not give.")
    return value


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise Untrue(otherwise)


def eventually(look: Callable[[], T | None], otherwise: str, *, turn: bool = False) -> T:
    """Nothing promises that a read shows a write at once, so ReviewHub never counts on it."""
    deadline = time.monotonic() + (TURN_PATIENCE if turn else READ_PATIENCE)
    while True:
        with suppress(NotFound):
            if found := look():
                return found
        expect(time.monotonic() < deadline, otherwise)
        time.sleep(POLL)


def refusal_of(request: Callable[[], object], kind: type[E]) -> E:
    try:
        request()
    except kind as refusal:
        return refusal
    raise Untrue("The provider accepted the request.")


def is_gone(retrieve: Callable[[], object]) -> bool:
    try:
        retrieve()
    except NotFound:
        return True
    return False
