"""A view of the queue: which proposals, in which order."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar
from urllib.parse import urlencode

from django.db.models import Exists, OuterRef, Q, QuerySet

from reviewhub.models import Proposal, Role, SourceRevision
from reviewhub.models.search import ProposalFlag
from reviewhub.queries.access import Right, live_memberships
from reviewhub.queries.actors import User
from reviewhub.queries.compiled import compiled
from reviewhub.queries.queue import proposals_for, waiting_for, waiting_for_owner

Row = TypeVar("Row")
FOR_OWNER = "for_owner"
ME, NOBODY = "me", "nobody"
UNDECIDED = (
    Proposal.State.PENDING,
    Proposal.State.CHANGES_REQUESTED,
    Proposal.State.NEEDS_EVIDENCE,
)


@dataclass(frozen=True)
class Filter:
    """Each field is a parameter of the address. Empty means any, or the default."""

    state: str = ""
    scope: str = ""
    source: str = ""
    kind: str = ""
    purpose: str = ""
    proposer: str = ""
    flags: str = ""
    assignee: str = ""
    sort: str = ""

    @property
    def query(self) -> str:
        given = urlencode({name: value for name, value in vars(self).items() if value})
        return f"?{given}" if given else ""

    @property
    def shown_state(self) -> str:
        return self.state or Proposal.State.PENDING.value

    @property
    def newest_first(self) -> bool:
        return self.sort == "newest" if self.sort else self.shown_state not in UNDECIDED

    def listed(self, user: User) -> QuerySet[Proposal]:
        if self.state == FOR_OWNER:
            return self._narrow(user, waiting_for_owner(user))
        return self._narrow(user, proposals_for(user, self.shown_state))

    def decidable(self, user: User) -> QuerySet[Proposal]:
        """Those on which this user's decision is wanted."""
        if self.shown_state == Proposal.State.PENDING:
            return self._narrow(user, waiting_for(user))
        rows = self._narrow(user, proposals_for(user, self.shown_state, Right.REVIEW))
        return rows if self.shown_state in UNDECIDED else rows.none()

    def offered(self, user: User) -> QuerySet[Proposal]:
        """What "next" may open. Another's assignment stands until they sign or lose the role."""
        rows = replace(self, state="").decidable(user)
        if self.assignee:
            return rows
        still_reviews = live_memberships().filter(
            person=OuterRef("assignee"), scope=OuterRef("scope"), role=Role.REVIEWER
        )
        free = Q(assignee=None) | Q(assignee=user.id) | ~Exists(still_reviews)
        return rows.filter(free | Q(revision__isnull=False))

    def fetch(
        self, build: Callable[..., QuerySet[Any, Row]], *arguments: Any, **constants: Any
    ) -> list[Row]:
        """As `compiled(build)`, with this filter as the keyword `chosen`."""
        # Narrowing to a source runs a query of its own, so its SQL cannot be kept.
        run = build if self.source else compiled(build)
        return list(run(*arguments, chosen=self, **constants))

    def _narrow(self, user: User, rows: QuerySet[Proposal]) -> QuerySet[Proposal]:
        state = Proposal.State.PENDING if self.state == FOR_OWNER else self.shown_state
        equal = {
            "scope": self.scope,
            "kind": self.kind,
            "purpose": self.purpose,
            "proposed_by": self.proposer,
        }
        if given := {column: value for column, value in equal.items() if value}:
            rows = rows.filter(**given)
        if self.source:
            # Named outright: nearly always it is one revision, whose index needs no sorting.
            in_state = Proposal.objects.filter(source_revision=OuterRef("id"), state=state)
            cited = SourceRevision.objects.filter(Exists(in_state), source=self.source)
            rows = rows.filter(source_revision__in=list(cited.values_list("id", flat=True)))
        if self.assignee:
            person = {ME: user.id, NOBODY: None}.get(self.assignee, self.assignee)
            rows = rows.filter(assignee=person)
        if self.flags == "flagged":
            return rows.filter(id__in=ProposalFlag.objects.values("proposal"))
        return rows.filter(~is_flagged()) if self.flags else rows


def is_flagged() -> Exists:
    return Exists(ProposalFlag.objects.filter(proposal=OuterRef("id")))


def reviewers_of(scope_id: str) -> dict[str, str]:
    return dict(_reviewers(scope_id))


@compiled
def _reviewers(scope_id: str) -> QuerySet[Any, tuple[str, str]]:
    reviewers = live_memberships().filter(scope=scope_id, role=Role.REVIEWER)
    return reviewers.order_by("person__name").values_list("person", "person__name")
