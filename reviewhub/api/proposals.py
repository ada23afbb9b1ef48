"""Proposing a claim, and following what became of it."""

from datetime import datetime
from typing import Any, Literal

from ninja import Query, Router, Status
from pydantic import Field

from reviewhub.actions.blind_quotes import without_verdict
from reviewhub.actions.drafting import Draft
from reviewhub.actions.evidence import propose_unsourced
from reviewhub.actions.proposals import Repeated, propose
from reviewhub.api.calls import IDEMPOTENT, Call, once
from reviewhub.api.problems import Problem
from reviewhub.api.shapes import Id, In, Out, Page, Paging, Time, page_of
from reviewhub.models import Proposal, Scope
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import Token
from reviewhub.queries.refusals import NotVisible, Refusal

router = Router(by_alias=True)
_MISQUOTED = "The quote is not in the source."
KindName = Literal["fact", "preference", "project_rule"]


class NewProposal(In):
    claim: str
    kind: KindName = "fact"
    source_id: Id | None = Field(None, description="Without one, the claim waits for evidence.")
    quote: str = Field("", description="The words of the source that support the claim.")
    is_pointer: bool = Field(False, description="`quote` says where to look instead.")
    valid_from: Time | None = None


class Proposed(Out):
    id: str
    record_id: str
    state: Proposal.State
    created: bool = Field(description="False if the same claim was already waiting.")


class ProposalInfo(Out):
    id: str
    scope_id: str
    record_id: str
    state: Proposal.State
    kind: str
    source_revision_id: str | None
    proposed_by: str
    proposed_at: datetime
    decided_at: datetime | None
    reason: str = Field(description="The reviewer's words, only for the token that proposed it.")


class ProposalFilter(Paging):
    state: Proposal.State | None = None


def _info(proposal: Proposal, actor: Token) -> ProposalInfo:
    return ProposalInfo(
        id=proposal.id,
        scope_id=proposal.scope_id,
        record_id=proposal.record_key,
        state=Proposal.State(proposal.state),
        kind=proposal.kind,
        source_revision_id=proposal.source_revision_id,
        proposed_by=proposal.proposed_by,
        proposed_at=proposal.proposed_at,
        decided_at=proposal.decided_at,
        reason=proposal.reason if proposal.proposed_by == actor.id else "",
    )


def _propose(actor: Token, scope: Scope, body: NewProposal) -> Proposal:
    if body.source_id is None:
        return propose_unsourced(
            actor,
            scope_id=scope.id,
            claim=body.claim,
            kind=body.kind,
            quote=body.quote,
            valid_from=body.valid_from,
        )
    if not scope.sources.filter(id=body.source_id).exists():
        raise NotVisible
    draft = Draft(body.claim, body.kind, body.quote, body.is_pointer, valid_from=body.valid_from)
    draft = without_verdict(actor, body.source_id, draft)
    try:
        return propose(actor, source_id=body.source_id, draft=draft)
    except Refusal as refusal:
        # Without the closest passage, in case the source was revised just now.
        if str(refusal).startswith(_MISQUOTED):
            raise Refusal(_MISQUOTED, field="quote") from None
        raise


@router.post(
    "/scopes/{scope_id}/proposals",
    response={200: Proposed, 201: Proposed},
    openapi_extra=IDEMPOTENT,
)
def create_proposal(request: Call, scope_id: Id, body: NewProposal) -> Any:
    """Needs `propose`. A claim that is already waiting gives 200 and that proposal's ID."""
    actor = request.auth.actor
    scope, _ = find(actor, Scope.objects.all(), scope_id, Right.PROPOSE)

    def act() -> dict[str, Any]:
        try:
            made, created = _propose(actor, scope, body), True
        except Repeated as repeated:
            earlier = repeated.earlier
            if earlier is None or not earlier.is_open:
                earlier_id = earlier.id if earlier else ""
                raise Problem(409, str(repeated), field="claim", proposalId=earlier_id) from None
            made, created = earlier, False
        return {
            "id": made.id,
            "record_id": made.record_key,
            "state": made.state,
            "created": created,
        }

    reply = Proposed(**once(request, act))
    return Status(201 if reply.created else 200, reply)


@router.get("/scopes/{scope_id}/proposals", response=Page[ProposalInfo])
def list_proposals(request: Call, scope_id: Id, query: Query[ProposalFilter]) -> Any:
    """Needs `read`."""
    actor = request.auth.actor
    scope, _ = find(actor, Scope.objects.all(), scope_id, Right.READ)
    rows = scope.proposals.defer("claim", "quote")
    in_state = rows.filter(state=query.state) if query.state else rows
    return page_of(in_state, query, lambda proposal: _info(proposal, actor))


@router.get("/proposals/{proposal_id}", response=ProposalInfo)
def get_proposal(request: Call, proposal_id: Id) -> Any:
    """Needs `read`."""
    proposal, _ = find(request.auth.actor, Proposal.objects.all(), proposal_id, Right.READ)
    return _info(proposal, request.auth.actor)
