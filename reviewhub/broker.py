"""The Celery application. Tasks are defined in `tasks`; lower layers enqueue them by name."""

import os

import kombu
from celery import Celery

from reviewhub.queues import Queue

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reviewhub.settings")

RUN_OPERATION = "reviewhub.run_operation"

# Celery's Django fix-up would reconnect to the database for every task; see `tasks`.
app = Celery(
    "reviewhub",
    fixups=[],
    task_queues=[kombu.Queue(queue.value, routing_key=queue.value) for queue in Queue],
    task_default_queue=Queue.BULK.value,
    broker_connection_max_retries=None,  # type: ignore[arg-type]  # for ever
)
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
