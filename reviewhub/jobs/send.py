"""Takes one message to one fresh session: create, inspect, mark, send, and follow the turn."""

from datetime import timedelta
from typing import TYPE_CHECKING

from django.conf import settings
from django.utils import timezone

from reviewhub.actions import sends
from reviewhub.actions.operations import Later, Stop
from reviewhub.formats.message import MessageTooLarge, Supplied, build_message
from reviewhub.jobs.outcomes import after_error, before_repeating
from reviewhub.jobs.retrieve import RETRIEVAL_LIFETIME, retrieve
from reviewhub.models import Hold, Operation, Receipt, Send
from reviewhub.provider.errors import NotFound, ProviderError, Unknown
from reviewhub.provider.findings import without_secrets
from reviewhub.provider.isolation import inspect_session
from reviewhub.provider.turns import Turn, find_message, read_turn
from reviewhub.queries.deliveries import revisions_in
from reviewhub.queries.installation import files, snapshot_folder
from reviewhub.storage.files import StorageError

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider

POLL_SHORTEST, POLL_LONGEST = timedelta(seconds=0.3), timedelta(seconds=5)


def send_message(provider: "Provider", operation: Operation) -> Later | Stop | None:
    send = sends.send_of(operation)
    if send.marked_at is None:
        if not send.session_id and (outcome := _open_session(provider, operation, send)):
            return outcome
        if outcome := _mark(provider, operation, send):
            return outcome
        try:
            sends.record_sent(operation, provider.sessions.send(send.session_id, send.message))
        except Unknown:
            pass  # the session's events decide, below
        except ProviderError as error:
            sends.settle_delivery(operation, after_error(error, of_write=True), start_over=True)
            return None
    return _follow(provider, operation, send)


def _open_session(provider: "Provider", operation: Operation, send: Send) -> Later | Stop | None:
    consumer = send.consumer
    if operation.unsure_since:
        found = provider.sessions.find(
            agent_id=consumer.agent_id, since=send.created_at, token=send.id
        )
        if len(found) > 1:
            ids = ", ".join(each["id"] for each in found)
            sentence = f"Several empty sessions carry this send's token. Delete all but one: {ids}."
            return Stop(Hold.Reason.OUTCOME_UNKNOWN, sentence)
        if found:
            sends.record_session(operation, found[0]["id"])
            return None
        if wait := before_repeating(operation):
            return wait
    sends.begin_session(operation)
    try:
        session = provider.sessions.create(
            agent_id=consumer.agent_id,
            agent_version=consumer.pinned["version"],
            environment_id=operation.scope.environment_id,
            cap_cents=send.cap_cents,
            token=send.id,
            title=f"ReviewHub {send.delivery_id}",
        )
    except ProviderError as error:
        return after_error(error, of_write=True)
    sends.record_session(operation, session["id"])
    return None


def _from_snapshots(send: Send) -> list[Supplied] | None:
    """The run's records, read and hashed again. None if any lacks a fresh, intact snapshot."""
    fresh = Receipt.objects.filter(
        delivery_id=send.delivery_id, retrieved_at__gt=timezone.now() - RETRIEVAL_LIFETIME
    )
    receipts = {receipt.revision_id: receipt for receipt in fresh.order_by("id")}
    members = revisions_in(send.delivery_id).order_by("id")
    supplied = []
    for revision_id, record_id, source_id in members.values_list(
        "id", "record", "source_revision__source"
    ):
        receipt = receipts.get(revision_id)
        if receipt is None:
            return None
        try:
            content = files().read(snapshot_folder(send.scope_id), receipt.snapshot_sha256)
        except StorageError:
            return None
        supplied.append(Supplied(record_id, source_id, receipt.approval_id, content))
    return supplied


def _mark(provider: "Provider", operation: Operation, send: Send) -> Later | Stop | None:
    supplied = _from_snapshots(send)
    if supplied is None:
        # Retrieving again also freezes again, which holds the record if its snapshot is damaged.
        if outcome := retrieve(provider, operation):
            return outcome
        supplied = _from_snapshots(send)
        if supplied is None:
            return Later("A snapshot could not be read.")
    try:
        message = build_message(supplied, send.prompt)
    except MessageTooLarge:
        return Stop(Hold.Reason.LIMIT_REACHED, "The records do not fit one message. Send fewer.")
    environment_id = operation.scope.environment_id
    environment = provider.environments.retrieve(environment_id)
    session = provider.sessions.retrieve(send.session_id)
    findings = inspect_session(
        session,
        environment,
        pinned=send.consumer.pinned,
        environment_id=environment_id,
        cap_cents=send.cap_cents,
    )
    inspected = without_secrets({"session": session, "environment": environment})
    return sends.mark_send(
        operation, message=message, supplied=supplied, findings=findings, inspected=inspected
    )


def _follow(provider: "Provider", operation: Operation, send: Send) -> Later | Stop | None:
    try:
        events = provider.sessions.events(send.session_id)
    except NotFound:
        sends.record_turn(
            operation, _failure("The session was deleted before its answer was read.")
        )
        return None
    if send.sent_at is None:
        sent = find_message(events, send.message_sha256)
        if sent.state == "absent":
            wait = before_repeating(operation)
            if isinstance(wait, Later):
                return wait
            again = Later(
                "The message never arrived. Starting over in a fresh session.", timedelta(0)
            )
            sends.settle_delivery(operation, wait or again, start_over=True)
            return None
        if sent.state == "sent":
            sends.record_sent(operation, sent.event_id)
    turn = read_turn(
        events,
        event_id=send.event_id,
        sha256=send.message_sha256,
        tools_attested=any(
            key.startswith("agent.") for key in send.isolation["attestations"].values()
        ),
    )
    waited = timezone.now() - (send.marked_at or send.created_at)
    if turn.state == "running":
        if waited < settings.TURN_DEADLINE:
            return Later(
                "Waiting for the answer.", min(max(waited / 4, POLL_SHORTEST), POLL_LONGEST)
            )
        provider.sessions.interrupt(send.session_id)
        turn = _failure("The agent did not finish in time, and was interrupted.")
    sends.record_turn(operation, turn)
    return None


def _failure(problem: str) -> Turn:
    return Turn(
        state="failed",
        answer="",
        stop_reason="",
        problem=problem,
        tool_events=[],
        usage={},
        cost_cents=None,
    )
