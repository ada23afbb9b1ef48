"""A scope as its owner's plain page tells it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from reviewhub.models import Proposal, Scope
from reviewhub.models.erasures import ErasureItem
from reviewhub.queries.actors import User
from reviewhub.queries.candidates import (
    UNRESOLVED,
    Candidate,
    awaits_owner,
    build_candidates,
    reviewable,
)
from reviewhub.queries.overview import claims_of
from reviewhub.queries.recipients import recipients_of
from reviewhub.queries.sources import consumers_of
from reviewhub.queries.standing import RETIRED, Standing, head_revisions_of

SHOWN = 20
_PLAIN: dict[str, str] = {
    Standing.CURRENT: "In use",
    Standing.STORING: "Being saved",
    Standing.WITHDRAWN: "No longer used",
    Standing.SUPERSEDED: "No longer used",
    Standing.UNPERMITTED: "Paused until you agree",
    Standing.EXPIRED: "Paused: may be out of date",
    Standing.SOURCE_CHANGED: "Paused: may be out of date",
    Standing.SOURCE_SILENT: "Paused: may be out of date",
    Standing.NOT_YET_VALID: "Starts later",
    Standing.FROZEN: "Paused until you have checked this page",
}


@dataclass(frozen=True)
class Question:
    proposal: Proposal
    # None for a claim without evidence.
    candidate: Candidate | None

    @property
    def waits_for(self) -> str:
        """The owner's "answer", or before that their "consent" or the review of "others"."""
        if self.proposal.signed_at:
            return "answer" if awaits_owner(self.proposal) else "others"
        if self.candidate is None or self.candidate.blocker in ("", UNRESOLVED):
            return "answer"
        return "others" if self.candidate.permission else "consent"


def remembered(scope_id: str, now: datetime) -> QuerySet[Any, Any]:
    heads = head_revisions_of(scope_id).filter(record__erased_at=None, scope__erased_at=None)
    return claims_of(heads, now, "proposal__quote", "accepted_at", "record__superseded_by")


def describe(rows: list[Any]) -> list[dict[str, Any]]:
    recipients = recipients_of([row["record_id"] for row in rows])
    return [
        {
            **row,
            "status": _PLAIN.get(row["standing"], "Paused while it is checked"),
            "retired": row["standing"] in RETIRED,
            "recipients": recipients[row["record_id"]],
        }
        for row in rows
    ]


def overview_of(user: User, scope: Scope, now: datetime) -> dict[str, Any]:
    states = (Proposal.State.PENDING, Proposal.State.NEEDS_EVIDENCE)
    found = list(reviewable().filter(scope=scope, state__in=states).order_by("-id")[: SHOWN + 1])
    cited = [(each, now) for each in found[:SHOWN] if each.source_revision_id]
    candidates = {each.proposal.id: each for each in build_candidates(user, scope, cited)}
    erasing = ErasureItem.objects.filter(target_id__in=[OuterRef("id"), OuterRef("record_key")])
    declined = scope.proposals.filter(~Exists(erasing), state=Proposal.State.REJECTED)
    live = scope.permissions.filter(revoked_at=None)
    return {
        "questions": [Question(each, candidates.get(each.id)) for each in found[:SHOWN]],
        "more_questions": len(found) > SHOWN,
        "declined": declined.order_by("-id").values("id", "claim")[:SHOWN],
        "consumers": consumers_of(scope.id),
        "agreed": None if scope.awaits_extension else live.filter(source=None).last(),
        "permits_some": live.exists(),
        "erasures": list(scope.erasures.defer("envelope", "cited").order_by("-id")[:100]),
        "erasing": scope.erasures.filter(finished_at=None).exists(),
    }
