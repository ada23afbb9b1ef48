"""Imported once, by the server from which every process is forked. A restart is then cheap."""

import gc
import os
from importlib import import_module

import django
from django.urls import get_resolver

django.setup()
for _module in ("cli.main", "cli.threads", "provider.client"):
    import_module(f"reviewhub.{_module}")
for _module in ("chaos.launcher", "chaos.proxy", "waitress.server", "kombu.transport.redis"):
    import_module(_module)
get_resolver().reverse_dict  # noqa: B018 - imports every view

_connections = import_module("reviewhub.jobs.connections")
# Both kinds of workspace reach the one Local provider.
os.environ["ANTHROPIC_API_KEY"] = _connections.local_api_key()
import_module("reviewhub.provider.client").connect(api_key="unused", base_url="http://127.0.0.1")
gc.freeze()
