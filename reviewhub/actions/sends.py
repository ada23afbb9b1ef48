"""What a worker commits while it takes one message to one fresh session."""

from dataclasses import replace
from datetime import timedelta

from reviewhub.actions.change import Change
from reviewhub.actions.deliveries import cancel_unsent, discard_session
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
from reviewhub.actions.retrievals import (
    delivery_of,
    leave_out_optional,
    log_refusals,
)
from reviewhub.actions.storable import for_database
from reviewhub.models import Hold, Operation, Send
from reviewhub.models.deliveries import Joint
from reviewhub.provider.turns import Turn
from reviewhub.queries.deliveries import NOT_SENT
from reviewhub.queries.joints import is_called_off, shares_of

# Each scope's own retrieve judges its part again, and holds it there if it must.
RETRIEVE_AGAIN = Later("Checking the records again.")


def send_of(operation: Operation) -> Send:
    assert operation.send is not None  # noqa: S101 - by the operation's kind
    return operation.send


def begin_session(operation: Operation) -> None:
    with leased_change(operation) as change:
        begin_request(change, [operation])


def record_session(operation: Operation, session_id: str) -> None:
    send = send_of(operation)
    with leased_change(operation) as change:
        operation.unsure_since, operation.tries = None, max(operation.tries - 1, 0)
        operation.save(update_fields=["unsure_since", "tries"])
        for each in shares_of(send):
            each.session_id = session_id
            each.save(update_fields=["session_id"])
            change.at(each.scope_id).log(
                "session.created", each.id, related=[each.delivery_id], session=session_id
            )


def record_sent(operation: Operation, event_id: str) -> None:
    with leased_change(operation) as change:
        operation.unsure_since = None
        operation.save(update_fields=["unsure_since"])
        for send in shares_of(send_of(operation)):
            send.event_id, send.sent_at = event_id, change.now
            send.save(update_fields=["event_id", "sent_at"])
            change.at(send.scope_id).log(
                "send.confirmed", send.id, related=[send.delivery_id], event=event_id
            )


def record_turn(operation: Operation, turn: Turn) -> None:
    lead = send_of(operation)
    with leased_change(operation) as change:
        if joint_id := lead.delivery.joint_id:
            Joint.objects.filter(id=joint_id, erased_at=None).update(
                answer=for_database(turn.answer), tool_events=for_database(turn.tool_events)
            )
            turn = replace(turn, answer="", tool_events=[])
        _end_send(change, lead, turn)
        for send in shares_of(lead)[1:]:
            if not send.erased_at:
                _end_send(change.at(send.scope_id), send, replace(turn, usage={}, cost_cents=0))
        if turn.state == "alarm":
            hold(change, operation, Stop(Hold.Reason.ALARM, turn.problem))
        else:
            finish(change, [operation])


def _end_send(change: Change, send: Send, turn: Turn) -> None:
    send.answer = for_database(turn.answer)
    send.stop_reason = turn.ending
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
    """Puts an operation off or holds it. No session is sent to twice or outlives a hold."""
    delivery = delivery_of(operation)
    with leased_change(operation) as change:
        send = operation.send
        if outcome is RETRIEVE_AGAIN:
            _retrieve_again(change, operation)
            return
        if isinstance(outcome, Stop):
            log_refusals(change, operation, outcome)
            if leave_out_optional(change, delivery, outcome):
                outcome = Later("Sending without the refused records.", timedelta(0))
            elif delivery.joint_id and start_over:
                # The provider's words about the message could quote another scope's part.
                outcome = replace(outcome, found={})
        unused = send is not None and send.marked_at is None and isinstance(outcome, Stop)
        if send and send.session_id and (start_over or unused):
            _replace_send(change, operation, not_applied=outcome.not_applied)
        settle(change, operation, outcome)


def _retrieve_again(change: Change, operation: Operation) -> None:
    if is_called_off(delivery_of(operation)):
        cancel_unsent(change, delivery_of(operation))
        return
    _replace_send(change, operation, not_applied=True)
    finish(change, [operation])
    for send in shares_of(send_of(operation)):
        here = change.at(send.scope_id)
        add_operation(here, Operation.Kind.RETRIEVE, delivery=send.delivery, plan=operation.plan)


def _replace_send(change: Change, operation: Operation, *, not_applied: bool) -> None:
    lead = send_of(operation)
    discard_session(change, lead)
    if lead.delivery.joint_id:
        Joint.objects.filter(id=lead.delivery.joint_id).update(message=b"", salt=b"")
    operation.unsure_since = None
    operation.send, *_ = [
        _successor(change.at(old.scope_id), old, not_applied=not_applied) for old in shares_of(lead)
    ]


def _successor(change: Change, old: Send, *, not_applied: bool) -> Send:
    old.abandoned_at = change.now
    if not_applied or old.marked_at is None:
        old.stop_reason = NOT_SENT
    old.save(update_fields=["abandoned_at", "stop_reason"])
    change.log(
        "send.abandoned",
        old.id,
        related=[old.delivery_id],
        outcome=NOT_SENT if old.stop_reason == NOT_SENT else "unknown",
    )
    return Send.objects.create(
        scope=change.scope,
        delivery=old.delivery,
        consumer=old.consumer,
        prompt=old.prompt,
        cap_cents=old.cap_cents,
        created_at=change.now,
    )
