"""Sources go in; their text never comes out."""

from base64 import b64decode
from datetime import datetime
from typing import Any, Literal

from ninja import Query, Router
from pydantic import Field

from reviewhub.actions import sources, withdrawals
from reviewhub.actions.inputs import check_text
from reviewhub.api.calls import IDEMPOTENT, Call, once
from reviewhub.api.scopes import Withdrawal, Withdrawn
from reviewhub.api.shapes import Id, In, Out, Page, Paging, Time, page_of
from reviewhub.models import Scope, Source
from reviewhub.queries.access import Right, find
from reviewhub.queries.refusals import Refusal

router = Router(by_alias=True)


class SourceInfo(Out):
    id: str
    title: str
    head_number: int
    heartbeat_due_at: datetime | None
    withdrawn_at: datetime | None


class SourceFilter(Paging):
    title: str | None = None


class SourceRevisionInfo(Out):
    id: str
    number: int | None = Field(description="None until a staged revision takes effect.")
    is_staged: bool
    media_type: str
    effective_at: datetime
    added_at: datetime


class Push(In):
    title: str
    text: str | None = Field(None, description="The content. Give this or `base64`.")
    encoded: str | None = Field(None, alias="base64", description="The exact bytes of a file.")
    file_name: str = Field("", description="Its ending gives the format. Default: the title.")
    effective_at: Time | None = None
    stage: bool = Field(False, description="Let reviewers sign ahead; change nothing yet.")

    def upload(self) -> sources.Upload:
        if (self.text is None) == (self.encoded is None):
            raise Refusal("Give either `text` or `base64`.", field="text")
        try:
            data = b64decode(self.encoded or "", validate=True) or (self.text or "").encode()
        except ValueError:
            raise Refusal("That is not base64.", field="base64") from None
        if self.file_name:
            check_text(self.file_name, field="fileName", limit=255, noun="file name")
        return sources.Upload(data, self.file_name or self.title, self.effective_at)


class Pushed(Out):
    outcome: Literal["added", "revised", "confirmed", "staged", "unchanged"]
    source_id: str
    revision_id: str
    revision: int | None
    heartbeat_due_at: datetime | None


@router.get("/scopes/{scope_id}/sources", response=Page[SourceInfo])
def list_sources(request: Call, scope_id: Id, query: Query[SourceFilter]) -> Any:
    """Needs `read`."""
    scope, _ = find(request.auth.actor, Scope.objects.all(), scope_id, Right.READ)
    rows = scope.sources.filter(erased_at=None)
    titled = rows if query.title is None else rows.filter(title=query.title)
    return page_of(titled, query, SourceInfo.model_validate)


@router.post("/scopes/{scope_id}/sources", response=Pushed, openapi_extra=IDEMPOTENT)
def push_source(request: Call, scope_id: Id, body: Push) -> Any:
    """Needs `push`. Adds, revises or confirms the source with this title."""
    find(request.auth.actor, Scope.objects.all(), scope_id, Right.PUSH)

    def push() -> dict[str, Any]:
        pushed = sources.push_source(
            request.auth.actor,
            scope_id=scope_id,
            title=body.title,
            upload=body.upload(),
            stage=body.stage,
        )
        return Pushed(
            outcome=pushed.outcome,
            source_id=pushed.revision.source_id,
            revision_id=pushed.revision.id,
            revision=pushed.revision.number,
            heartbeat_due_at=pushed.revision.source.heartbeat_due_at,
        ).model_dump(mode="json")

    return Pushed(**once(request, push))


@router.get("/sources/{source_id}/revisions", response=Page[SourceRevisionInfo])
def list_source_revisions(request: Call, source_id: Id, query: Query[Paging]) -> Any:
    """Needs `read`."""
    source, _ = find(request.auth.actor, Source.objects.all(), source_id, Right.READ)
    return page_of(source.revisions.all(), query, SourceRevisionInfo.model_validate)


@router.post("/sources/{source_id}/withdrawal", response=Withdrawn)
def withdraw_source(request: Call, source_id: Id, body: Withdrawal) -> Any:
    """Needs `withdraw`. Withdraws all of its records too; a repeat changes nothing."""
    withdrawals.withdraw_source(request.auth.actor, source_id=source_id, reason=body.reason)
    return Withdrawn(id=source_id)
