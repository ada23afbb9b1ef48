"""What a pull commits. Its operation is leased by the request, so that erasure waits for it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import timedelta

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.deliveries import cancel_unsent, open_delivery
from reviewhub.actions.marking import Share, pass_gate
from reviewhub.actions.operations import Later, Stop, finish, leased_change
from reviewhub.actions.retrievals import delivery_of, leave_out_optional, log_refusals
from reviewhub.actions.sends import send_of
from reviewhub.formats.message import Supplied
from reviewhub.models import Consumer, Delivery, Operation, Send
from reviewhub.models.fields import random_id
from reviewhub.queries.access import Right
from reviewhub.queries.actors import Token
from reviewhub.queries.gate import Refused, pull_isolation
from reviewhub.queries.refusals import Forbidden, Refusal
from reviewhub.queries.selections import Selection, members_of, require_few, require_one_message
from reviewhub.queries.standing import chosen_records

# After this, the request is taken to have died, and a worker calls its pull off.
LONGEST_PULL = timedelta(minutes=3)


class PullRefused(Refusal):
    def __init__(self, sentence: str, refused: Sequence[Refused], delivery_id: str) -> None:
        named = [f"{each.record_id}: {each.sentence}." for each in refused]
        super().__init__(" ".join([sentence, *named]))
        self.refused, self.delivery_id = list(refused), delivery_id


class PullUnavailable(Refusal):
    """The store could not be read just now. Nothing was delivered; the pull can be repeated."""


def begin_pull(
    token: Token, selection: Selection, send_without: Collection[str]
) -> Operation | None:
    """None if the set is empty."""
    require_few(selection.record_ids)
    with scope_change(token, selection.scope_id, Right.PULL) as change:
        scope = change.scope
        consumer = scope.consumers.filter(
            id=token.consumer_id, slot=Consumer.Slot.PULL, removed_at=None
        ).first()
        if consumer is None:
            raise Forbidden("This token is not for a pull consumer of this scope.")
        # Neither an erased record nor a withdrawn set has a revision left for the gate to judge.
        chosen = chosen_records(scope.id, selection.record_ids)
        erased = set(chosen.exclude(erased_at=None).values_list("id", flat=True))
        refused = [
            Refused(each, "", "withdrawn", "Withdrawn and erased")
            for each in sorted(erased.difference(send_without))
        ]
        sentence = "Nothing was delivered." if refused else _withdrawn_set(change, selection)
        if not sentence:
            rest = [each for each in selection.record_ids if each not in erased]
            if erased and not rest:
                return None
            return _open(change, consumer, replace(selection, record_ids=rest), send_without)
        related = [each.record_id for each in refused]
        change.log(
            "pull.refused", consumer.id, related=related, outcome="refused", reason="withdrawn"
        )
    raise PullRefused(sentence, refused, "")


def _withdrawn_set(change: Change, selection: Selection) -> str:
    if selection.record_ids:
        return ""
    if change.scope.withdrawn_at:
        return "This scope has been withdrawn."
    source = change.scope.sources.filter(id=selection.source_id, withdrawn_at__isnull=False)
    return "This source has been withdrawn." if source.exists() else ""


def _open(
    change: Change, consumer: Consumer, selection: Selection, send_without: Collection[str]
) -> Operation | None:
    if not (members := members_of(selection, change.now)):
        return None
    require_one_message(members)
    delivery = open_delivery(change, Delivery.Kind.PULL, members, send_without=send_without)
    send = Send.objects.create(
        scope=change.scope, delivery=delivery, consumer=consumer, cap_cents=0, created_at=change.now
    )
    return Operation.objects.create(
        scope=change.scope,
        kind=Operation.Kind.SEND,
        delivery=delivery,
        send=send,
        lease=random_id("lse"),
        due_at=change.now + LONGEST_PULL,
    )


def mark_pull(operation: Operation, send: Send, supplied: list[Supplied]) -> Later | Stop | None:
    """The gate's last phase. Unless it returns a reason not to, the bytes may be handed over."""
    with leased_change(operation) as change:
        findings = [pull_isolation(send.consumer)]
        if outcome := pass_gate(change, [Share(send, supplied)], findings, {"checked": False}):
            return outcome
        send.sent_at = send.ended_at = change.now
        send.save(update_fields=["sent_at", "ended_at"])
        change.log("send.confirmed", send.id, related=[send.delivery_id])
        finish(change, [operation])
    return None


def refuse_pull(operation: Operation, outcome: Later | Stop) -> bool:
    """Journals the refusal and calls the pull off, unless it can go on without those records."""
    delivery = delivery_of(operation)
    with leased_change(operation) as change:
        if isinstance(outcome, Stop):
            log_refusals(change, operation, outcome)
            if leave_out_optional(change, delivery, outcome):
                return False
            change.log(
                "pull.refused",
                send_of(operation).consumer_id,
                related=[delivery.id],
                outcome="refused",
                reason=outcome.reason,
            )
        cancel_unsent(change, delivery)
    return True
