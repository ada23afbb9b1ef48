"""The Celery application. Tasks are defined in `tasks`; lower layers enqueue them by name."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reviewhub.settings")

RUN_OPERATION = "reviewhub.run_operation"

app = Celery("reviewhub")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
