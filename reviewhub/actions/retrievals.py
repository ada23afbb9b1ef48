"""What a worker commits in the gate's first two phases."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from reviewhub.actions.change import Change
from reviewhub.actions.operations import Stop, add_operations, finish, leased_change, open_hold
from reviewhub.actions.writes import Frozen, receipt_for
from reviewhub.models import Delivery, Hold, Operation, Receipt, Revision, Scope
from reviewhub.queries.deliveries import revisions_in
from reviewhub.queries.gate import Verdict, check_database


def delivery_of(operation: Operation) -> Delivery:
    assert operation.delivery is not None  # noqa: S101 - by the operation's kind
    return operation.delivery


def gate_verdicts(operation: Operation, scope: Scope, now: datetime) -> list[Verdict]:
    """For the consumer that this operation sends to; before the sends, for both."""
    delivery = delivery_of(operation)
    sends = [operation.send] if operation.send else delivery.sends.only("consumer", "delivery")
    return check_database(
        scope=scope,
        revisions=revisions_in(delivery.id),
        caller_id=delivery.requested_by_id,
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
                {"revision": each.revision.id, "reason": each.reason, "sentence": each.sentence}
                for each in refused
            ],
            "others": len(verdicts) - len(refused),
        },
    )


def log_refusals(change: Change, operation: Operation, stop: Stop) -> None:
    reasons = {each["revision"]: each["reason"] for each in stop.found.get("refused", [])}
    for revision_id, record_id in Revision.objects.filter(id__in=reasons).values_list(
        "id", "record"
    ):
        change.log(
            "delivery.refused",
            delivery_of(operation).id,
            record_id=record_id,
            related=[revision_id],
            outcome="refused",
            reason=reasons[revision_id],
        )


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
            delivery = delivery_of(operation)
            sends = delivery.sends.order_by("id")
            add_operations(
                change,
                [
                    Operation(kind=Operation.Kind.SEND, delivery=delivery, send=each)
                    for each in sends
                ],
            )
            finish(change, [operation])
        return stop


def _hold_record(change: Change, verdict: Verdict, stop: Stop) -> Verdict:
    revision = verdict.revision
    # An update may have replaced the memory during the retrieve; that is no fault of the store's.
    if Revision.objects.filter(
        id=revision.id, record__head=revision, record__withdrawn_at=None
    ).exists():
        record_id = revision.record_id
        open_hold(change, stop, target_id=record_id, record_id=record_id, revision_id=revision.id)
    return replace(verdict, approval=None, reason=stop.reason, sentence=stop.sentence.rstrip("."))
