"""Work sessions, and the status of deliveries and holds."""

import threading
import time
from datetime import datetime
from typing import Any

from ninja import Query, Router
from pydantic import Field

from reviewhub.actions.work import start_work_session
from reviewhub.api.calls import IDEMPOTENT, Call, once
from reviewhub.api.pulls import Choice
from reviewhub.api.shapes import Id, Ids, In, Out, Page, Paging, RefusedRecord, page_of
from reviewhub.models import Delivery, Hold, Scope
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import Token
from reviewhub.queries.refusals import NotVisible
from reviewhub.queries.work import work_status

router = Router(by_alias=True)
POLL_SECONDS = 0.1
# Waiting takes one of the server's few threads. Beyond this, a request is answered at once.
_waiting = threading.Semaphore(3)


class RecordSet(Choice):
    scope_id: Id


class NewWorkSession(In):
    consumer_id: Id = Field(description="The agent, as a consumer of one of the scopes.")
    task: str
    sets: list[RecordSet] = Field(min_length=1, max_length=20)
    send_without: Ids = Field([], description="Records to leave out if the gate refuses them.")
    wait_seconds: int = Field(20, ge=0, le=30, description="How long to wait for `sessionId`.")


class HoldInfo(Out):
    id: str
    reason: Hold.Reason
    label: str
    target_id: str
    opened_at: datetime


class WorkSession(Out):
    id: str
    status: str
    session_id: str = Field(description="The provider's. Empty until the records have been sent.")
    answer: str
    caveat: str = Field(description="Why the answer may be incomplete. Usually empty.")
    problem: str
    holds: list[HoldInfo]
    refused: list[RefusedRecord]


class DeliveryInfo(Out):
    id: str
    scope_id: str
    kind: str
    caller_id: str
    requested_at: datetime
    cancelled_at: datetime | None


class DeliveredItem(Out):
    record_id: str
    revision_id: str
    left_out: bool


class SendInfo(Out):
    id: str
    consumer_id: str
    sent_at: datetime | None
    ended_at: datetime | None


class DeliveryDetail(DeliveryInfo):
    items: list[DeliveredItem]
    sends: list[SendInfo]


def _hold(hold: Hold) -> HoldInfo:
    """Without its sentence, which can quote what the provider holds."""
    reason = Hold.Reason(hold.reason)
    return HoldInfo(
        id=hold.id,
        reason=reason,
        label=str(reason.label),
        target_id=hold.target_id,
        opened_at=hold.opened_at,
    )


def _work_session(actor: Token, delivery_id: str) -> WorkSession:
    work = Delivery.objects.filter(kind=Delivery.Kind.WORK)
    delivery, _ = find(actor, work, delivery_id, Right.DELIVER)
    # The session and the answer hold records, so they go only to whom the gate released them.
    if delivery.caller_id != actor.id:
        raise NotVisible
    status = work_status(delivery, actor)
    return WorkSession(
        id=delivery.id,
        status=status.status,
        session_id=status.session_id,
        answer=status.answer,
        caveat=status.send.caveat,
        problem=status.problem,
        holds=[*map(_hold, status.holds)],
        refused=[*map(RefusedRecord.model_validate, status.refused)],
    )


@router.post("/work-sessions", response={201: WorkSession}, openapi_extra=IDEMPOTENT)
def create_work_session(request: Call, body: NewWorkSession) -> Any:
    """Needs `deliver` in each scope. One agent gets the records, and then the task."""
    actor = request.auth.actor

    def start() -> dict[str, Any]:
        delivery = start_work_session(
            actor,
            consumer_id=body.consumer_id,
            task=body.task,
            sets=[each.selection(each.scope_id) for each in body.sets],
            send_without=body.send_without,
        )
        return {"id": delivery.id}

    session = _work_session(actor, once(request, start)["id"])
    if _waiting.acquire(blocking=False):
        deadline = time.monotonic() + body.wait_seconds
        try:
            while session.status == "starting" and time.monotonic() < deadline:
                time.sleep(POLL_SECONDS)
                session = _work_session(actor, session.id)
        finally:
            _waiting.release()
    return session


@router.get("/work-sessions/{delivery_id}", response=WorkSession)
def get_work_session(request: Call, delivery_id: Id) -> Any:
    """Needs `deliver`. Only for the token that started it."""
    return _work_session(request.auth.actor, delivery_id)


@router.get("/scopes/{scope_id}/deliveries", response=Page[DeliveryInfo])
def list_deliveries(request: Call, scope_id: Id, query: Query[Paging]) -> Any:
    """Needs `read`. Runs, work sessions and pulls."""
    scope, _ = find(request.auth.actor, Scope.objects.all(), scope_id, Right.READ)
    return page_of(scope.deliveries.all(), query, DeliveryInfo.model_validate)


@router.get("/deliveries/{delivery_id}", response=DeliveryDetail)
def get_delivery(request: Call, delivery_id: Id) -> Any:
    """Needs `read`. Which revisions went to whom."""
    delivery, _ = find(request.auth.actor, Delivery.objects.all(), delivery_id, Right.READ)
    items = delivery.items.order_by("id").values_list("revision__record", "revision", "left_out")
    sends = delivery.sends.filter(abandoned_at=None).defer("message").order_by("id")
    return DeliveryDetail(
        **dict(DeliveryInfo.model_validate(delivery)),
        items=[
            DeliveredItem(record_id=record_id, revision_id=revision_id, left_out=left_out)
            for record_id, revision_id, left_out in items
        ],
        sends=[*map(SendInfo.model_validate, sends)],
    )


@router.get("/scopes/{scope_id}/holds", response=Page[HoldInfo])
def list_holds(request: Call, scope_id: Id, query: Query[Paging]) -> Any:
    """Needs `read`. The open holds. A person clears them."""
    scope, _ = find(request.auth.actor, Scope.objects.all(), scope_id, Right.READ)
    return page_of(scope.holds.filter(cleared_at=None).defer("found"), query, _hold)
