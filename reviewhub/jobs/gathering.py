"""Lets a busy scope's approvals gather into batches, because each batch lists the whole store.

What is noted here only saves work. Each process keeps its own notes, and loses nothing with them.
"""

import threading
from dataclasses import dataclass
from datetime import timedelta
from time import monotonic

from reviewhub.actions.change import CHUNK
from reviewhub.actions.queueing import enqueue
from reviewhub.jobs.runner import run_operation
from reviewhub.models import Operation
from reviewhub.queries.operations import named, ready_like

GATHER_SECONDS = 1.0
# The message that ends a pause must not come before its end.
_MARGIN_SECONDS = 0.02


@dataclass
class _Pause:
    until: float
    has_message: bool = False


# By scope.
pauses: dict[str, _Pause] = {}
_lock = threading.Lock()


def run_or_gather(operation_id: str) -> None:
    """A write that comes alone goes at once, and so does a full batch."""
    first = named(operation_id)
    if first is None or first.kind != Operation.Kind.WRITE:
        run_operation(operation_id)
        return
    waiting = len(ready_like(first, most=CHUNK))
    if not waiting or (waiting < CHUNK and _put_off(first)):
        return
    _pause(first.scope_id)
    run_operation(operation_id)
    if waiting == 1 and not ready_like(first, most=CHUNK):
        with _lock:
            pauses.pop(first.scope_id, None)


def _put_off(first: Operation) -> bool:
    """During a pause, one message for its end stands for all that come."""
    with _lock:
        pause = pauses.get(first.scope_id)
        if pause is None or (left := pause.until - monotonic()) <= 0:
            return False
        had_message, pause.has_message = pause.has_message, True
    if not had_message:
        enqueue([first], timedelta(seconds=left + _MARGIN_SECONDS))
    return True


def _pause(scope_id: str) -> None:
    with _lock:
        now = monotonic()
        for over in [each for each, pause in pauses.items() if pause.until <= now]:
            del pauses[over]
        pauses[scope_id] = _Pause(now + GATHER_SECONDS)
