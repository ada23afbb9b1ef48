"""Keeps a worker that has stalled past its lease from changing anything at the provider."""

import time
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING

from reviewhub.provider.errors import NotApplied

if TYPE_CHECKING:
    import httpx2


@dataclass
class Deadline:
    """By the wall clock, as the lease is: a monotonic one stands still in a suspended machine."""

    until: float

    @property
    def passed(self) -> bool:
        return time.time() >= self.until

    def extend(self, until: float) -> None:
        """Once passed it stays passed, because others may already have acted on that."""
        if not self.passed:
            self.until = until


current_deadline: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


def refuse_if_late(method: str) -> None:
    """Called as a request is about to leave. A late read does no harm."""
    deadline = current_deadline.get()
    if method != "GET" and deadline and deadline.passed:
        raise NotApplied("The worker's lease ran out before the request left")


def check_again_at_the_socket(request: "httpx2.Request") -> None:
    """A request hook. A stall after the last check cannot be caught, so it comes this late."""

    def trace(event: str, _details: object) -> None:
        if event.endswith((".send_request_headers.started", ".send_request_body.started")):
            refuse_if_late(request.method)

    request.extensions["trace"] = trace
