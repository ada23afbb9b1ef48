"""The status of records, and their evidence. No claim is here, nor its hash: see `pulls`."""

from datetime import datetime
from typing import Any

from django.db.models import F, QuerySet
from django.utils import timezone
from ninja import Query, Router
from pydantic import BaseModel, Field

from reviewhub.actions.withdrawals import withdraw_records
from reviewhub.api.calls import Call
from reviewhub.api.scopes import Withdrawal, Withdrawn
from reviewhub.api.shapes import Id, Out, Page, Paging, page_of
from reviewhub.models import Record, Scope
from reviewhub.models.tokens import TokenRight
from reviewhub.queries.access import Right, find
from reviewhub.queries.chain import ChainState, LinkState, chains_of, full_exercise
from reviewhub.queries.proofs import checkpoint_document
from reviewhub.queries.refusals import NotVisible
from reviewhub.queries.standing import Standing, head_revisions_of, with_standing

router = Router(by_alias=True)


class RecordInfo(Out):
    id: str
    scope_id: str
    revision_id: str
    revision: int
    source_id: str
    kind: str
    standing: Standing
    valid_from: datetime
    checked_at: datetime


class ChainLinkInfo(Out):
    name: str
    state: LinkState


class ChainInfo(Out):
    revision_id: str
    state: ChainState
    local: bool
    links: list[ChainLinkInfo]
    hold_ids: list[str]


class Chains(Out):
    full_exercise: bool
    revisions: list[ChainInfo] = Field(description="Newest first.")


class Since(BaseModel):
    since: int | None = Field(None, ge=1, description="The size of a checkpoint that you kept.")


class CheckpointInfo(Out):
    origin: str
    size: int
    root: str
    note: str = Field(description="The signed checkpoint, for `reviewhub audit --checkpoint`.")
    consistency: list[str] = Field(description="Proves that the log extends the one at `since`.")


def _heads(scope_id: str) -> QuerySet[Any]:
    heads = head_revisions_of(scope_id).defer("content")
    return with_standing(heads.annotate(source=F("source_revision__source")), timezone.now())


def _info(head: Any) -> RecordInfo:
    return RecordInfo(
        id=head.record_id,
        scope_id=head.scope_id,
        revision_id=head.id,
        revision=head.number,
        source_id=head.source,
        kind=head.kind,
        standing=head.standing,
        valid_from=head.valid_from,
        checked_at=head.checked_at,
    )


@router.get("/scopes/{scope_id}/records", response=Page[RecordInfo])
def list_records(request: Call, scope_id: Id, query: Query[Paging]) -> Any:
    """Needs `read`. In the order of their latest approval."""
    find(request.auth.actor, Scope.objects.all(), scope_id, Right.READ)
    return page_of(_heads(scope_id), query, _info)


@router.get("/records/{record_id}", response=RecordInfo)
def get_record(request: Call, record_id: Id) -> Any:
    """Needs `read`."""
    record, _ = find(request.auth.actor, Record.objects.all(), record_id, Right.READ)
    head = _heads(record.scope_id).filter(record=record).first()
    if head is None:
        raise NotVisible
    return _info(head)


@router.get("/records/{record_id}/chain", response=Chains)
def get_chain(request: Call, record_id: Id) -> Any:
    """Needs `read`. How far the evidence of each revision goes."""
    find(request.auth.actor, Record.objects.all(), record_id, Right.READ)
    chains = chains_of(record_id)
    revisions = [
        ChainInfo(
            revision_id=chain.revision.id,
            state=chain.state,
            local=chain.is_local,
            links=[*map(ChainLinkInfo.model_validate, chain.links)],
            hold_ids=[hold.id for hold in chain.holds],
        )
        for chain in chains
    ]
    return Chains(full_exercise=full_exercise(chains), revisions=revisions)


@router.post("/records/{record_id}/withdrawal", response=Withdrawn)
def withdraw_record(request: Call, record_id: Id, body: Withdrawal) -> Any:
    """Needs `withdraw`. It cannot be undone; a repeat changes nothing."""
    actor = request.auth.actor
    record, _ = find(actor, Record.objects.all(), record_id, Right.WITHDRAW)
    withdraw_records(actor, scope_id=record.scope_id, record_ids=[record_id], reason=body.reason)
    return Withdrawn(id=record_id)


@router.get("/checkpoint", response=CheckpointInfo)
def get_checkpoint(request: Call, query: Query[Since]) -> Any:
    """Needs `read`. The journal's signed size and root, to keep elsewhere."""
    request.auth.require(TokenRight.READ)
    return CheckpointInfo(**checkpoint_document(query.since))
