"""What runs, work sessions and pulls share: opening a delivery, reducing it, calling it off."""

from collections.abc import Collection, Mapping

from reviewhub.actions.change import Change
from reviewhub.actions.operations import UNFINISHED, add_operation, finish
from reviewhub.models import Delivery, DeliveryItem, Operation, Send
from reviewhub.models.deliveries import Joint
from reviewhub.models.fields import ordered_id
from reviewhub.queries.actors import User
from reviewhub.queries.joints import parts_of

# A journal header names a delivery by ID alone, so the ID says which kind it is.
_PREFIXES = {Delivery.Kind.RUN: "run", Delivery.Kind.WORK: "wrk", Delivery.Kind.PULL: "pul"}


def open_delivery(
    change: Change,
    kind: Delivery.Kind,
    members: Mapping[str, str],
    *,
    send_without: Collection[str] = (),
    joint: Joint | None = None,
) -> Delivery:
    """`send_without` are the records that may be left out if the gate refuses them."""
    actor, optional = change.actor, set(send_without)
    delivery = Delivery.objects.create(
        id=ordered_id(_PREFIXES[kind]),
        scope=change.scope,
        kind=kind,
        joint=joint,
        requested_by=actor.person if isinstance(actor, User) else None,
        token_id="" if isinstance(actor, User) else actor.id,
        requested_at=change.now,
    )
    DeliveryItem.objects.bulk_create(
        DeliveryItem(
            delivery=delivery,
            revision_id=each,
            optional=members[each] in optional,
            routine=kind != Delivery.Kind.RUN,
        )
        for each in sorted(members)
    )
    change.log(f"{kind}.requested", delivery.id, related=sorted(members), outcome="pending")
    return delivery


def others_remain(delivery: Delivery, revision_ids: Collection[str]) -> bool:
    items = DeliveryItem.objects.filter(delivery__in=parts_of(delivery), left_out=False)
    return items.exclude(revision__in=revision_ids).exists()


def leave_out(change: Change, delivery: Delivery, revision_ids: list[str]) -> None:
    delivery.items.filter(revision__in=revision_ids).update(left_out=True)
    change.log("run.reduced", delivery.id, related=revision_ids)


def discard_session(change: Change, send: Send) -> None:
    # A create that is still in flight has left no ID yet, but it will leave a session.
    if send.session_id or send.operations.exclude(unsure_since=None).exists():
        add_operation(change, Operation.Kind.DISCARD_SESSION, send=send)


def _can_be_stopped(operation: Operation) -> bool:
    send = operation.send
    if send is None or send.marked_at is None:
        return True
    # A held send that has ended is an alarm, which only an acknowledgement clears.
    return operation.state == Operation.State.HELD and send.ended_at is None


def cancel_unsent(change: Change, delivery: Delivery) -> None:
    """In all of its scopes. A marked send may already be out, so it is followed to its end."""
    for part in parts_of(delivery):
        here = change.at(part.scope_id)
        unfinished = part.operations.filter(state__in=UNFINISHED).select_related("send")
        stoppable = [operation for operation in unfinished if _can_be_stopped(operation)]
        for operation in stoppable:
            if operation.send and operation.send.marked_at is None:
                discard_session(here, operation.send)
        finish(here, stoppable, Operation.State.CANCELLED)
        if Delivery.objects.filter(id=part.id, cancelled_at=None).update(cancelled_at=change.now):
            here.log("run.cancelled", part.id)
