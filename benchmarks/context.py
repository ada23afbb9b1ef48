"""What a timing is given, and how it keeps its figures."""

import hashlib
import math
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from benchmarks.client import Client, Page, expect
from benchmarks.server import Server

OWNER, REVIEWER = "owner@example.com", "reviewer@example.com"
PAGE_ROWS = 50
WARM_UP = 3


@dataclass(frozen=True)
class Seeded:
    password: str
    scope_id: str
    source_ids: list[str]
    # Newest first: the records that are really in the store, so that a run can take them.
    record_ids: list[str]
    # Pending, in the order of the queue.
    proposal_ids: list[str]


@dataclass(frozen=True)
class Context:
    server: Server
    # Signed in as the scope's reviewer, and as its owner.
    client: Client
    owner: Client
    size: int
    seeded: Seeded
    samples: int

    @property
    def rounds(self) -> range:
        return range(WARM_UP + self.samples)


def shown_sha256(review: Page) -> str:
    """The review page's hash, once it is known to be that of the bytes beside it."""
    digest = hashlib.sha256(review.find('id="bytes">(.*?)</pre>').encode()).hexdigest()
    expect(digest == review.find('id="sha256">(.*?)<'), "the hash is not that of the bytes")
    return digest


class Timings:
    """Named series of milliseconds. The first `warm_up` of each are left out."""

    def __init__(self, warm_up: int = WARM_UP) -> None:
        self._warm_up = warm_up
        self._series: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def time(self, name: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self._series[name].append((time.perf_counter() - began) * 1000)

    def percentiles(self) -> dict[str, dict[str, float]]:
        """By nearest rank."""
        kept = {name: sorted(series[self._warm_up :]) for name, series in self._series.items()}
        return {
            name: {f"p{p}": round(each[math.ceil(len(each) * p / 100) - 1], 1) for p in (50, 95)}
            for name, each in kept.items()
        }
