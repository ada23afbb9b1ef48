"""What a worker commits in the gate's first two phases."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from reviewhub.actions.change import Change
from reviewhub.actions.deliveries import leave_out, others_remain
from reviewhub.actions.operations import (
    UNFINISHED,
    Stop,
    add_operations,
    finish,
    leased_change,
    open_hold,
)
from reviewhub.actions.writes import Frozen, receipt_for
from reviewhub.models import Delivery, Hold, Operation, Receipt, Revision, Scope, Send
from reviewhub.queries.access import Right
from reviewhub.queries.deliveries import revisions_in
from reviewhub.queries.gate import Verdict, check_database, refused_in
from reviewhub.queries.joints import parts_of

_RIGHTS: dict[str, Right] = {
    Delivery.Kind.RUN: Right.REVIEW,
    Delivery.Kind.WORK: Right.DELIVER,
    Delivery.Kind.PULL: Right.PULL,
}


def delivery_of(operation: Operation) -> Delivery:
    assert operation.delivery is not None  # noqa: S101 - by the operation's kind
    return operation.delivery


def gate_verdicts(
    delivery: Delivery, send: Send | None, scope: Scope, now: datetime
) -> list[Verdict]:
    """For the send's consumer; before the sends, for all of the delivery's."""
    sends = [send] if send else delivery.sends.only("consumer", "delivery")
    return check_database(
        scope=scope,
        revisions=revisions_in(delivery.id),
        caller_id=delivery.caller_id,
        right=_RIGHTS[delivery.kind],
        consumer_ids={send.consumer_id for send in sends},
        now=now,
    )


def gate_stop(verdicts: Sequence[Verdict]) -> Stop | None:
    refused = [each for each in verdicts if each.approval is None]
    if not refused:
        return None
    return Stop(
        Hold.Reason.GATE_REFUSED,
        f"The gate refused {len(refused)} of {len(verdicts)} records, so nothing was sent.",
        {
            "refused": [
                {
                    "record": each.revision.record_id,
                    "revision": each.revision.id,
                    "reason": each.reason,
                    "sentence": each.sentence,
                }
                for each in refused
            ],
            "others": len(verdicts) - len(refused),
        },
    )


def log_refusals(change: Change, operation: Operation, stop: Stop) -> None:
    for each in refused_in(stop.found):
        change.log(
            "delivery.refused",
            delivery_of(operation).id,
            record_id=each.record_id,
            related=[each.revision_id],
            outcome="refused",
            reason=each.reason,
        )


def leave_out_optional(change: Change, delivery: Delivery, stop: Stop) -> bool:
    """Does so if the caller said ahead to send without every one of the refused records."""
    refused = [each.revision_id for each in refused_in(stop.found)]
    optional = delivery.items.filter(revision__in=refused, optional=True, left_out=False)
    if not refused or optional.count() < len(refused) or not others_remain(delivery, refused):
        return False
    leave_out(change, delivery, refused)
    return True


def record_retrievals(
    operation: Operation,
    verdicts: Sequence[Verdict],
    results: Mapping[str, Frozen | Stop],
    *,
    complete: bool,
) -> Stop | None:
    """Keeps a receipt for each record that matched, and holds each that did not."""
    with leased_change(operation) as change:
        receipts, judged = [], []
        for verdict in verdicts:
            revision, result = verdict.revision, results.get(verdict.revision.id)
            if isinstance(result, Stop):
                verdict = _hold_record(change, verdict, result)
            elif result and verdict.approval:
                approval_id = verdict.approval.approval_id
                receipts.append(
                    receipt_for(change, revision, result, approval_id, operation.delivery_id)
                )
            judged.append(verdict)
        Receipt.objects.bulk_create(receipts)
        stop = gate_stop(judged)
        if stop is None and complete and operation.kind == Operation.Kind.RETRIEVE:
            finish(change, [operation])
            _queue_sends(change, operation)
        return stop


def _queue_sends(change: Change, operation: Operation) -> None:
    """The last of the scopes to pass its retrieve lets the message go."""
    lead, *_ = parts = parts_of(delivery_of(operation))
    if not Operation.objects.filter(delivery__in=parts, state__in=UNFINISHED).exists():
        add_operations(
            change.at(lead.scope_id),
            [
                Operation(kind=Operation.Kind.SEND, delivery=lead, send=each, plan=operation.plan)
                for each in lead.sends.filter(abandoned_at=None).order_by("id")
            ],
        )


def _hold_record(change: Change, verdict: Verdict, stop: Stop) -> Verdict:
    revision = verdict.revision
    # An update may have replaced the memory during the retrieve; that is no fault of the store's.
    if Revision.objects.filter(
        id=revision.id, record__head=revision, record__withdrawn_at=None
    ).exists():
        record_id = revision.record_id
        open_hold(change, stop, target_id=record_id, record_id=record_id, revision_id=revision.id)
    return replace(verdict, approval=None, reason=stop.reason, sentence=stop.sentence.rstrip("."))
