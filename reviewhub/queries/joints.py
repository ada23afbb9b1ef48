"""A work session that joins several scopes has one delivery, and one send, in each."""

from collections.abc import Collection

from reviewhub.models import Delivery, Scope, Send
from reviewhub.models.deliveries import Joint


def parts_of(delivery: Delivery) -> list[Delivery]:
    """Read afresh, the leading one first. A delivery of one scope is its own only part."""
    rows = Delivery.objects.order_by("id")
    return list(
        rows.filter(joint=delivery.joint_id) if delivery.joint_id else rows.filter(id=delivery.id)
    )


def shares_of(lead: Send) -> list[Send]:
    """The send itself, then its counterpart in each other scope."""
    if not lead.delivery.joint_id:
        return [lead]
    others = Send.objects.filter(delivery__joint=lead.delivery.joint_id, abandoned_at=None)
    others = others.exclude(delivery=lead.delivery_id).select_related("delivery", "consumer")
    return [lead, *others.order_by("delivery")]


def joint_of(delivery: Delivery) -> Joint | None:
    return Joint.objects.get(id=delivery.joint_id) if delivery.joint_id else None


def is_called_off(delivery: Delivery) -> bool:
    joint = joint_of(delivery)
    return bool(joint and joint.erased_at) or any(each.cancelled_at for each in parts_of(delivery))


def joining_problem(scopes: Collection[Scope]) -> str:
    if len({scope.workspace_id for scope in scopes}) > 1:
        return "One message joins only scopes of one workspace."
    if sum(scope.personal for scope in scopes) > 1:
        return "Two personal scopes never share a message."
    return ""
