"""Shares a number of provider calls at once between batches of writes, so that none lies idle."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass(eq=False)
class _Waiter:
    batch: float
    is_read: bool
    admitted: threading.Event = field(default_factory=threading.Event)


class Slots:
    """With equal shares, batches would all list their store at once, and all commit at once.

    So a free slot goes to a batch that has none, such as one that is listing page by page. Next
    come creates and updates, which leaves read-backs to fill the time of the listings that follow.
    Among equals the oldest batch goes first.
    """

    def __init__(self, count: int) -> None:
        self._count = count
        self._lock = threading.Lock()
        self._held: Counter[float] = Counter()
        self.waiting: list[_Waiter] = []

    @contextmanager
    def one(self, batch: float, *, is_read: bool) -> Iterator[None]:
        """A batch is known by the time at which it began."""
        waiter = _Waiter(batch, is_read)
        with self._lock:
            self.waiting.append(waiter)
            self._admit()
        waiter.admitted.wait()
        try:
            yield
        finally:
            with self._lock:
                self._held -= Counter([batch])
                self._admit()

    def _admit(self) -> None:
        if self.waiting and self._held.total() < self._count:
            first = min(self.waiting, key=lambda w: (w.batch in self._held, w.is_read, w.batch))
            self.waiting.remove(first)
            self._held[first.batch] += 1
            first.admitted.set()
