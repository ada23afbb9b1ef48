"""The Local provider behind the faulty proxy. It reports each effect as the provider applies it."""

import json
import re
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from chaos.line import Applied, Line, Request
from chaos.plan import Fault, Target
from reviewhub.jobs.connections import local_api_key
from tests.support import faults

# The product gives up on a reply after 20 seconds.
PAST_TIMEOUT_SECONDS = 21
_WRITES = {
    Target.MESSAGE: r"/sessions/\w+/events$",
    Target.CREATE: r"/memories$",
    Target.UPDATE: r"/memories/\w+$",
    Target.SESSION: r"/sessions$",
}


def serve(line: Line, database: Path, port: int, delay: float) -> None:
    with faults.FaultyProvider(database, local_api_key(), port=port) as provider:
        for method in ("GET", "POST", "DELETE"):
            provider.inject(method, "", partial(_answer, line, delay), times=None)
        # Its own log of requests is not needed, and would only grow.
        while not threading.Event().wait(5):
            provider.requests.clear()


def _target_of(request: faults.Request) -> Target:
    if request.method == "GET":
        return Target.READ
    posts = (target for target, route in _WRITES.items() if re.search(route, request.path))
    return next(posts, Target.OTHER_WRITE) if request.method == "POST" else Target.OTHER_WRITE


def _answer(
    line: Line, delay: float, request: faults.Request, forward: Callable[..., faults.Reply]
) -> faults.Reply | None:
    target = _target_of(request)

    def witnessed() -> faults.Reply:
        reply = forward()
        if reply.status == 200:
            for effect in _effects(target, request, reply):
                line.tell(effect)
        return reply

    fault = line.tell(Request(target))
    if fault == Fault.FALSE_SUCCESS:
        return forward(method="GET", data=b"")
    return _wrapper(fault, target, delay)(request, witnessed) if fault else witnessed()


def _effects(target: Target, request: faults.Request, reply: faults.Reply) -> list[Applied]:
    answer: dict[str, Any] = json.loads(reply.body)
    match target:
        case Target.CREATE:
            return [Applied("memory", answer["id"], answer["path"])]
        case Target.SESSION:
            return [Applied("session", answer["id"], " ".join(answer["metadata"].values()))]
        case Target.MESSAGE:
            return [
                Applied("message", request.path.split("/")[-2], part["text"])
                for event in request.body["events"]
                for part in event.get("content", ())
            ]
        case Target.READ if answer.get("type") == "memory" and answer["content"]:
            return [Applied("read", answer["id"], answer["content_sha256"])]
    return []


def _wrapper(fault: Fault, target: Target, delay: float) -> faults.Fault:
    half = faults.Reply(200, b'{"type": "mem', {"content-type": "application/json"})
    conflict = "memory_precondition_failed_error" if target == Target.UPDATE else None
    wrappers: dict[Fault, faults.Fault] = {
        Fault.DROP_BEFORE: faults.drop_before_commit(),
        Fault.DROP_AFTER: faults.drop_after_commit(),
        Fault.DELAY_BEFORE: faults.before(partial(time.sleep, delay)),
        Fault.DELAY_AFTER: faults.after(partial(time.sleep, delay)),
        Fault.DELAY_PAST_TIMEOUT: faults.after(partial(time.sleep, PAST_TIMEOUT_SECONDS)),
        Fault.TRUNCATE_BEFORE: lambda request, forward: half,
        Fault.TRUNCATE_AFTER: faults.cut_json(),
        Fault.HTTP_409: faults.status(409, error_type=conflict),
        Fault.HTTP_429: faults.status(429, retry_after=1),
        Fault.HTTP_500_BEFORE: faults.status(500),
        Fault.HTTP_500_AFTER: faults.status(500, after_commit=True),
        Fault.HTTP_529_BEFORE: faults.status(529),
        Fault.HTTP_529_AFTER: faults.status(529, after_commit=True),
    }
    return wrappers[fault]
