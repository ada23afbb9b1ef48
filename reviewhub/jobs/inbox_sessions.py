"""Starts a session with inbox stores attached, gives it its task, and follows that turn."""

from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING

from django.utils import timezone

from reviewhub.actions.inbox_sessions import (
    NOTE_TAKER,
    begin_inbox_request,
    end_inbox_session,
    note_agent,
    note_session,
    note_task_sent,
)
from reviewhub.actions.operations import Later, Stop
from reviewhub.jobs.catalog import refusing
from reviewhub.jobs.connections import provider_for
from reviewhub.jobs.outcomes import after_error, before_repeating
from reviewhub.models import Operation, Scope
from reviewhub.models.inbox import InboxSession
from reviewhub.provider.errors import NotFound, ProviderError, Refused
from reviewhub.provider.shapes import TOKEN_KEY, Json
from reviewhub.provider.turns import Turn, read_turn
from reviewhub.queries.access import is_admin
from reviewhub.queries.actors import User
from reviewhub.queries.inbox import agents_used, consumer_agents, usable_inboxes

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider

SYSTEM_PROMPT = (
    "Help with the task. Keep what is worth remembering in the memory store that you can write, "
    "as Markdown bullets that each make one claim and stand alone."
)
FOLLOWED_FOR = timedelta(hours=1)


class _Ended(Exception):
    """Its text says why the session cannot go on."""


def agents_for(user: User, scope: Scope) -> list[Json]:
    """A site admin sees the workspace's agents; anyone else, those that the scope has used."""
    with refusing():
        provider, agents = provider_for(scope.workspace), []
        if is_admin(user):
            agents = list(provider.agents.list())
        else:
            for agent_id in sorted(agents_used(scope)):
                with suppress(NotFound):
                    agents.append(provider.agents.retrieve(agent_id))
    barred = consumer_agents([agent["id"] for agent in agents])
    return [each for each in agents if each["id"] not in barred and not each.get("archived_at")]


def first_turn(provider: "Provider", session_id: str) -> Turn | None:
    events = provider.sessions.events(session_id)
    ours = next((event for event in events if event["type"] == "user.message"), None)
    if ours is None:
        return None
    agent = provider.sessions.retrieve(session_id).get("agent")
    return read_turn(events, event_id=ours["id"], sha256="", attested=agent, handed_over=True)


def run_inbox_session(operation: Operation) -> Later | Stop | None:
    session = InboxSession.objects.select_related("workspace").get(id=operation.plan["session"])
    provider = provider_for(session.workspace)
    try:
        if session.erased_at:
            raise _Ended("An erasure removed this session.")
        if not session.agent_id and (wait := _make_agent(provider, operation, session)):
            return wait
        if not session.session_id and (wait := _make_session(provider, operation, session)):
            return wait
        if session.task and (wait := _send_task(provider, operation, session)):
            return wait
        return _follow(provider, operation, session)
    except _Ended as ended:
        problem = str(ended)
    except Refused as error:
        # Unless an earlier try may have made a session, which must not be forgotten.
        if operation.tries > 1 and not session.session_id:
            raise
        problem = f"{error} {error.explanation}".strip()
    cost_cents = None if session.session_id else 0
    end_inbox_session(operation, session, cost_cents=cost_cents, problem=problem)
    return None


def _begin(operation: Operation) -> None:
    if not begin_inbox_request(operation):
        raise _Ended("The scope was withdrawn, or this session was erased.")


def _after_write(error: ProviderError) -> Later | Stop:
    if isinstance(error, Refused):
        raise error
    return after_error(error, of_write=True)


def _make_agent(
    provider: "Provider", operation: Operation, session: InboxSession
) -> Later | Stop | None:
    listed = provider.agents.list() if operation.unsure_since else ()
    made = next((each for each in listed if each["metadata"].get(TOKEN_KEY) == session.id), None)
    if made is None:
        if wait := before_repeating(operation):
            return wait
        _begin(operation)
        name = f"{NOTE_TAKER} of ReviewHub {session.scope_id}"
        try:
            made = provider.agents.create_with_file_tools(
                name, session.model, SYSTEM_PROMPT, {TOKEN_KEY: session.id}
            )
        except ProviderError as error:
            return _after_write(error)
    note_agent(operation, session, made)
    return None


def _resources(operation: Operation, session: InboxSession) -> list[Json]:
    stores = dict(usable_inboxes(operation.scope).values_list("id", "provider_id"))
    if any(mount["store"] not in stores for mount in session.mounts):
        raise _Ended("One of the stores is no longer an open inbox of this scope.")
    if consumer_agents([session.agent_id]):
        raise _Ended("The agent now receives reviewed records, so it gets no memory store.")
    return [
        {
            "type": "memory_store",
            "memory_store_id": stores[mount["store"]],
            "access": mount["access"],
            "instructions": session.instructions.get(mount["store"]) or None,
        }
        for mount in session.mounts
    ]


def sessions_made_for(provider: "Provider", session: InboxSession) -> list[Json]:
    return provider.sessions.find(
        agent_id=session.agent_id, since=session.started_at, token=session.id
    )


def _make_session(
    provider: "Provider", operation: Operation, session: InboxSession
) -> Later | Stop | None:
    found = sessions_made_for(provider, session) if operation.unsure_since else []
    if not found:
        if wait := before_repeating(operation):
            return wait
        resources = _resources(operation, session)
        _begin(operation)
        try:
            made = provider.sessions.create(
                agent_id=session.agent_id,
                agent_version=session.agent_version,
                environment_id=operation.scope.environment_id,
                cap_cents=session.cap_cents,
                token=session.id,
                title=f"ReviewHub {session.id}",
                resources=resources,
            )
        except ProviderError as error:
            return _after_write(error)
        found = [made]
    # A twin from a try that landed late is empty and idle, so it costs nothing.
    note_session(operation, session, found[0])
    return None


def _send_task(
    provider: "Provider", operation: Operation, session: InboxSession
) -> Later | Stop | None:
    if operation.unsure_since is None:
        if provider.sessions.retrieve(session.session_id).get("budget") is None:
            raise _Ended("The provider shows no spending cap on the session, so it got no task.")
        _begin(operation)
        try:
            provider.sessions.send(session.session_id, session.task.encode())
        except ProviderError as error:
            return _after_write(error)
    elif first_turn(provider, session.session_id) is None:
        if isinstance(wait := before_repeating(operation), Later):
            return wait
        raise _Ended("The task may not have arrived. It is never sent twice: start a new session.")
    note_task_sent(operation, session)
    return None


def _follow(provider: "Provider", operation: Operation, session: InboxSession) -> Later | None:
    turn = first_turn(provider, session.session_id) if session.sent_at else None
    if session.sent_at and (turn is None or turn.state == "running"):
        waited = timezone.now() - session.sent_at
        if waited < FOLLOWED_FOR:
            return Later("The agent is working.", max(waited / 10, timedelta(seconds=1)))
        raise _Ended("The turn had not ended after an hour. The inboxes are still read.")
    cost_cents = turn.cost_cents if turn and turn.state != "alarm" else None
    problem = turn.problem if turn else ""
    end_inbox_session(operation, session, cost_cents=cost_cents, problem=problem)
    return None
