"""What a worker commits while it takes one message to one fresh session."""

from collections.abc import Sequence

from reviewhub.actions.change import Change
from reviewhub.actions.operations import (
    Later,
    Stop,
    add_operation,
    begin_request,
    finish,
    hold,
    leased_change,
    settle,
)
from reviewhub.actions.retrievals import delivery_of, gate_stop, gate_verdicts, log_refusals
from reviewhub.actions.storable import for_database
from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.message import Supplied
from reviewhub.models import Delivery, Hold, Operation, Send
from reviewhub.provider.findings import Finding
from reviewhub.provider.shapes import Json
from reviewhub.provider.turns import Turn
from reviewhub.queries.deliveries import NOT_SENT, limit_problem


def send_of(operation: Operation) -> Send:
    assert operation.send is not None  # noqa: S101 - by the operation's kind
    return operation.send


def begin_session(operation: Operation) -> None:
    with leased_change(operation) as change:
        begin_request(change, [operation])


def record_session(operation: Operation, session_id: str) -> None:
    send = send_of(operation)
    with leased_change(operation) as change:
        send.session_id = session_id
        send.save(update_fields=["session_id"])
        operation.unsure_since, operation.tries = None, max(operation.tries - 1, 0)
        operation.save(update_fields=["unsure_since", "tries"])
        change.log("session.created", send.id, related=[send.delivery_id], session=session_id)


def mark_send(
    operation: Operation,
    *,
    message: bytes,
    supplied: Sequence[Supplied],
    findings: Sequence[Finding],
    inspected: Json,
) -> Later | Stop | None:
    """The gate's last phase. Unless it returns a reason not to, the message may now leave."""
    send = send_of(operation)
    with leased_change(operation) as change:
        scope = change.scope
        if Delivery.objects.filter(id=send.delivery_id).exclude(cancelled_at=None).exists():
            discard_session(change, send)
            finish(change, [operation], Operation.State.CANCELLED)
            return Later()
        verdicts = gate_verdicts(operation, scope, change.now)
        if stop := gate_stop(verdicts):
            return stop
        if [each.revision.content for each in verdicts] != [each.content for each in supplied]:
            return Later("The run's records changed; building the message again.")
        attested = dict(scope.attestations.values_list("digest", "id"))
        if stop := _isolation_stop(findings, attested):
            return stop
        if problem := limit_problem(scope, [send.consumer], send.cap_cents, change.now):
            return Stop(Hold.Reason.LIMIT_REACHED, problem)

        attestations = {attested[each.digest]: each.key for each in findings}
        send.isolation = for_database({**inspected, "attestations": attestations})
        send.message, send.message_sha256 = message, sha256_hex(message)
        send.marked_at = change.now
        send.save(update_fields=["isolation", "message", "message_sha256", "marked_at"])
        begin_request(change, [operation])
        change.log(
            "send.marked",
            send.id,
            related=[send.delivery_id, send.consumer_id, *(each.revision.id for each in verdicts)],
            outcome="pending",
            local=scope.workspace.is_local,
            agent=send.consumer.agent_id,
            session=send.session_id,
            isolation=send.isolation,
            snapshots=[sha256_hex(each.content) for each in supplied],
            message=message.decode(),
            message_sha256=send.message_sha256,
        )
    return None


def _isolation_stop(findings: Sequence[Finding], attested: dict[str, str]) -> Stop | None:
    routes = [each for each in findings if not (each.attestable and each.digest in attested)]
    if not routes:
        return None
    return Stop(
        Hold.Reason.NOT_ISOLATED,
        "The session could reach more than its message, so nothing was sent.",
        {"findings": [vars(each) for each in routes]},
    )


def record_sent(operation: Operation, event_id: str) -> None:
    send = send_of(operation)
    with leased_change(operation) as change:
        send.event_id, send.sent_at = event_id, change.now
        send.save(update_fields=["event_id", "sent_at"])
        operation.unsure_since = None
        operation.save(update_fields=["unsure_since"])
        change.log("send.confirmed", send.id, related=[send.delivery_id], event=event_id)


def record_turn(operation: Operation, turn: Turn) -> None:
    send = send_of(operation)
    alarm = turn.state == "alarm"
    with leased_change(operation) as change:
        send.answer = for_database(turn.answer)
        send.stop_reason = "alarm" if alarm else turn.stop_reason
        send.problem = "" if turn.state == "answered" else for_database(turn.problem)
        send.tool_events, send.usage = for_database(turn.tool_events), for_database(turn.usage)
        send.cost_cents = turn.cost_cents
        send.ended_at = change.now
        send.save()
        change.log(
            "answer.received",
            send.id,
            related=[send.delivery_id],
            outcome=turn.state,
            answer=turn.answer,
            stop_reason=turn.stop_reason,
            problem=turn.problem,
            tool_events=turn.tool_events,
            usage=turn.usage,
            cost_cents=turn.cost_cents,
        )
        if alarm:
            hold(change, operation, Stop(Hold.Reason.ALARM, turn.problem))
        else:
            finish(change, [operation])


def discard_session(change: Change, send: Send) -> None:
    # A create that is still in flight has left no ID yet, but it will leave a session.
    if send.session_id or send.operations.exclude(unsure_since=None).exists():
        add_operation(change, Operation.Kind.DISCARD_SESSION, send=send)


def confirm_discarded(operation: Operation) -> None:
    send = send_of(operation)
    with leased_change(operation) as change:
        change.log("session.deleted", send.id, related=[send.delivery_id], session=send.session_id)
        finish(change, [operation])


def confirm_interrupted(operation: Operation) -> None:
    send = send_of(operation)
    with leased_change(operation) as change:
        change.log("session.interrupted", send.id, related=[send.delivery_id])
        finish(change, [operation])


def settle_delivery(
    operation: Operation, outcome: Later | Stop, *, start_over: bool = False
) -> None:
    """Puts a run's operation off or holds it. No session is sent to twice or outlives a hold."""
    with leased_change(operation) as change:
        send = operation.send
        if isinstance(outcome, Stop):
            log_refusals(change, operation, outcome)
        unused = send is not None and send.marked_at is None and isinstance(outcome, Stop)
        if send and send.session_id and (start_over or unused):
            _replace_send(change, operation, send, not_applied=outcome.not_applied)
        settle(change, operation, outcome)


def _replace_send(change: Change, operation: Operation, old: Send, *, not_applied: bool) -> None:
    old.abandoned_at = change.now
    if not_applied or old.marked_at is None:
        old.stop_reason = NOT_SENT
    old.save(update_fields=["abandoned_at", "stop_reason"])
    discard_session(change, old)
    change.log(
        "send.abandoned",
        old.id,
        related=[old.delivery_id],
        outcome=NOT_SENT if old.stop_reason == NOT_SENT else "unknown",
    )
    operation.unsure_since = None
    operation.send = Send.objects.create(
        scope=change.scope,
        delivery=delivery_of(operation),
        consumer=old.consumer,
        prompt=old.prompt,
        cap_cents=old.cap_cents,
        created_at=change.now,
    )
