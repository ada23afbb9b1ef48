"""Every table as JSON lines that either kind of database can load."""

import json
from base64 import b64encode
from collections.abc import Iterator
from datetime import timedelta

from django.apps import apps
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from reviewhub.queries.batches import batched

# A row can hold a whole message.
_ROWS_AT_ONCE = 100
# Installed only with single sign-on, and always empty.
_OPTIONAL_APP = "socialaccount"
TRANSIENT = {
    "sessions.Session",
    "reviewhub.WorkerHeartbeat",
    "reviewhub.Allowance",
    "reviewhub.ImportProblem",
}


def saved_models() -> list[type[Model]]:
    return [
        model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.can_migrate(connection)
        and model._meta.app_label != _OPTIONAL_APP
        and model._meta.label not in TRANSIENT
    ]


def applied_migrations() -> tuple[str, ...]:
    applied = MigrationRecorder(connection).applied_migrations()
    return tuple(sorted(f"{app}.{name}" for app, name in applied if app != _OPTIONAL_APP))


def _text(value: object) -> str:
    """As the field's `to_python` reads it."""
    if isinstance(value, bytes | memoryview):
        return b64encode(value).decode()
    if isinstance(value, timedelta):
        return f"{value.days} {value.seconds}.{value.microseconds:06}"
    return str(value)


def dump_table(model: type[Model]) -> Iterator[bytes]:
    """A line of field names, then a line for each row."""
    encode = json.JSONEncoder(default=_text, separators=(",", ":")).encode
    names = [field.attname for field in model._meta.local_concrete_fields]
    yield f"{encode(names)}\n".encode()
    rows = model._base_manager.order_by().values_list(*names).iterator(_ROWS_AT_ONCE)
    for some in batched(rows, _ROWS_AT_ONCE):
        yield "".join(f"{encode(row)}\n" for row in some).encode()
