"""Deleting a session, and making sure that it is gone."""

from typing import TYPE_CHECKING

from reviewhub.actions.operations import Later
from reviewhub.provider.errors import NotFound

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider


def delete_session(provider: "Provider", session_id: str) -> Later | None:
    """None once a read shows that it is gone. Safe to repeat."""
    try:
        if provider.sessions.retrieve(session_id)["status"] in ("running", "rescheduling"):
            provider.sessions.interrupt(session_id)
            return Later("Waiting for the session to stop.")
        provider.sessions.delete(session_id)
        provider.sessions.retrieve(session_id)
    except NotFound:
        return None
    return Later("Waiting for the session to disappear.")
