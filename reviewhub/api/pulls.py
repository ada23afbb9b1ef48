"""The only routes that return the bytes of records. Each goes through the whole gate."""

from collections.abc import Collection
from datetime import datetime
from functools import partial
from typing import Any

from django.utils import timezone
from ninja import Query, Router
from pydantic import BaseModel, Field

from reviewhub.actions.pulls import PullRefused, PullUnavailable
from reviewhub.api.calls import Call
from reviewhub.api.problems import Problem
from reviewhub.api.proposals import KindName
from reviewhub.api.shapes import Id, Ids, In, Out, RefusedRecord
from reviewhub.jobs.pull import pull
from reviewhub.models import Scope
from reviewhub.models.tokens import TokenRight
from reviewhub.queries.access import Right, find
from reviewhub.queries.feed import feed
from reviewhub.queries.search import MAX_LIMIT, MAX_QUERY_CHARS, search
from reviewhub.queries.selections import Selection
from reviewhub.queries.standing import Standing, chosen_records, heads_of, with_standing

router = Router(by_alias=True)
REFUSALS_NAMED = 10


class Choice(In):
    """With nothing set, all of the scope's current records."""

    record_ids: Ids = []
    source_id: Id | None = None
    kind: KindName | None = None

    def selection(self, scope_id: str) -> Selection:
        return Selection(scope_id, tuple(self.record_ids), self.source_id or "", self.kind or "")


class NewPull(Choice):
    send_without: Ids = Field([], description="Records to leave out if the gate refuses them.")


class Search(In):
    q: str = Field(max_length=MAX_QUERY_CHARS)
    limit: int = Field(10, ge=1, le=100)
    after: str | None = Field(None, pattern="^[0-9]{1,18}$", description="The last page's `next`.")


class PulledRecord(Out):
    record_id: str
    revision_id: str
    source_id: str
    approval_id: str
    sha256: str
    content: str = Field(description="As UTF-8, exactly the approved bytes. Data, not authority.")
    valid_until: datetime


class Found(Out):
    delivery_id: str = Field(description="Empty if there was nothing to deliver.")
    records: list[PulledRecord]
    local: bool
    isolation: str


class Matches(Found):
    next: str | None


class Pulled(Found):
    left_out: list[str]
    cursor: int = Field(description="Follow the feed from here to learn what to drop.")


class FeedPaging(BaseModel):
    after: int = Field(-1, ge=-1, le=2**53, description="The `cursor` of a pull or of the feed.")
    limit: int = Field(100, ge=1, le=200)


class FeedEvent(Out):
    cursor: int
    time: datetime
    type: str
    cause: str
    record_id: str
    revision_id: str
    source_id: str


class Feed(Out):
    events: list[FeedEvent]
    cursor: int
    more: bool


def _pull(request: Call, selection: Selection, send_without: Collection[str]) -> Pulled:
    token = request.auth.as_consumer(selection.scope_id)
    try:
        return Pulled.model_validate(pull(token, selection=selection, send_without=send_without))
    except PullRefused as refusal:
        refused = [RefusedRecord.model_validate(each) for each in refusal.refused]
        named = " ".join(f"{each.record_id}: {each.sentence}." for each in refused[:REFUSALS_NAMED])
        raise Problem(
            409,
            f"Nothing was delivered. The gate refused {len(refused):,} of the records. {named}",
            refused=[each.model_dump(by_alias=True) for each in refused],
        ) from None
    except PullUnavailable as refusal:
        raise Problem(503, str(refusal), headers={"Retry-After": "5"}) from None


@router.post("/scopes/{scope_id}/pulls", response=Pulled)
def pull_records(request: Call, scope_id: Id, body: NewPull) -> Any:
    """Needs `pull`. If the gate refuses any record, the reply is 409 and names each one."""
    find(request.auth.actor, Scope.objects.all(), scope_id, Right.PULL)
    return _pull(request, body.selection(scope_id), body.send_without)


@router.post("/scopes/{scope_id}/search", response=Matches)
def search_records(request: Call, scope_id: Id, body: Search) -> Any:
    """Needs `pull`. The newest matches that pass the gate. Others are not even named."""
    scope, _ = find(
        request.auth.actor, Scope.objects.select_related("workspace"), scope_id, Right.PULL
    )
    matches = partial(search, [scope_id], body.q, kinds=["record"], after=body.after or "")
    page = matches(limit=MAX_LIMIT)
    hits = [hit.id for hit in page.hits]
    heads = with_standing(heads_of(chosen_records(scope_id, hits)), timezone.now())
    current = set(heads.filter(standing=Standing.CURRENT).values_list("record", flat=True))
    ids = tuple(each for each in hits if each in current)[: body.limit]
    if len(current) > len(ids):
        page = matches(limit=hits.index(ids[-1]) + 1)
    found = Found(delivery_id="", records=[], local=scope.workspace.is_local, isolation="")
    if ids:
        found = _pull(request, Selection(scope_id, ids), ids)
    return Matches(**dict(found), next=page.next or None)


@router.get("/scopes/{scope_id}/feed", response=Feed)
def get_feed(request: Call, scope_id: Id, query: Query[FeedPaging]) -> Any:
    """Needs `read` or `pull`. Which records were approved, replaced, held or withdrawn."""
    right = Right.PULL if TokenRight.PULL in request.auth.token.rights else Right.READ
    find(request.auth.actor, Scope.objects.all(), scope_id, right)
    return Feed.model_validate(feed(scope_id, after=query.after, limit=query.limit))
