"""Celery's entry point: `celery -A reviewhub.tasks worker` and `... beat`."""

import django
from django.apps import apps

from reviewhub.broker import RUN_OPERATION, app

if not apps.ready:
    django.setup()

from reviewhub.actions.operations import sweep
from reviewhub.jobs.runner import run_operation

SWEEP = "reviewhub.sweep"

app.task(name=RUN_OPERATION)(run_operation)
app.task(name=SWEEP)(sweep)
app.conf.beat_schedule = {SWEEP: {"task": SWEEP, "schedule": 1.0, "options": {"expires": 5}}}
