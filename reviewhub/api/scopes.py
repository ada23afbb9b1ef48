"""The token itself, its scopes, and the scopes that an application makes for its customers."""

from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from ninja import Query, Router
from pydantic import Field

from reviewhub.actions.members import invite_customer
from reviewhub.actions.templates import create_from_template
from reviewhub.actions.withdrawals import withdraw_scope
from reviewhub.api.calls import IDEMPOTENT, Call, once
from reviewhub.api.shapes import Id, In, Out, Page, Paging, page_of
from reviewhub.models import Scope
from reviewhub.queries.access import Right, find, live_grants
from reviewhub.queries.refusals import NotVisible, Refusal

router = Router(by_alias=True)


class TokenInfo(Out):
    id: str
    name: str
    rights: list[str]
    expires_at: datetime


class ScopeInfo(Out):
    id: str
    name: str
    personal: bool
    withdrawn_at: datetime | None


class ConsumerInfo(Out):
    id: str
    name: str
    slot: str
    agent_id: str


class ScopeDetail(ScopeInfo):
    local: bool = Field(description="Whether its workspace is Local, whose agents are scripted.")
    consumers: list[ConsumerInfo]


class ScopeFilter(Paging):
    name: str | None = None


class NewScope(In):
    name: str


class NewInvitation(In):
    email: str = Field(max_length=254, examples=["owner@example.com"])


class Invitation(Out):
    link: str


class Withdrawal(In):
    reason: str = ""


class Withdrawn(Out):
    id: str


def _scopes_of(request: Call) -> Any:
    return Scope.objects.filter(id__in=live_grants(request.auth.token.id).values("scope"))


@router.get("/token", response=TokenInfo)
def get_token(request: Call) -> Any:
    """Any token. Its own rights and expiry."""
    return TokenInfo.model_validate(request.auth.token)


@router.get("/scopes", response=Page[ScopeInfo])
def list_scopes(request: Call, query: Query[ScopeFilter]) -> Any:
    """Any token. The scopes in which it acts."""
    rows = _scopes_of(request)
    named = rows if query.name is None else rows.filter(name=query.name)
    return page_of(named, query, ScopeInfo.model_validate)


@router.get("/scopes/{scope_id}", response=ScopeDetail)
def get_scope(request: Call, scope_id: Id) -> Any:
    """Any token of the scope."""
    scope = _scopes_of(request).select_related("workspace").filter(id=scope_id).first()
    if scope is None:
        raise NotVisible
    consumers = scope.consumers.filter(removed_at=None).defer("pinned").order_by("id")
    return ScopeDetail(
        **dict(ScopeInfo.model_validate(scope)),
        local=scope.workspace.is_local,
        consumers=[*map(ConsumerInfo.model_validate, consumers)],
    )


@router.post("/scopes", response={201: ScopeInfo}, openapi_extra=IDEMPOTENT)
def create_scope(request: Call, body: NewScope) -> Any:
    """Needs `create_scopes`. The scope copies the token's template, and has no owner yet."""
    actor = request.auth.actor
    made = once(request, lambda: {"id": create_from_template(actor, name=body.name).id})
    return ScopeInfo.model_validate(Scope.objects.get(id=made["id"]))


@router.post("/scopes/{scope_id}/invitations", response={201: Invitation})
def invite_owner(request: Call, scope_id: Id, body: NewInvitation) -> Any:
    """For a scope that this token created. The link is not kept, so each call makes a new one."""
    find(request.auth.actor, Scope.objects.all(), scope_id, Right.ENROL)
    try:
        validate_email(body.email)
    except ValidationError:
        raise Refusal("That is not an email address.", field="email") from None
    return Invitation(link=invite_customer(request.auth.actor, scope_id=scope_id, email=body.email))


@router.post("/scopes/{scope_id}/withdrawal", response=Withdrawn)
def withdraw_whole_scope(request: Call, scope_id: Id, body: Withdrawal) -> Any:
    """Needs `withdraw`. It cannot be undone; a repeat changes nothing."""
    withdraw_scope(request.auth.actor, scope_id=scope_id, reason=body.reason)
    return Withdrawn(id=scope_id)
