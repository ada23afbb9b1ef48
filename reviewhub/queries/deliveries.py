"""What a run holds, where it stands and what it cost: all derived from its rows."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from django.db import models
from django.db.models import F, Q, QuerySet, Sum
from django.db.models.functions import Coalesce

from reviewhub.models import Consumer, Delivery, Operation, Revision, Scope, Send
from reviewhub.models.deliveries import COSTING
from reviewhub.models.inbox import InboxSession

# The stop reason of a marked send that the provider certainly did not accept.
NOT_SENT = "not_sent"


class RunStatus(models.TextChoices):
    ERASED = "erased", "Message erased"
    CANCELLED = "cancelled", "Cancelled"
    HELD = "held", "On hold"
    RUNNING = "running", "Running"
    FAILED = "failed", "No usable answer"
    SUPPLIED = "supplied_only", "Supplied"
    UNCHECKED = "unchecked", "Answers to check"
    CHECKED = "checked", "Checked"


def revisions_in(delivery_id: str) -> QuerySet[Revision]:
    return Revision.objects.filter(
        delivery_items__delivery_id=delivery_id, delivery_items__left_out=False
    )


def runs() -> QuerySet[Delivery]:
    """Deliveries with the rows that `run_of` reads."""
    sends = (
        Send.objects.filter(abandoned_at=None)
        .select_related("consumer__workspace")
        .defer("message")
    )
    return Delivery.objects.select_related("requested_by").prefetch_related(
        # Operations first: a run that they show as finished then has its answers too.
        "operations",
        models.Prefetch("sends", sends.order_by("consumer__slot")),
        "sends__checks",
    )


@dataclass(frozen=True)
class Run:
    delivery: Delivery
    sends: list[Send]
    status: RunStatus
    # Whether a worker still has something to do, so the page should keep looking.
    busy: bool


def run_of(delivery: Delivery) -> Run:
    sends = list(delivery.sends.all())
    states = {operation.state for operation in delivery.operations.all()}
    if any(send.erased_at for send in sends):
        status = RunStatus.ERASED
    elif delivery.cancelled_at:
        status = RunStatus.CANCELLED
    elif Operation.State.HELD in states:
        status = RunStatus.HELD
    elif delivery.kind != Delivery.Kind.RUN and all(send.sent_at for send in sends):
        status = RunStatus.SUPPLIED
    elif not all(send.ended_at for send in sends):
        status = RunStatus.RUNNING
    elif not all(send.is_answered for send in sends):
        status = RunStatus.FAILED
    elif all(send.checks.all() for send in sends):
        status = RunStatus.CHECKED
    else:
        status = RunStatus.UNCHECKED
    return Run(delivery, sends, status, Operation.State.PENDING in states)


def spent_this_month(scope_id: str | None, now: datetime) -> int:
    """With no scope, all count."""
    return spend_by_scope(Q() if scope_id is None else Q(scope=scope_id), now).total()


def spend_by_scope(within: Q, now: datetime) -> Counter[str]:
    """Cents since the first of the month, UTC. A session of unknown cost counts at its cap.

    So does a paid work session, in which the caller can go on spending.
    """
    first = now.replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    sends = Send.objects.filter(within, marked_at__gte=first).exclude(stop_reason=NOT_SENT)
    known = Coalesce("cost_cents", "cap_cents")
    paid = Consumer.objects.filter(within, workspace__is_local=False).values("id")
    open_ended = Q(delivery__kind=Delivery.Kind.WORK, consumer__in=paid)
    spend = Counter[str]()
    for rows, cents in (
        (sends.filter(COSTING).exclude(open_ended), known),
        (sends.filter(open_ended), F("cap_cents")),
        (InboxSession.objects.filter(within, started_at__gte=first), known),
    ):
        spend.update(dict(rows.values_list("scope").annotate(cents=Sum(cents))))
    return spend


def model_of(consumer: Consumer) -> str:
    model = consumer.pinned.get("model", "")
    return str(model["id"] if isinstance(model, dict) else model)


def limit_problem(scope: Scope, consumers: list[Consumer], cap_cents: int, now: datetime) -> str:
    """Why one more session for each of these consumers is not allowed, if it is not."""
    for consumer in consumers:
        if consumer.pinned and model_of(consumer) not in scope.workspace.allowed_models:
            return (
                f"{consumer.label} uses {model_of(consumer)}, "
                "which an admin has not allowed in this workspace."
            )
    spent = spent_this_month(scope.id, now)
    if spent + cap_cents * len(consumers) > scope.monthly_cap_cents:
        return (
            f"This could pass the scope's monthly cap of ${scope.monthly_cap_cents / 100:.2f}: "
            f"${spent / 100:.2f} is spent or reserved. An owner can raise the cap."
        )
    return ""
