"""Sessions and their events, as raw JSON."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any, cast

from anthropic import Anthropic
from anthropic.resources import beta
from anthropic.types.beta import BetaManagedAgentsBudgetLimitParam

from reviewhub.provider.replies import BrokenReply, identified, optional, required
from reviewhub.provider.shapes import TOKEN_KEY, Json, budget
from reviewhub.provider.wire import PAGE_SIZE, given, pages, read, write

CLOCK_SKEW = timedelta(minutes=15)


class Sessions:
    def __init__(self, sdk: Anthropic) -> None:
        self._api = beta.Sessions(sdk).with_raw_response
        self._events = beta.Sessions(sdk).events.with_raw_response

    def create(
        self,
        *,
        agent_id: str,
        agent_version: int,
        environment_id: str,
        cap_cents: int,
        token: str,
        title: str,
        resources: Sequence[Json] = (),
        vault_ids: Sequence[str] = (),
    ) -> Json:
        """An empty session. If the reply is lost, `find` recovers it by `token`."""
        return write(
            lambda: self._api.create(
                agent={"type": "agent", "id": agent_id, "version": agent_version},
                environment_id=environment_id,
                budget=cast(BetaManagedAgentsBudgetLimitParam, budget(cap_cents)),
                metadata={TOKEN_KEY: token},
                title=title,
                resources=given(cast(Any, resources) or None),
                vault_ids=given([*vault_ids] or None),
            ),
            _session,
        )

    def find(self, *, agent_id: str, since: datetime, token: str) -> list[Json]:
        """Sessions created with `token`, archived ones included. `since` is by our clock."""
        sessions = self.made_since(since, agent_id=agent_id)
        return [session for session in sessions if session["metadata"].get(TOKEN_KEY) == token]

    def made_since(self, since: datetime, *, agent_id: str | None = None) -> Iterator[Json]:
        """The workspace's sessions, with some older ones in case the clocks differ."""
        request = partial(
            self._api.list,
            agent_id=given(agent_id),
            created_at_gte=since - CLOCK_SKEW,
            include_archived=True,
            limit=PAGE_SIZE,
        )
        return pages(request, _session)

    def retrieve(self, session_id: str) -> Json:
        return read(lambda: self._api.retrieve(session_id), _session)

    def send(self, session_id: str, message: bytes) -> str:
        """Returns the event's ID, or "" when the provider accepts it without naming one."""
        return write(
            lambda: self._events.send(
                session_id,
                events=[
                    {
                        "type": "user.message",
                        "content": [{"type": "text", "text": message.decode()}],
                    }
                ],
            ),
            partial(_sent_id, kind="user.message"),
        )

    def events(self, session_id: str) -> list[Json]:
        request = partial(self._events.list, session_id, order="asc", limit=PAGE_SIZE)
        # An event that gets processed between two pages can be listed on both.
        return list({event["id"]: event for event in pages(request, identified)}.values())

    def interrupt(self, session_id: str) -> None:
        write(
            lambda: self._events.send(session_id, events=[{"type": "user.interrupt"}]),
            partial(_sent_id, kind="user.interrupt"),
        )

    def delete(self, session_id: str) -> None:
        write(lambda: self._api.delete(session_id), partial(identified, kind="session_deleted"))


def _session(reply: Any) -> Json:
    session = identified(reply, "session")
    required(session, "status", str)
    required(session, "metadata", dict)
    return session


def _sent_id(reply: Any, kind: str) -> str:
    if not isinstance(reply, dict) or "error" in reply:
        raise BrokenReply("is not a list of sent events")
    events = optional(reply, "data", list) or []
    if len(events) > 1:
        raise BrokenReply("lists more events than were sent")
    return str(identified(events[0], kind)["id"]) if events else ""
