"""Where a work session stands, as far as the one who asks may know."""

from dataclasses import dataclass

from django.db import models

from reviewhub.models import Delivery, Hold, Operation, Send
from reviewhub.provider.shapes import Json
from reviewhub.queries.access import Right, access_of
from reviewhub.queries.actors import Actor
from reviewhub.queries.gate import Refused, refused_in
from reviewhub.queries.joints import joint_of, parts_of


class WorkState(models.TextChoices):
    STARTING = "starting", "Starting"
    HELD = "held", "On hold"
    WORKING = "working", "Working"
    FINISHED = "finished", "Finished"
    FAILED = "failed", "Stopped"
    CANCELLED = "cancelled", "Cancelled"
    ERASED = "erased", "Message erased"


@dataclass(frozen=True)
class WorkStatus:
    status: WorkState
    # Given once the provider has the message, so that nothing of the caller's can come before it.
    session_id: str
    task: str
    answer: str
    problem: str
    tool_events: list[Json]
    holds: list[Hold]
    refused: list[Refused]
    # Those in the actor's scopes. Unless that is all of them, the shared text is left empty.
    parts: list[Delivery]
    whole: bool
    busy: bool
    send: Send


def work_status(delivery: Delivery, actor: Actor) -> WorkStatus:
    parts = parts_of(delivery)
    # Operations first: one that shows as finished then has its answer too.
    states = set(Operation.objects.filter(delivery__in=parts).values_list("state", flat=True))
    send = (
        delivery.sends.select_related("consumer__workspace").defer("message").get(abandoned_at=None)
    )
    joint = joint_of(delivery)
    mine = [
        part
        for part in parts
        if access_of(actor, part.scope_id).rights & {Right.READ, Right.DELIVER}
    ]
    whole = len(mine) == len(parts)
    if send.erased_at or (joint and joint.erased_at):
        status = WorkState.ERASED
    elif any(part.cancelled_at for part in parts):
        status = WorkState.CANCELLED
    elif Operation.State.HELD in states:
        status = WorkState.HELD
    elif send.ended_at:
        status = WorkState.FAILED if send.problem else WorkState.FINISHED
    else:
        status = WorkState.WORKING if send.sent_at else WorkState.STARTING
    holds = list(Hold.objects.filter(operation__delivery__in=mine, cleared_at=None).order_by("id"))
    text = joint if joint and whole else send
    usable = send.sent_at and status != WorkState.ERASED and send.stop_reason != "alarm"
    return WorkStatus(
        status,
        session_id=send.session_id if usable else "",
        task=joint.task if joint and whole else send.prompt,
        answer=text.answer,
        problem=send.problem,
        tool_events=text.tool_events,
        holds=holds,
        refused=[each for held in holds for each in refused_in(held.found)],
        parts=mine,
        whole=whole,
        busy=Operation.State.PENDING in states,
        send=send,
    )
