"""A workspace's provider client, and making many calls on it at once."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connections

from reviewhub.environment import is_home
from reviewhub.jobs.metering import CALLS_AT_ONCE, AccountMeter
from reviewhub.models import Workspace
from reviewhub.provider.errors import ProviderError, Refused
from reviewhub.queries.allowance import account_of
from reviewhub.queries.installation import keys

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider

Item = TypeVar("Item")
Result = TypeVar("Result")
_connecting = threading.Lock()


def local_api_key() -> str:
    return keys().secret("local provider").hex()


def provider_for(workspace: Workspace) -> "Provider":
    with _connecting:
        if not workspace.is_local:
            key = os.environ.get(workspace.key_variable, "")
            if not key:
                raise Refused(f"{workspace.key_variable} is not set in the server's environment")
            return _connect(
                key,
                settings.ANTHROPIC_URL,
                workspace.provider_id,
                settings.ANTHROPIC_PROXY,
                account_of(workspace),
            )
        if settings.LOCAL_PROVIDER_URL:
            return _connect(local_api_key(), settings.LOCAL_PROVIDER_URL, "", "", "")
        if settings.REDIS_URL and not is_home(settings.DATA_DIR):
            raise Refused(
                "The Local workspace is in a data folder that this machine does not share"
            )
        return _connect_in_process(settings.DATA_DIR / "local-provider.sqlite3")


# The SDK takes seconds to import, so these two load it on first use instead of at start-up.
@cache
def _connect(api_key: str, url: str, workspace_id: str, proxy: str, account: str) -> "Provider":
    from reviewhub.provider.client import connect

    return connect(
        api_key=api_key,
        base_url=url,
        workspace_id=workspace_id,
        proxy=proxy,
        meter=AccountMeter(account),
    )


@cache
def _connect_in_process(database: Path) -> "Provider":
    from reviewhub.local_provider.app import create_app
    from reviewhub.provider.client import connect

    app = create_app(database, local_api_key(), memories_per_store=settings.STORE_CAPACITY)
    return connect(
        api_key=local_api_key(), base_url="http://localhost", wsgi_app=app, meter=AccountMeter()
    )


def each(
    call: Callable[[Item], Result], items: Sequence[Item], threads: int = CALLS_AT_ONCE
) -> list[Result | ProviderError]:
    """Results in order, a provider's error in place of its result. `call` must not query."""

    def attempt(item: Item) -> Result | ProviderError:
        try:
            return call(item)
        except ProviderError as error:
            return error

    if len(items) < 2:
        return [attempt(item) for item in items]
    # The rate limit is in the database, and a connection for each thread would be too many.
    database = connections[DEFAULT_DB_ALIAS]
    database.inc_thread_sharing()
    try:
        share = partial(connections.__setitem__, DEFAULT_DB_ALIAS, database)
        with ThreadPoolExecutor(threads, initializer=share) as pool:
            futures = [pool.submit(copy_context().run, attempt, item) for item in items]
        return [future.result() for future in futures]
    finally:
        database.dec_thread_sharing()
