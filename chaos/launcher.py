"""Runs a real `reviewhub` command, with hooks in the libraries beneath it and none in it."""

import errno
import inspect
import os
import random
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from pathlib import Path
from types import FrameType
from typing import Any

import httpx2
from celery import Celery
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper

from chaos.line import Boundary, Fired, Line, Snapshot, Task
from chaos.plan import Fault, Sabotage
from chaos.sabotage import commit_sabotage
from reviewhub.broker import RUN_OPERATION
from reviewhub.cli.main import main

CALLERS_NAMED = 2
# A process reports each boundary when it first meets it, and after that only this share of its
# crossings: waiting for the run's answer inside every transaction would slow the whole site.
SHARE_REPORTED = 0.1
_met: set[str] = set()
_PLUMBING = (
    "reviewhub.provider",
    "reviewhub.storage",
    "reviewhub.jobs.connections",
    "reviewhub.jobs.metering",
)
_RECORD = re.compile(rb"rec_[0-9a-f]{24}")


def launch(line: Line, arguments: list[str], sabotage: Sabotage | None) -> None:
    _hook_commits(line)
    _hook_requests(line)
    _hook_snapshots(line)
    _hook_tasks(line)
    if sabotage:
        commit_sabotage(sabotage)
    main(arguments, prog_name="reviewhub")


def _around(owner: object, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replaces a library's function with the hook, which gets the original first."""
    real = getattr(owner, name)

    def install(hook: Callable[..., Any]) -> None:
        setattr(owner, name, wraps(real)(lambda *args, **options: hook(real, *args, **options)))

    return install


def _callers() -> str:
    """The innermost functions of the product, other than context managers and plumbing."""
    names: list[str] = []
    frame: FrameType | None = sys._getframe()
    while frame and len(names) < CALLERS_NAMED:
        module, code = frame.f_globals.get("__name__", ""), frame.f_code
        ours = module.startswith("reviewhub.") and not module.startswith(_PLUMBING)
        if ours and not code.co_flags & inspect.CO_GENERATOR and not code.co_name.startswith("<"):
            names.append(f"{module.removeprefix('reviewhub.')}.{code.co_name}")
        frame = frame.f_back
    return " from ".join(names)


def _report(line: Line, name: str, copying: str = "") -> None:
    if name not in _met or random.random() < SHARE_REPORTED:
        _met.add(name)
        line.tell(Boundary(name, copying))


@contextmanager
def _crossing(line: Line, what: str, copying: bytes = b"") -> Iterator[None]:
    name = f"{what} in {_callers()}"
    record = _RECORD.search(copying)
    _report(line, f"before {name}", record[0].decode() if record else "")
    yield
    _report(line, f"after {name}")


def _hook_commits(line: Line) -> None:
    @_around(BaseDatabaseWrapper, "commit")
    def commit(real: Any, connection: BaseDatabaseWrapper) -> None:
        with _crossing(line, "commit"):
            real(connection)

    @_around(CursorWrapper, "execute")
    def execute(real: Any, cursor: CursorWrapper, sql: str, *args: Any, **options: Any) -> Any:
        if cursor.db.in_atomic_block or not sql.startswith(("INSERT", "UPDATE", "DELETE", "VAC")):
            return real(cursor, sql, *args, **options)
        with _crossing(line, "autocommit"):
            return real(cursor, sql, *args, **options)


def _hook_requests(line: Line) -> None:
    @_around(httpx2.Client, "send")
    def send(real: Any, client: httpx2.Client, request: httpx2.Request, **options: Any) -> Any:
        route = re.sub(r"/[a-z]+_\w*\d\w*", "/ID", request.url.path)
        with _crossing(line, f"{request.method} {route}", request.content):
            return real(client, request, **options)


def _hook_snapshots(line: Line) -> None:
    @_around(os, "link")
    def link(real: Any, source: str, target: Path) -> None:
        if "snapshots" not in Path(target).parts:
            real(source, target)
            return
        with _crossing(line, "snapshot link"):
            real(source, target)

    @_around(os, "open")
    def create(real: Any, path: str, flags: int, *args: Any, **options: Any) -> Any:
        if flags & os.O_CREAT and "snapshots" in Path(path).parts:
            sha256 = Path(path).name.partition(".")[0]
            _report(line, f"before snapshot in {_callers()}", sha256)
            if line.tell(Snapshot()):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real(path, flags, *args, **options)


def _hook_tasks(line: Line) -> None:
    overtaken: list[Callable[[], object]] = []
    lock = threading.Lock()

    @_around(Celery, "send_task")
    def send_task(real: Any, app: Celery, name: str, *args: Any, **options: Any) -> Any:
        publish = partial(real, app, name, *args, **options)
        if name != RUN_OPERATION:
            return publish()
        fault = line.tell(Task())
        if fault == Fault.REORDER_MESSAGES:
            with lock:
                overtaken.append(publish)
            return None
        result = publish()
        if fault == Fault.REPEAT_MESSAGE:
            publish()
            line.tell(Fired(fault))
        with lock:
            late, overtaken[:] = overtaken[::-1], []
        for publish_late in late:
            publish_late()
            line.tell(Fired(Fault.REORDER_MESSAGES))
        return result
