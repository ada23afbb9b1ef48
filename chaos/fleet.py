"""The run's processes. Each is forked from a preloaded server, and replaced when it dies."""

import multiprocessing
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import psutil

from benchmarks.server import wait_for
from chaos.line import Line, Report
from chaos.plan import Fault

STOP_SECONDS = 60
_forking = multiprocessing.get_context("forkserver")
_forking.set_forkserver_preload(["chaos.preload"])
# `multiprocessing` polls every child whenever one starts, and cannot do so from two threads.
_polling = threading.Lock()

Listener = Callable[["Member", Report], Fault | None]


def _enter(function: str, connection: Connection, log: Path, *arguments: Any) -> None:
    # By name, so that the run itself never loads Django.
    module, _, name = function.rpartition(".")
    getattr(import_module(module), name)(Line(connection, log), *arguments)


class Member:
    """One place in the fleet, which a new process takes when the last has died."""

    def __init__(self, role: str, log: Path, listener: Listener, *call: Any) -> None:
        self.role, self.log = role, log
        log.touch()
        self._listener, self._call = listener, call
        self._lock = threading.Lock()
        self._killed = self._stopping = self.frozen = False
        self.unprompted_exits: list[int | None] = []

    def run_once(self) -> int | None:
        """Returns the exit code."""
        return self._follow(self._fork())

    def start(self) -> None:
        self._stopping = False
        self._supervisor = threading.Thread(target=self._supervise, args=[self._fork()])
        self._supervisor.start()

    def stop(self) -> None:
        with self._lock:
            self._stopping = True
            self._signal(signal.SIGCONT)
            self._signal(signal.SIGTERM)
        self._supervisor.join(STOP_SECONDS)
        self.kill()
        self._supervisor.join()

    def kill(self) -> bool:
        """Whether a process was there to die of it."""
        with self._lock:
            if self._killed or not self._signal(signal.SIGKILL):
                return False
            self._killed, self.frozen = True, False
            return True

    def freeze(self) -> bool:
        with self._lock:
            if self._killed or self.frozen or not self._signal(signal.SIGSTOP):
                return False
            with suppress(psutil.NoSuchProcess):
                still = (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)
                wait_for(lambda: self._handle.status() in still, pause=0.001)
                self.frozen = self._handle.status() == psutil.STATUS_STOPPED
            return self.frozen

    def wake(self) -> None:
        with self._lock:
            self.frozen = False
            self._signal(signal.SIGCONT)

    def _signal(self, number: signal.Signals) -> bool:
        # psutil makes sure that the ID has not passed to another process.
        with suppress(psutil.NoSuchProcess):
            alive = self._handle.status() != psutil.STATUS_ZOMBIE
            self._handle.send_signal(number)
            return alive
        return False

    def _fork(self) -> tuple[BaseProcess, Connection]:
        ours, theirs = _forking.Pipe()
        function, *arguments = self._call
        process = _forking.Process(target=_enter, args=(function, theirs, self.log, *arguments))
        with theirs, _polling:
            process.start()
        self._handle, self._killed = psutil.Process(process.pid), False
        return process, ours

    def _follow(self, forked: tuple[BaseProcess, Connection]) -> int | None:
        process, connection = forked
        with connection, suppress(EOFError, OSError):
            while True:
                connection.send(self._listener(self, connection.recv()))

        def ended() -> bool:
            with _polling:
                return process.exitcode is not None

        wait_for(ended, STOP_SECONDS, pause=0.005)
        return process.exitcode

    def _supervise(self, forked: tuple[BaseProcess, Connection]) -> None:
        while True:
            exit_code = self._follow(forked)
            with self._lock:
                if self._stopping:
                    return
                if not self._killed:
                    self.unprompted_exits.append(exit_code)
                    threading.Event().wait(0.5)
                forked = self._fork()
