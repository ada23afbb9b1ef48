"""Celery's entry point: `celery -A reviewhub.tasks worker` and `... beat`."""

import django
from django.apps import apps

from reviewhub.broker import RUN_OPERATION, app

if not apps.ready:
    django.setup()

from reviewhub.actions.checkpoints import sign_checkpoint_if_due
from reviewhub.actions.drift import schedule_drift_checks
from reviewhub.actions.heartbeats import note_missed_heartbeats
from reviewhub.actions.imports import discard_old_imports
from reviewhub.actions.inbox import schedule_inbox_reads
from reviewhub.actions.operations import sweep
from reviewhub.actions.renewals import queue_renewals
from reviewhub.actions.retention import erase_overdue
from reviewhub.jobs.audit import audit_if_due
from reviewhub.jobs.notices import send_notices
from reviewhub.jobs.runner import run_operation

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
    send_notices: 15,
    schedule_inbox_reads: 15,
}

app.task(name=RUN_OPERATION)(run_operation)
for function, seconds in PERIODIC.items():
    name = f"reviewhub.{function.__name__}"
    app.task(name=name)(function)
    app.conf.beat_schedule[name] = {
        "task": name,
        "schedule": seconds,
        "options": {"expires": 5 * seconds},
    }
