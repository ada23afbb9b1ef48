"""How a forked process tells the run what it is about to do, and learns what befalls it."""

import faulthandler
import os
import threading
from multiprocessing import parent_process
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from chaos.plan import Fault, Target


class Boundary(NamedTuple):
    name: str
    # Set if the next step would copy this record's text somewhere.
    copying: str = ""


class Request(NamedTuple):
    target: Target


class Task(NamedTuple):
    """A task message is about to be published."""


class Snapshot(NamedTuple):
    """A snapshot is about to be written."""


class Fired(NamedTuple):
    fault: Fault


class Applied(NamedTuple):
    """Something that the provider really did, whatever became of its reply."""

    what: str
    key: str
    text: str


Report = Boundary | Request | Task | Snapshot | Fired | Applied


class Line:
    """Also sends the process's output to its log, and ends the process if the run dies."""

    def __init__(self, connection: Connection, log: Path) -> None:
        self._connection, self._lock = connection, threading.Lock()
        with log.open("ab") as file:
            for stream in (1, 2):
                os.dup2(file.fileno(), stream)
        faulthandler.enable(2)
        threading.Thread(target=_end_with_the_run, daemon=True).start()

    def tell(self, report: Report) -> Fault | None:
        with self._lock:
            self._connection.send(report)
            fault: Fault | None = self._connection.recv()
        return fault


def _end_with_the_run() -> None:
    if run := parent_process():
        run.join()
        os._exit(1)
