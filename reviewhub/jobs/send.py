"""Takes one message to one fresh session: create, inspect, mark, send, and follow the turn."""

from datetime import timedelta
from typing import TYPE_CHECKING

from django.conf import settings
from django.utils import timezone

from reviewhub.actions import sends
from reviewhub.actions.marking import Share, mark_send
from reviewhub.actions.operations import Later, Stop
from reviewhub.actions.pulls import refuse_pull
from reviewhub.formats.digests import sha256_hex
from reviewhub.jobs.outcomes import after_error, before_repeating
from reviewhub.jobs.retrieve import from_snapshots, retrieve
from reviewhub.models import Delivery, Hold, Operation, Send
from reviewhub.provider.deadline import refuse_if_late
from reviewhub.provider.errors import NotFound, ProviderError, Unknown
from reviewhub.provider.findings import without_secrets
from reviewhub.provider.isolation import inspect_gains, inspect_session, pin
from reviewhub.provider.setup import Setup
from reviewhub.provider.turns import Turn, find_message, read_turn
from reviewhub.queries.joints import joint_of, shares_of

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider

POLL_SHORTEST, POLL_LONGEST = timedelta(seconds=0.3), timedelta(seconds=5)
# A task can take hours, and its caller does not wait for us.
POLL_LONGEST_AT_WORK = timedelta(minutes=1)


def send_message(provider: "Provider", operation: Operation) -> Later | Stop | None:
    send = sends.send_of(operation)
    if send.delivery.kind == Delivery.Kind.PULL:
        refuse_pull(operation, Later("The request died."))
        return None
    if send.marked_at is None:
        if not send.session_id and (outcome := _open_session(provider, operation, send)):
            return outcome
        if outcome := _mark(provider, operation, send):
            return outcome
        if not (message := _message_of(send)):
            return Later("The message was erased.")
        try:
            sends.record_sent(operation, provider.sessions.send(send.session_id, message))
        except Unknown:
            pass  # the session's events decide, below
        except ProviderError as error:
            sends.settle_delivery(operation, after_error(error, of_write=True), start_over=True)
            return None
    return _follow(provider, operation, send)


def _message_of(send: Send) -> bytes:
    return (joint_of(send.delivery) or send).message


def _environment_id(operation: Operation, send: Send) -> str:
    return Setup(**send.consumer.setup).environment_id or operation.scope.environment_id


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
    setup = Setup(**consumer.setup)
    resources = setup.resources_with_token()
    sends.begin_session(operation)
    try:
        session = provider.sessions.create(
            agent_id=consumer.agent_id,
            agent_version=consumer.pinned["version"],
            environment_id=_environment_id(operation, send),
            resources=resources,
            vault_ids=setup.vault_ids,
            cap_cents=send.cap_cents,
            token=send.id,
            title=f"ReviewHub {send.delivery_id}",
        )
    except ProviderError as error:
        return after_error(error, of_write=True)
    sends.record_session(operation, session["id"])
    return None


def _shares(provider: "Provider", operation: Operation, send: Send) -> list[Share] | Later | Stop:
    shares = []
    for each in shares_of(send):
        supplied = from_snapshots(each)
        if supplied is None:
            if send.delivery.joint_id:
                return sends.RETRIEVE_AGAIN
            # Retrieving also freezes again, which holds the record if its snapshot is damaged.
            if outcome := retrieve(provider, operation):
                return outcome
            if (supplied := from_snapshots(each)) is None:
                return Later("A snapshot could not be read.")
        shares.append(Share(each, supplied))
    return shares


def _mark(provider: "Provider", operation: Operation, send: Send) -> Later | Stop | None:
    shares = _shares(provider, operation, send)
    if not isinstance(shares, list):
        return shares
    consumer, environment_id = send.consumer, _environment_id(operation, send)
    environment = provider.environments.retrieve(environment_id)
    session = provider.sessions.retrieve(send.session_id)
    findings = inspect_session(
        session,
        environment,
        pinned=consumer.pinned,
        environment_id=environment_id,
        cap_cents=send.cap_cents,
    )
    if send.delivery.kind == Delivery.Kind.WORK:
        # Whoever added a tool expects the agent to work with it, so the old version is no answer.
        latest = provider.agents.retrieve(consumer.agent_id)
        if pin(latest) != consumer.pinned:
            pinned = provider.agents.retrieve(consumer.agent_id, consumer.pinned["version"])
            findings += inspect_gains(pinned, latest)
    inspected = without_secrets({"session": session, "environment": environment})
    # A mark that the message cannot follow would cost this session.
    refuse_if_late("POST")
    return mark_send(operation, shares, findings, inspected)


def _follow(provider: "Provider", operation: Operation, send: Send) -> Later | Stop | None:
    try:
        events = provider.sessions.events(send.session_id)
    except NotFound:
        sends.record_turn(
            operation, _failure("The session was deleted before its answer was read.")
        )
        return None
    sha256, at_work = sha256_hex(_message_of(send)), send.delivery.kind == Delivery.Kind.WORK
    if send.sent_at is None:
        sent = find_message(events, sha256)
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
        sha256=sha256,
        attested=send.isolation["session"]["agent"],
        handed_over=at_work,
    )
    waited = timezone.now() - (send.marked_at or send.created_at)
    if turn.state == "running":
        if at_work or waited < settings.TURN_DEADLINE:
            longest = POLL_LONGEST_AT_WORK if at_work else POLL_LONGEST
            return Later("Waiting for the answer.", min(max(waited / 4, POLL_SHORTEST), longest))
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
