"""The resident memory and CPU time of processes."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

_SAMPLE_SECONDS = 0.02


def resident_mib(pids: Iterable[int]) -> float:
    total = 0
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            total += sum(each.memory_info().rss for each in [process, *process.children(True)])
    return round(total / 2**20, 1)


@dataclass
class Peak:
    before: float
    mib: float
    cpu_seconds: float = 0


@contextmanager
def watching(pids: Iterable[int]) -> Iterator[Peak]:
    processes, done = [psutil.Process(pid) for pid in pids], threading.Event()

    def now() -> float:
        return round(sum(int(each.memory_info().rss) for each in processes) / 2**20, 1)

    def cpu_seconds() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in processes)

    peak, cpu_before = Peak(now(), now()), cpu_seconds()

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            while not done.wait(_SAMPLE_SECONDS):
                peak.mib = max(peak.mib, now())
                peak.cpu_seconds = round(cpu_seconds() - cpu_before, 2)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()
