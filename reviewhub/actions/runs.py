"""What a reviewer does with a run: ask for it, cancel it, and check its answers."""

from collections.abc import Collection, Mapping

from reviewhub.actions.change import scope_change
from reviewhub.actions.deliveries import cancel_unsent, open_delivery
from reviewhub.actions.inputs import check_text
from reviewhub.actions.operations import add_operation
from reviewhub.models import AnswerCheck, Delivery, Operation, Send
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.deliveries import limit_problem, revisions_in
from reviewhub.queries.joints import parts_of
from reviewhub.queries.refusals import Refusal, Stale
from reviewhub.queries.selections import Selection, members_of, require_one_message
from reviewhub.queries.sources import run_agents_of

MAX_QUESTION_CHARS = 4_000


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
        scope, consumers = change.scope, run_agents_of(scope_id)
        members = members_of(Selection(scope_id, record_ids, source_id, kind), change.now)
        require_one_message(members)
        if problem := limit_problem(scope, consumers, scope.session_cap_cents, change.now):
            raise Refusal(problem)
        delivery = open_delivery(change, Delivery.Kind.RUN, members)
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
    return delivery


def ask_again(user: User, *, delivery_id: str, record_id: str) -> Delivery:
    """Puts an earlier run's questions to the record as it is today."""
    runs = Delivery.objects.filter(kind=Delivery.Kind.RUN)
    earlier, _ = find(user, runs, delivery_id, Right.REVIEW)
    a, b = earlier.sends.filter(abandoned_at=None).order_by("consumer__slot")
    if a.erased_at or b.erased_at:
        raise Stale("That question has been erased.")
    return start_run(
        user,
        scope_id=earlier.scope_id,
        question=a.prompt,
        question_b=b.prompt,
        record_ids=[record_id],
    )


def cancel_run(user: User, *, delivery_id: str) -> None:
    delivery, _ = find(user, Delivery.objects.all(), delivery_id, Right.OPERATE)
    joined = [part.scope_id for part in parts_of(delivery)]
    with scope_change(user, delivery.scope_id, Right.OPERATE, beside=joined) as change:
        if not delivery.sends.filter(abandoned_at=None, marked_at=None).exists():
            raise Stale("Everything has already been sent.")
        cancel_unsent(change, delivery)


def check_answers(
    user: User, *, delivery_id: str, revision_ids: Collection[str], verdicts: Mapping[str, bool]
) -> None:
    """`verdicts` says, per send, whether the source supports its answer for the tested records."""
    delivery, _ = find(user, Delivery.objects.all(), delivery_id, Right.REVIEW)
    if delivery.kind != Delivery.Kind.RUN:
        raise Refusal("Only the answers of a run are checked.")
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
