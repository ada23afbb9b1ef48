"""The Celery tasks, and when the scheduler sends the periodic ones."""

import threading
from collections.abc import Callable

import django
from celery.signals import task_prerun
from django.apps import apps
from django.db import close_old_connections

from reviewhub.broker import RUN_OPERATION, app

if not apps.ready:
    django.setup()

from reviewhub.actions.browser_sessions import discard_expired_sessions
from reviewhub.actions.checkpoints import sign_checkpoint_if_due
from reviewhub.actions.drift import schedule_drift_checks
from reviewhub.actions.heartbeats import note_missed_heartbeats
from reviewhub.actions.imports import discard_old_imports
from reviewhub.actions.inbox import schedule_inbox_reads
from reviewhub.actions.queueing import sweep
from reviewhub.actions.removal_log import catch_up_removal_log
from reviewhub.actions.renewals import queue_renewals
from reviewhub.actions.retention import erase_overdue
from reviewhub.jobs.audit import audit_if_due
from reviewhub.jobs.gathering import run_or_gather
from reviewhub.jobs.notices import send_notices
from reviewhub.queries.keys import require_latest_keys
from reviewhub.queues import Queue

# Seconds between calls. Each decides from the database what is due, so neither a restart nor a
# second scheduler changes how often the work is done.
PERIODIC = {
    sweep: 1,
    queue_renewals: 60,
    note_missed_heartbeats: 60,
    erase_overdue: 60,
    schedule_drift_checks: 60,
    sign_checkpoint_if_due: 60,
    audit_if_due: 60,
    discard_old_imports: 60,
    discard_expired_sessions: 60,
    send_notices: 15,
    catch_up_removal_log: 5,
    schedule_inbox_reads: 15,
}
# These can take minutes, during which the others must go on.
SLOW = (audit_if_due,)


def _one_at_a_time(function: Callable[[], object]) -> Callable[[], None]:
    """However slow it is and however many schedulers ask, it takes one thread of a worker."""
    running = threading.Lock()

    def run() -> None:
        if running.acquire(blocking=False):
            try:
                function()
            finally:
                running.release()

    return run


def _with_latest_keys(function: Callable[..., object]) -> Callable[..., None]:
    """Without them, sound signatures would look forged. The work stays due for another worker."""

    def run(*ids: str) -> None:
        require_latest_keys()
        function(*ids)

    return run


# As before a web request: a thread keeps its connection, unless the database has dropped it.
task_prerun.connect(lambda **_: close_old_connections(), weak=False)

app.task(name=RUN_OPERATION)(_with_latest_keys(run_or_gather))
for function, seconds in PERIODIC.items():
    name = f"reviewhub.{function.__name__}"
    queue = Queue.BULK if function in SLOW else Queue.SCHEDULE
    app.task(name=name)(_with_latest_keys(_one_at_a_time(function)))
    app.conf.beat_schedule[name] = {
        "task": name,
        "schedule": seconds,
        "options": {"expires": 5 * seconds, "queue": queue.value},
    }
