"""Times and IDs. A time is a count of microseconds that no two rows share."""

import secrets
import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from sqlite3 import Connection

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)


def tick(db: Connection) -> int:
    """Now, or just after the last time given out if the system clock has not passed that."""
    db.execute("UPDATE clock SET latest = max(latest + 1, ?)", (time.time_ns() // 1000,))
    return int(db.execute("SELECT latest FROM clock").fetchone()[0])


# Each batch of writes lists its whole store, with two times for each memory.
@lru_cache(maxsize=4096)
def stamp(microseconds: int) -> str:
    moment = EPOCH + microseconds * MICROSECOND
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")


def microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // MICROSECOND


def new_id(prefix: str, created: int) -> str:
    # Leading with the time keeps new index entries together.
    return f"{prefix}_{created:014x}{secrets.token_hex(5)}"
