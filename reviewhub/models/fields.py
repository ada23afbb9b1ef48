"""Opaque IDs, and the column that holds them."""

import secrets
import threading
import time
from typing import TYPE_CHECKING, Any

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils.deconstruct import deconstructible

if TYPE_CHECKING:
    _CharField = models.CharField[str, str]
    # Both drivers hand back `bytes`, although Django's stubs allow a memoryview.
    BytesField = models.BinaryField[bytes, bytes]
else:
    _CharField, BytesField = models.CharField, models.BinaryField

_clock_lock = threading.Lock()
_last_tick = 0


def random_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(12)}"


def ordered_id(prefix: str) -> str:
    """An ID that sorts by creation, so that lists page on the primary key alone."""
    global _last_tick
    with _clock_lock:
        _last_tick = tick = max(_last_tick + 1, time.time_ns() // 1000)
    return f"{prefix}_{tick:014x}{secrets.token_hex(5)}"


@deconstructible
class NewId:
    def __init__(self, prefix: str, *, ordered: bool = True) -> None:
        self.prefix, self.ordered = prefix, ordered

    def __call__(self) -> str:
        return ordered_id(self.prefix) if self.ordered else random_id(self.prefix)


class IdField(_CharField):
    """Holds an opaque ID, never user text or a hash of it."""

    def __init__(self, *args: Any, **options: Any) -> None:
        options.setdefault("max_length", 40)
        super().__init__(*args, **options)

    def db_type(self, connection: BaseDatabaseWrapper) -> str | None:
        # Byte order sorts alike on both databases, and Django adds no second index for LIKE.
        if connection.vendor == "postgresql":
            return f'character varying({self.max_length}) COLLATE "C"'
        return super().db_type(connection)
