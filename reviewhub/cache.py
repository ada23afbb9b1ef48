"""Holds rate limits and turns: in Redis for all processes, or in each while Redis is down."""

import logging
import time
from typing import Any, ClassVar

from django.core.cache.backends.locmem import LocMemCache
from django.core.cache.backends.redis import RedisCache
from redis import Redis, RedisError

logger = logging.getLogger(__name__)

# Redis is left alone for this long after a failure, so that requests do not each wait for it.
REST_SECONDS = 5


def _falling_back(name: str) -> Any:
    def call(self: "SharedCache", *args: Any, **options: Any) -> Any:
        if time.monotonic() >= SharedCache.resting_until.get(self.url, 0):
            try:
                return getattr(RedisCache, name)(self, *args, **options)
            except RedisError as error:
                SharedCache.resting_until[self.url] = time.monotonic() + REST_SECONDS
                logger.warning("Rate limits are per process until Redis answers: %s", error)
        return getattr(self.local, name)(*args, **options)

    return call


class SharedCache(RedisCache):
    # By URL, and on the class, because Django makes an instance for each thread.
    resting_until: ClassVar[dict[str, float]] = {}

    def __init__(self, server: str, params: dict[str, Any]) -> None:
        super().__init__(server, params)
        self.url = server
        self.local = LocMemCache(server, {"OPTIONS": {"MAX_ENTRIES": 100_000}})

    add = _falling_back("add")
    get = _falling_back("get")
    set = _falling_back("set")
    touch = _falling_back("touch")
    delete = _falling_back("delete")
    incr = _falling_back("incr")
    has_key = _falling_back("has_key")
    get_many = _falling_back("get_many")
    set_many = _falling_back("set_many")
    delete_many = _falling_back("delete_many")

    def clear(self) -> None:
        """Only its own keys. Django would flush the database, and the broker's queues with it."""
        self.local.clear()
        with Redis.from_url(self.url) as client:
            for key in client.scan_iter(f"{self.key_prefix}:*", count=10_000):
                client.delete(key)
