"""Deals faults as the work advances, fires each at its next chance, and counts those that did."""

import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from chaos.fleet import Member
from chaos.line import Applied, Boundary, Fired, Report, Request, Snapshot, Task
from chaos.plan import Fault, Mode, Plan, Target
from chaos.services import Postgres, Redis

# Low enough that the retries of one request meet faults independently of each other.
CHANCE_PER_REQUEST = 0.15
CHANCE_PER_NEW_BOUNDARY, CHANCE_PER_BOUNDARY = 0.3, 0.05
# From this far into the run, a boundary that has not been hit is hit on sight.
ON_SIGHT_FROM = 0.25
DISK_FULL_SECONDS = 2
_AT_ANY_MOMENT = (
    *(Fault.KILL_WORKER, Fault.KILL_WEB, Fault.FREEZE),
    *(Fault.FLUSH_REDIS, Fault.RESTART_REDIS, Fault.RESTART_POSTGRES),
)
_TO_TASKS = (Fault.REPEAT_MESSAGE, Fault.REORDER_MESSAGES)
_TO_HOOKS = (Fault.KILL_AT_BOUNDARY, Fault.FREEZE_AT_BOUNDARY, Fault.DISK_FULL)


class Injector:
    def __init__(self, plan: Plan, on_freeze: Callable[[str], None]) -> None:
        """`on_freeze` learns what a process was about to copy when it was frozen."""
        self.members: Sequence[Member] = ()
        self.postgres: Postgres | None = None
        self.redis: Redis | None = None
        self.fired = Counter[Fault]()
        self.seen: set[str] = set()
        self.hit: set[str] = set()
        self.applied: list[Applied] = []
        self._plan, self._on_freeze = plan, on_freeze
        self._deck, self._rng = plan.deck(), plan.random("chances")
        self._dealt, self._progress, self._active = 0, 0.0, False
        self._armed: dict[str, deque[Fault]] = defaultdict(deque)
        self._disk_full_until = 0.0
        self._thaws: list[threading.Timer] = []
        self._lock = threading.RLock()
        self._hand = ThreadPoolExecutor(1)
        self._blows: list[Future[None]] = []

    @property
    def is_done(self) -> bool:
        with self._lock:
            return self.fired.total() >= self._plan.faults and {*self._plan.kinds} <= {*self.fired}

    def advance(self, progress: float) -> None:
        """`progress` is the share of the planned operations that exist by now."""
        with self._lock:
            self._active, self._progress = True, progress
            while self._dealt < progress * self._plan.faults and (card := next(self._deck, None)):
                self._dealt += 1
                fault, target = card
                if fault in _AT_ANY_MOMENT:
                    self._armed["any moment"].append(fault)
                elif fault in _TO_TASKS:
                    self._armed["task"].append(fault)
                else:
                    self._armed[fault if fault in _TO_HOOKS else target].append(fault)
            if all(blow.done() for blow in self._blows[-1:]) and self._armed["any moment"]:
                self._blows.append(self._hand.submit(self._strike))

    def stop(self) -> None:
        """Returns once every service is back and every process awake."""
        with self._lock:
            self._active = False
        self._hand.shutdown()
        for thaw in self._thaws:
            thaw.join()
        for blow in self._blows:
            blow.result()

    def listen(self, member: Member, report: Report) -> Fault | None:
        with self._lock:
            match report:
                case Applied():
                    self.applied.append(report)
                case Fired(fault):
                    self.fired[fault] += 1
                case _ if not self._active:
                    pass
                case Boundary():
                    self._at_boundary(member, report)
                case Request(target):
                    return self._at_request(target)
                case Task():
                    return self._take("task")
                case Snapshot():
                    return self._at_snapshot()
        return None

    def _take(self, where: str) -> Fault | None:
        return self._armed[where].popleft() if self._armed[where] else None

    def _at_request(self, target: Target) -> Fault | None:
        # A run's very first fault has no earlier one to be independent of.
        lucky = not self.fired or self._rng.random() < CHANCE_PER_REQUEST
        if lucky and (fault := self._take(target)):
            self.fired[fault] += 1
            return fault
        return None

    def _at_snapshot(self) -> Fault | None:
        now = time.monotonic()
        # The disk has room for as long as it was full before it fills again.
        if now > self._disk_full_until + DISK_FULL_SECONDS and self._take(Fault.DISK_FULL):
            self.fired[Fault.DISK_FULL] += 1
            self._disk_full_until = now + DISK_FULL_SECONDS
        return Fault.DISK_FULL if now < self._disk_full_until else None

    def _at_boundary(self, member: Member, boundary: Boundary) -> None:
        name = f"{member.role}: {boundary.name}"
        self.seen.add(name)
        new = name not in self.hit
        on_sight = new and self._plan.every_boundary and self._progress >= ON_SIGHT_FROM
        lucky = self._rng.random() < (CHANCE_PER_NEW_BOUNDARY if new else CHANCE_PER_BOUNDARY)
        if on_sight or (lucky and self._armed[Fault.KILL_AT_BOUNDARY]):
            if member.kill():
                self._take(Fault.KILL_AT_BOUNDARY)
                self.fired[Fault.KILL_AT_BOUNDARY] += 1
                self.hit.add(name)
        elif (
            boundary.copying
            and self._armed[Fault.FREEZE_AT_BOUNDARY]
            and self._freeze(member, Fault.FREEZE_AT_BOUNDARY)
        ):
            self._take(Fault.FREEZE_AT_BOUNDARY)
            self._on_freeze(boundary.copying)

    def _freeze(self, member: Member, fault: Fault) -> bool:
        """Long enough for the others to take its work over, and to finish an erasure."""
        if any(each.frozen for each in self.members) or not member.freeze():
            return False
        leases = 4 if self._plan.mode == Mode.SEPARATE else 1.5
        self._thaws.append(threading.Timer(leases * self._plan.lease, member.wake))
        self._thaws[-1].start()
        self.fired[fault] += 1
        return True

    def _strike(self) -> None:
        with self._lock:
            fault = self._armed["any moment"].popleft()
            if fault in (Fault.KILL_WEB, Fault.KILL_WORKER, Fault.FREEZE):
                if not self._strike_a_process(fault):
                    self._armed["any moment"].append(fault)
                return
        assert self.postgres and self.redis  # noqa: PT018 - embedded mode is dealt none of these
        if fault == Fault.FLUSH_REDIS:
            self.redis.flush()
        else:
            (self.redis if fault == Fault.RESTART_REDIS else self.postgres).restart()
        with self._lock:
            self.fired[fault] += 1

    def _strike_a_process(self, fault: Fault) -> bool:
        spared = "worker" if fault == Fault.KILL_WEB else "web"
        awake = [each for each in self.members if each.role != spared and not each.frozen]
        if not awake:
            return False
        if fault == Fault.FREEZE:
            return self._freeze(self._rng.choice(awake), fault)
        if killed := self._rng.choice(awake).kill():
            self.fired[fault] += 1
        return killed
