"""What a reviewer does with a run: ask for it, cancel it, and check its answers."""

from collections.abc import Collection, Mapping

from django.db.models import Sum
from django.db.models.functions import Length

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.inputs import check_text
from reviewhub.actions.operations import UNFINISHED, add_operation, finish
from reviewhub.actions.sends import discard_session
from reviewhub.formats.message import MAX_MESSAGE_BYTES
from reviewhub.models import AnswerCheck, Delivery, DeliveryItem, Operation, Revision, Send
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.deliveries import limit_problem, revisions_in
from reviewhub.queries.refusals import Refusal, Stale
from reviewhub.queries.sources import consumers_of
from reviewhub.queries.standing import RETIRED, head_revisions_of, with_standing

MAX_QUESTION_CHARS = 4_000
MAX_RUN_RECORDS = 1_000


def start_run(
    user: User,
    *,
    scope_id: str,
    question: str,
    question_b: str = "",
    record_ids: Collection[str] = (),
    source_id: str = "",
    kind: str = "",
) -> Delivery:
    """Sends the chosen records, or with none chosen, the set of the scope, source or kind."""
    check_text(question, field="question", limit=MAX_QUESTION_CHARS)
    if question_b:
        check_text(question_b, field="question_b", limit=MAX_QUESTION_CHARS, noun="question")
    with scope_change(user, scope_id, Right.REVIEW) as change:
        scope, consumers = change.scope, consumers_of(scope_id)
        revision_ids = _members(change, record_ids, source_id, kind)
        if problem := limit_problem(scope, consumers, scope.session_cap_cents, change.now):
            raise Refusal(problem)
        delivery = Delivery.objects.create(
            scope=scope, requested_by=user.person, requested_at=change.now
        )
        DeliveryItem.objects.bulk_create(
            DeliveryItem(delivery=delivery, revision_id=each) for each in revision_ids
        )
        Send.objects.bulk_create(
            Send(
                scope=scope,
                delivery=delivery,
                consumer=consumer,
                prompt=prompt,
                cap_cents=scope.session_cap_cents,
                created_at=change.now,
            )
            for consumer, prompt in zip(consumers, [question, question_b or question], strict=True)
        )
        add_operation(change, Operation.Kind.RETRIEVE, delivery=delivery)
        change.log("run.requested", delivery.id, related=revision_ids, outcome="pending")
    return delivery


def _members(change: Change, record_ids: Collection[str], source_id: str, kind: str) -> list[str]:
    """A set keeps its held members, so that the gate names them instead of the set shrinking."""
    if record_ids:
        chosen = list(record_ids)[: MAX_RUN_RECORDS + 1]
        members = head_revisions_of(change.scope.id).filter(record__in=chosen)
    else:
        heads = head_revisions_of(change.scope.id)
        members = with_standing(heads, change.now).exclude(standing__in=RETIRED)
        if source_id:
            members = members.filter(source_revision__source_id=source_id)
        if kind:
            members = members.filter(kind=kind)
    ids = list(members.values_list("id", flat=True)[: MAX_RUN_RECORDS + 1])
    if len(ids) > MAX_RUN_RECORDS:
        raise Refusal(f"A run holds at most {MAX_RUN_RECORDS:,} records. Choose fewer.")
    erased = members.exclude(record__erased_at=None)
    if record_ids and (len(ids) != len(set(record_ids)) or erased.exists()):
        raise Refusal("One of the chosen records is not an approved record of this scope.")
    if not ids:
        raise Refusal("There is no approved record to send.")
    size = Revision.objects.filter(id__in=ids).aggregate(total=Sum(Length("content")))["total"]
    if size > MAX_MESSAGE_BYTES:
        raise Refusal(
            f"These records are {size:,} bytes; a message holds {MAX_MESSAGE_BYTES:,}. Send fewer."
        )
    return sorted(ids)


def _can_be_stopped(operation: Operation) -> bool:
    send = operation.send
    if send is None or send.marked_at is None:
        return True
    # A held send that has ended is an alarm, which only an acknowledgement clears.
    return operation.state == Operation.State.HELD and send.ended_at is None


def cancel_unsent(change: Change, delivery: Delivery) -> None:
    """A marked send may already be out, so it is still followed to its end."""
    unfinished = delivery.operations.filter(state__in=UNFINISHED).select_related("send")
    stoppable = [operation for operation in unfinished if _can_be_stopped(operation)]
    for operation in stoppable:
        if operation.send and operation.send.marked_at is None:
            discard_session(change, operation.send)
    finish(change, stoppable, Operation.State.CANCELLED)
    if Delivery.objects.filter(id=delivery.id, cancelled_at=None).update(cancelled_at=change.now):
        change.log("run.cancelled", delivery.id)


def cancel_run(user: User, *, delivery_id: str) -> None:
    delivery, _ = find(user, Delivery.objects.all(), delivery_id, Right.OPERATE)
    with scope_change(user, delivery.scope_id, Right.OPERATE) as change:
        if not delivery.sends.filter(abandoned_at=None, marked_at=None).exists():
            raise Stale("Both messages have already been sent.")
        cancel_unsent(change, delivery)


def check_answers(
    user: User, *, delivery_id: str, revision_ids: Collection[str], verdicts: Mapping[str, bool]
) -> None:
    """`verdicts` says, per send, whether the source supports its answer for the tested records."""
    delivery, _ = find(user, Delivery.objects.all(), delivery_id, Right.REVIEW)
    if not verdicts:
        raise Refusal("Mark an answer as supported or not supported.")
    if not revision_ids:
        raise Refusal("Tick the records that the question tested.")
    with scope_change(user, delivery.scope_id, Right.REVIEW) as change:
        tested = dict(
            revisions_in(delivery_id).filter(id__in=revision_ids).values_list("id", "record")
        )
        sends = list(delivery.sends.filter(id__in=verdicts, abandoned_at=None))
        if len(tested) != len(set(revision_ids)) or len(sends) != len(verdicts):
            raise Stale("That answer or record is not part of this run.")
        if any(send.erased_at for send in sends):
            raise Stale("This run's answers have been erased.")
        if not all(send.is_answered for send in sends):
            raise Refusal("Only a complete answer can be checked.")
        before = AnswerCheck.objects.filter(send__in=sends).values_list(
            "send", "revision", "supported"
        )
        unchanged = set(before)
        checks = [
            AnswerCheck(
                send=send,
                revision_id=revision_id,
                supported=verdicts[send.id],
                checked_by=user.person,
                checked_at=change.now,
            )
            for send in sends
            for revision_id in sorted(tested)
            if (send.id, revision_id, verdicts[send.id]) not in unchanged
        ]
        AnswerCheck.objects.bulk_create(
            checks,
            update_conflicts=True,
            unique_fields=["send", "revision"],
            update_fields=["supported", "checked_by", "checked_at"],
        )
        for check in checks:
            change.log(
                "answer.checked",
                check.send_id,
                record_id=tested[check.revision_id],
                related=[check.revision_id, delivery_id],
                outcome="supported" if check.supported else "unsupported",
            )
