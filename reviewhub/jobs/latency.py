"""How long provider calls take. Workers count them and any web process reports them."""

import threading
from bisect import bisect_left
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from math import inf
from typing import TYPE_CHECKING, cast

from django.conf import settings

if TYPE_CHECKING:
    from redis import Redis

BOUNDS = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, inf)
_MICROSECONDS = "sum"
# Without Redis there is one process.
_counts: Counter[str] = Counter()
_counting = threading.Lock()


@dataclass
class Latency:
    """`calls` has, for each of BOUNDS, those that took up to it and longer than the one before."""

    calls: list[int] = field(default_factory=lambda: [0] * len(BOUNDS))
    seconds: float = 0


def record_call(local: bool, status: int | None, seconds: float) -> None:
    """`status` is None if no reply came. A call goes uncounted while Redis is down."""
    outcome = "no_reply" if status is None else "429" if status == 429 else f"{status // 100}xx"
    series = f"{'local' if local else 'anthropic'} {outcome}"
    added = {
        f"{series} {bisect_left(BOUNDS, seconds)}": 1,
        f"{series} {_MICROSECONDS}": round(seconds * 1e6),
    }
    if not settings.REDIS_URL:
        with _counting:
            _counts.update(added)
        return
    from redis import RedisError

    with suppress(RedisError), _redis(settings.REDIS_URL).pipeline() as both:
        for name, amount in added.items():
            both.hincrby(_key(), name, amount)
        both.execute()


def latencies() -> dict[tuple[str, str], Latency] | None:
    """By provider and outcome, since Redis or the one process started. None if Redis is down."""
    counts = _stored_counts()
    if counts is None:
        return None
    found: dict[tuple[str, str], Latency] = defaultdict(Latency)
    for name, count in counts.items():
        provider, outcome, slot = name.split()
        if slot == _MICROSECONDS:
            found[provider, outcome].seconds = count / 1e6
        else:
            found[provider, outcome].calls[int(slot)] = count
    return dict(found)


def _stored_counts() -> dict[str, int] | None:
    if not settings.REDIS_URL:
        with _counting:
            return dict(_counts)
    from redis import RedisError

    try:
        stored = cast(dict[str, str], _redis(settings.REDIS_URL).hgetall(_key()))
    except RedisError:
        return None
    return {name: int(count) for name, count in stored.items()}


def _key() -> str:
    return f"{settings.CELERY_BROKER_TRANSPORT_OPTIONS['global_keyprefix']}latency"


@cache
def _redis(url: str) -> "Redis":
    from redis import Redis

    return Redis.from_url(
        url, decode_responses=True, socket_timeout=0.25, socket_connect_timeout=0.25
    )
