"""Lets the caller see each request before it leaves, and how it ended."""

import time
from contextlib import AbstractContextManager
from typing import Any, Protocol

from anthropic import APIRequest, APIResponse, CallNext, Middleware

from reviewhub.provider.deadline import refuse_if_late
from reviewhub.provider.wire import pause_asked


class Meter(Protocol):
    def turn(self, *, is_read: bool) -> AbstractContextManager[None]:
        """Entered before the request leaves. It may raise `NotApplied` to keep it back."""

    def ended(self, status: int | None, seconds: float, pause: float | None) -> None:
        """`status` is None if no reply came. `pause` is what the reply asked of the account."""


class Metered(Middleware):
    def __init__(self, meter: Meter) -> None:
        self._meter = meter

    def handle(self, request: APIRequest, call_next: CallNext) -> APIResponse[Any]:
        status = pause = None
        with self._meter.turn(is_read=request.method.upper() == "GET"):
            refuse_if_late(request.method.upper())
            began = time.perf_counter()
            try:
                response = call_next(request)
                status, pause = response.status_code, pause_asked(response.http_response)
                return response
            finally:
                self._meter.ended(status, time.perf_counter() - began, pause)
