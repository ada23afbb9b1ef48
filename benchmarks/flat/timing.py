"""Times requests inside the process, and undoes each, so that a form can be sent many times."""

import statistics
import time
from collections.abc import Callable
from typing import Any

from django.core.cache import cache
from django.db import connection, transaction

from benchmarks.context import Seeded
from benchmarks.flat.compare import NOT_TIMED, Measured
from benchmarks.flat.requests import Request, all_requests
from benchmarks.flat.staging import staged

# One slow request says enough.
SECONDS_EACH = 3
GIVE_UP_SECONDS = 20


def time_all(seeded: Seeded, samples: int) -> Measured:
    with staged(seeded) as stage:
        return {
            name: time_one(request, samples)
            for name, request in all_requests(stage, seeded).items()
            if not name.startswith(tuple(f"{each} " for each in NOT_TIMED))
        }


def time_one(request: Request, samples: int) -> dict[str, Any]:
    """The median, after one round to warm up."""
    rounds: list[tuple[float, int, str]] = []
    deadline = time.monotonic() + SECONDS_EACH
    while not rounds or (len(rounds) <= samples and time.monotonic() < deadline):
        try:
            rounds.append(_undone(request))
        except Exception as error:
            connection.close()
            return {"ms": 0, "queries": 0, "wrong": repr(error)[:200]}
    milliseconds = round(statistics.median(each[0] for each in rounds[1:] or rounds) * 1000, 1)
    wrong = next((each[2] for each in rounds if each[2]), "")
    return {"ms": milliseconds, "queries": rounds[-1][1], "wrong": wrong}


def _undone(request: Request) -> tuple[float, int, str]:
    queries = 0

    def count(execute: Callable[..., Any], *arguments: Any) -> Any:
        nonlocal queries
        queries += 1
        return execute(*arguments)

    # It holds only the counts of sign-in attempts.
    cache.clear()
    block: Any = transaction.atomic()
    block._from_testcase = True  # lets an action's durable block run inside this one
    with block:
        if connection.vendor == "postgresql":
            connection.cursor().execute(f"SET LOCAL statement_timeout = '{GIVE_UP_SECONDS}s'")
        send = request()
        with connection.execute_wrapper(count):
            began = time.perf_counter()
            wrong = send()
            seconds = time.perf_counter() - began
        transaction.set_rollback(True)
    return seconds, queries, wrong
