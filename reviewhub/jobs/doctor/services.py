"""Whether the broker answers, and whether each queue and the schedule have a worker."""

from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta

from django.conf import settings

from reviewhub.formats.diagnosis import Check
from reviewhub.queries.workers import queue_statuses

LONG_WAIT = timedelta(minutes=1)


def broker() -> Iterator[Check]:
    if not settings.REDIS_URL:
        yield Check("Broker", "ok", "Inside `reviewhub serve`.")
        return
    import redis

    try:
        client = redis.Redis.from_url(
            settings.REDIS_URL, socket_timeout=5, socket_connect_timeout=5
        )
        with closing(client):
            # A replica or a full server answers a ping, but takes no message.
            prefix = settings.CELERY_BROKER_TRANSPORT_OPTIONS["global_keyprefix"]
            client.set(f"{prefix}doctor", "", ex=1)
    except (redis.RedisError, ValueError) as error:
        fix = "Start Redis, and check REDIS_URL. Work waits in the database meanwhile."
        yield Check("Broker", "failed", str(error), fix)
    else:
        yield Check("Broker", "ok", "Redis")


def workers() -> Iterator[Check]:
    statuses = queue_statuses()
    if unserved := ", ".join(each.queue for each in statuses if not each.workers):
        if settings.REDIS_URL:
            fix = "Start `reviewhub worker`. If one runs, check its --queue options and its log."
            yield Check("Workers", "failed", f"No live worker serves: {unserved}.", fix)
        else:
            detail = "The server is not running, so no write, withdrawal or schedule is either."
            yield Check("Workers", "warning", detail, "Start `reviewhub serve`.")
    else:
        names = sorted({name for each in statuses for name in each.workers})
        yield Check("Workers", "ok", f"Every queue and the schedule: {', '.join(names)}")
    for each in statuses:
        if each.workers and each.longest_wait > LONG_WAIT:
            yield Check(
                "Workers",
                "warning",
                f"In {each.queue}, {each.waiting:,} waiting, the oldest for "
                f"{each.longest_wait.total_seconds():,.0f} s.",
                f"If that does not fall, add `reviewhub worker --queue {each.queue}`.",
            )
