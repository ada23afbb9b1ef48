"""Finds the sessions that were sent records after a backup, by the token in their metadata."""

from collections import defaultdict
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from reviewhub.actions.change import CHUNK
from reviewhub.actions.found_sessions import FoundSession, adopt_session, end_search
from reviewhub.actions.operations import Later
from reviewhub.formats.message import Supplied, read_message
from reviewhub.formats.record import parse_record
from reviewhub.jobs.connections import each, provider_for
from reviewhub.models import Operation, Scope
from reviewhub.models.restores import SessionSearch
from reviewhub.provider.errors import NotFound, ProviderError
from reviewhub.provider.shapes import TOKEN_KEY, Json
from reviewhub.provider.turns import first_message
from reviewhub.queries.batches import batched
from reviewhub.queries.restores import WAIT_FOR_REOPENING, searches_for

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider

# Reopening wakes it sooner.
FROZEN = Later("Waiting for an owner to reopen the scope.", timedelta(minutes=2))
# These report on the scope's sessions, or delete them.
_AFTER_THE_SEARCH = (
    Operation.Kind.CHECK_DRIFT,
    Operation.Kind.ERASE,
    Operation.Kind.DISCARD_SESSION,
)


def after_restore(operation: Operation) -> Later | None:
    """Comes before every job. A search that fails is retried or held as part of that job."""
    # No dream starts while frozen, and one that runs has no spending cap, so it can be stopped.
    waits = operation.kind in WAIT_FOR_REOPENING and "dream" not in operation.plan
    if operation.scope.frozen_at and waits:
        return FROZEN
    if operation.kind in _AFTER_THE_SEARCH:
        for search in searches_for(operation.scope).select_related("workspace"):
            _search(search)
    return None


def _search(search: SessionSearch) -> None:
    """Once for all of a workspace's scopes, which may share agents and messages."""
    provider = provider_for(search.workspace)
    listed = provider.sessions.made_since(search.since)
    ours = (one for one in listed if str(one["metadata"].get(TOKEN_KEY)).startswith("snd_"))
    for sessions in batched(ours, CHUNK):
        messages = each(lambda session: _records_in(provider, session), sessions)
        for session, by_scope in zip(sessions, messages, strict=True):
            if isinstance(by_scope, ProviderError):
                raise by_scope
            # Another installation may use the same workspace.
            for scope_id in Scope.objects.filter(id__in=by_scope).values_list("id", flat=True):
                adopt_session(scope_id, _described(search, session), by_scope[scope_id])
    end_search(search)


def _records_in(provider: "Provider", session: Json) -> dict[str, list[Supplied]]:
    """By scope. Nothing if the session is gone, or was never sent a message of ours."""
    by_scope = defaultdict(list)
    with suppress(NotFound, ValueError):
        for record in read_message(first_message(provider.sessions.events(session["id"]))):
            by_scope[parse_record(record.content).owner_scope_id].append(record)
    return by_scope


def _described(search: SessionSearch, session: Json) -> FoundSession:
    agent = session["agent"]
    created_at = datetime.fromisoformat(session["created_at"])
    return FoundSession(session["id"], search.workspace_id, agent["id"], agent["name"], created_at)
