"""Interrupting and deleting a send's session, in the workspace where it was made."""

from typing import TYPE_CHECKING

from reviewhub.actions.operations import Later
from reviewhub.actions.sends import confirm_discarded, confirm_interrupted, send_of
from reviewhub.jobs.connections import provider_for
from reviewhub.jobs.deletion import UNDER_WAY
from reviewhub.jobs.reach import require_workspace
from reviewhub.models import Operation, Send, Workspace
from reviewhub.provider.errors import NotFound
from reviewhub.queries.attempts import may_still_land
from reviewhub.queries.joints import parts_of

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider


def workspace_of(send: Send) -> Workspace:
    return send.consumer.workspace or send.scope.workspace


def _interrupted(provider: "Provider", session_id: str) -> bool:
    running = provider.sessions.retrieve(session_id)["status"] in ("running", "rescheduling")
    if running:
        provider.sessions.interrupt(session_id)
    return running


def delete_session(provider: "Provider", session_id: str) -> Later | None:
    try:
        if _interrupted(provider, session_id):
            return Later("Waiting for the session to stop.")
        provider.sessions.delete(session_id)
        provider.sessions.retrieve(session_id)
    except NotFound:
        return None
    return Later("Waiting for the session to disappear.")


def delete_sessions_of(provider: "Provider", send: Send) -> Later | None:
    """None once a read answers 404, which counts after `require_workspace`. Safe to repeat."""
    ids = [send.session_id]
    if not send.session_id:
        # The reply to the create was never kept.
        found = provider.sessions.find(
            agent_id=send.consumer.agent_id, since=send.created_at, token=send.id
        )
        ids = [session["id"] for session in found]
    return next(filter(None, [delete_session(provider, each) for each in ids]), None)


def discard(operation: Operation) -> Later | None:
    send = send_of(operation)
    if may_still_land().filter(send=send).exists():
        return UNDER_WAY
    workspace = workspace_of(send)
    provider = provider_for(workspace)
    if wait := delete_sessions_of(provider, send):
        return wait
    require_workspace(provider, operation.scope, workspace.id)
    confirm_discarded(operation)
    return None


def interrupt(operation: Operation) -> Later | None:
    send = Send.objects.get(id=send_of(operation).id)
    if not (send.sent_at or send.ended_at or send.abandoned_at or send.erased_at):
        # An interrupt that overtook the message would stop nothing.
        following = Operation.objects.filter(
            delivery__in=parts_of(send.delivery),
            kind=Operation.Kind.SEND,
            state=Operation.State.PENDING,
        )
        if following.exists():
            return UNDER_WAY
    workspace = workspace_of(send)
    provider = provider_for(workspace)
    try:
        if _interrupted(provider, send.session_id):
            return Later("Waiting for the session to stop.")
    except NotFound:
        require_workspace(provider, operation.scope, workspace.id)
    confirm_interrupted(operation)
    return None
