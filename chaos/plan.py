"""What a run does, and the seeded order of its faults."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum, auto


class Mode(StrEnum):
    SEPARATE = auto()
    EMBEDDED = auto()


class Sabotage(StrEnum):
    SDK_RETRIES = "sdk-retries"
    NO_READ_BACK = "no-read-back"


class Fault(StrEnum):
    KILL_AT_BOUNDARY = auto()
    KILL_WORKER = auto()
    KILL_WEB = auto()
    FREEZE_AT_BOUNDARY = auto()
    FREEZE = auto()
    FLUSH_REDIS = auto()
    RESTART_REDIS = auto()
    RESTART_POSTGRES = auto()
    REPEAT_MESSAGE = auto()
    REORDER_MESSAGES = auto()
    DISK_FULL = auto()
    # Before or after the provider applied the request.
    DROP_BEFORE = auto()
    DROP_AFTER = auto()
    DELAY_BEFORE = auto()
    DELAY_AFTER = auto()
    DELAY_PAST_TIMEOUT = auto()
    TRUNCATE_BEFORE = auto()
    TRUNCATE_AFTER = auto()
    HTTP_409 = auto()
    HTTP_429 = auto()
    HTTP_500_BEFORE = auto()
    HTTP_500_AFTER = auto()
    HTTP_529_BEFORE = auto()
    HTTP_529_AFTER = auto()
    FALSE_SUCCESS = auto()


class Target(StrEnum):
    """The sorts of provider request."""

    MESSAGE = auto()
    CREATE = auto()
    UPDATE = auto()
    SESSION = auto()
    OTHER_WRITE = auto()
    READ = auto()


SEPARATE_ONLY = (Fault.KILL_WORKER, Fault.FLUSH_REDIS, Fault.RESTART_REDIS, Fault.RESTART_POSTGRES)
# Cards in the deck. Kinds that take many seconds have few.
USUAL_WEIGHT = 12
WEIGHTS = {
    Fault.KILL_AT_BOUNDARY: 30,
    Fault.KILL_WORKER: 6,
    Fault.KILL_WEB: 6,
    Fault.FREEZE_AT_BOUNDARY: 2,
    Fault.FREEZE: 1,
    Fault.FLUSH_REDIS: 6,
    Fault.RESTART_REDIS: 2,
    Fault.RESTART_POSTGRES: 2,
    Fault.DISK_FULL: 4,
    Fault.DELAY_PAST_TIMEOUT: 1,
    Fault.FALSE_SUCCESS: 3,
}


@dataclass(frozen=True)
class Plan:
    mode: Mode
    seed: int
    # The run ends when it has reached both, or after `seconds`.
    operations: int
    faults: int
    seconds: float
    # How long operations may take to settle after the last fault.
    patience: float
    # Kill at each boundary that the deck's own kills have not reached.
    every_boundary: bool
    lease: float
    largest_batch: int = 12
    sabotage: Sabotage | None = None
    only: tuple[Fault, ...] = ()
    targets: tuple[Target, ...] = tuple(Target)

    @property
    def quiet(self) -> float:
        return self.lease / 2

    @property
    def kinds(self) -> list[Fault]:
        possible = [f for f in Fault if self.mode == Mode.SEPARATE or f not in SEPARATE_ONLY]
        return [each for each in possible if each in (self.only or possible)]

    def random(self, purpose: str) -> random.Random:
        return random.Random(f"{self.seed} {self.mode} {purpose}")

    def deck(self) -> Iterator[tuple[Fault, Target]]:
        """Each kind once, then shuffled decks. A kind takes the sorts of request in turn."""
        rng, cards, dealt = self.random("deck"), self.kinds, Counter[Fault]()
        while cards:
            for fault in rng.sample(cards, len(cards)):
                turn = self.targets[dealt[fault] % len(self.targets)]
                dealt[fault] += 1
                yield fault, Target.UPDATE if fault == Fault.FALSE_SUCCESS else turn
            cards = [fault for fault in self.kinds for _ in range(WEIGHTS.get(fault, USUAL_WEIGHT))]
