"""Imported once, by the server from which every process is forked. A restart is then cheap."""

import gc
import os
import pkgutil
from importlib import import_module
from pathlib import Path

import django
from django.conf import settings
from django.db.migrations.loader import MigrationLoader
from django.template.loader import get_template
from django.urls import get_resolver

import reviewhub

# What the libraries would import on first use, in each new process.
_LIBRARIES = (
    *("celery.apps.worker", "celery.worker.autoscale", "celery.worker.components"),
    *("celery.worker.consumer", "celery.worker.strategy", "celery.app.amqp", "celery.app.log"),
    *("kombu.transport.memory", "kombu.transport.redis", "waitress.server", "structlog"),
)


def _load() -> None:
    django.setup()
    for layer in ("cli", "jobs", "provider"):
        for module in pkgutil.iter_modules([str(Path(reviewhub.__path__[0], layer))]):
            if module.name != "mcp_server":
                import_module(f"reviewhub.{layer}.{module.name}")
    for name in (*_LIBRARIES, *(each.rpartition(".")[0] for each in settings.MIDDLEWARE)):
        import_module(name)
    import_module("chaos.launcher")
    import_module("chaos.proxy")
    get_resolver().reverse_dict  # noqa: B018 - compiles every route
    MigrationLoader(None)
    templates = Path(settings.TEMPLATES[0]["DIRS"][0])  # type: ignore[index]
    for template in templates.rglob("*.html"):
        get_template(str(template.relative_to(templates)))

    # Both kinds of workspace reach the one Local provider.
    key = import_module("reviewhub.jobs.connections").local_api_key()
    os.environ["ANTHROPIC_API_KEY"] = key
    import_module("reviewhub.provider.client").connect(api_key=key, base_url="http://127.0.0.1")
    gc.freeze()


_load()
