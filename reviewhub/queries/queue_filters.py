"""A view of the queue: which proposals, in which order."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import urlencode

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import IsNull

from reviewhub.models import Proposal, Revision, Role, SourceRevision
from reviewhub.models.search import ProposalFlag
from reviewhub.queries.access import Right, live_memberships, scope_ids
from reviewhub.queries.actors import User
from reviewhub.queries.compiled import compiled
from reviewhub.queries.paging import first_ids, rows_after
from reviewhub.queries.queue import to_review, waiting_for_owner, wanting

Row = TypeVar("Row")
FOR_OWNER = "for_owner"
ME, NOBODY = "me", "nobody"
UNDECIDED = (
    Proposal.State.PENDING,
    Proposal.State.CHANGES_REQUESTED,
    Proposal.State.NEEDS_EVIDENCE,
)
_FLAGS = ProposalFlag.objects.filter(proposal=OuterRef("id"))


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

    @cached_property
    def query(self) -> str:
        given = urlencode([(f.name, v) for f in fields(self) if (v := getattr(self, f.name))])
        return f"?{given}" if given else ""

    @property
    def shown_state(self) -> str:
        return self.state or Proposal.State.PENDING.value

    @property
    def newest_first(self) -> bool:
        return self.sort == "newest" if self.sort else self.shown_state not in UNDECIDED

    def listed(self, user: User, after: str, limit: int) -> QuerySet[Proposal]:
        """A page of the queue."""
        for_owner = self.state == FOR_OWNER
        rows = waiting_for_owner(user) if for_owner else self._in_state()
        rows = self._narrow(user, rows)
        ids = self._first(rows, scope_ids(user), after, limit, descending=self.newest_first)
        return rows_after(Proposal.objects.filter(id__in=ids), "", descending=self.newest_first)

    def decidable(self, user: User) -> QuerySet[Proposal]:
        """Those on which this user's decision is wanted."""
        return self._to_review(user, self._decidable_anywhere(user))

    def oldest_decidable(self, user: User, limit: int) -> list[str]:
        """The IDs of the first few."""
        rows, scopes = self._decidable_anywhere(user), scope_ids(user, Right.REVIEW)
        return list(self._first(rows, scopes, "", limit, descending=False))

    def offered(self, user: User) -> QuerySet[Proposal]:
        """What "next" may open. Another's assignment stands until they sign or lose the role."""
        return self._to_review(user, self._offered_anywhere(user))

    def offered_after(
        self, user: User, after: str, limit: int, *, descending: bool = False
    ) -> QuerySet[Any, str]:
        """The IDs of the first few."""
        rows, scopes = self._offered_anywhere(user), scope_ids(user, Right.REVIEW)
        return self._first(rows, scopes, after, limit, descending=descending)

    def _first(
        self,
        rows: QuerySet[Proposal],
        scopes: QuerySet[Any, Any],
        after: str,
        limit: int,
        *,
        descending: bool,
    ) -> QuerySet[Any, str]:
        rows = rows_after(rows, after, descending=descending)
        scopes = scopes.filter(scope=self.scope) if self.scope else scopes
        if (
            self.source
            or self.flags == "flagged"
            or self.assignee not in ("", NOBODY)
            or self.state == FOR_OWNER
        ):
            # Each of these has an index that leads to fewer rows than the scope's.
            return rows.filter(scope__in=scopes).values_list("id", flat=True)[:limit]
        return first_ids(rows, scopes, limit, "-id" if descending else "id")

    def _to_review(self, user: User, rows: QuerySet[Proposal]) -> QuerySet[Proposal]:
        return to_review(user, rows.filter(scope=self.scope) if self.scope else rows)

    def _in_state(self) -> QuerySet[Proposal]:
        return Proposal.objects.filter(state=self.shown_state)

    def _decidable_anywhere(self, user: User) -> QuerySet[Proposal]:
        if self.shown_state == Proposal.State.PENDING:
            return self._narrow(user, wanting(user))
        rows = self._narrow(user, self._in_state())
        return rows if self.shown_state in UNDECIDED else rows.none()

    def _offered_anywhere(self, user: User) -> QuerySet[Proposal]:
        rows = replace(self, state="")._narrow(user, wanting(user))
        if self.assignee:
            return rows
        still_reviews = live_memberships().filter(
            person=OuterRef("assignee"), scope=OuterRef("scope"), role=Role.REVIEWER
        )
        free = Q(assignee=None) | Q(assignee=user.id) | ~Exists(still_reviews)
        # Not a join, past which SQLite would read every row before it applied a limit.
        return rows.filter(free | Exists(Revision.objects.filter(proposal=OuterRef("id"))))

    def fetch(
        self, build: Callable[..., QuerySet[Any, Row]], *arguments: Any, **constants: Any
    ) -> list[Row]:
        """As `compiled(build)`, with this filter as the keyword `chosen`."""
        # Narrowing to a source runs a query of its own, so its SQL cannot be kept.
        run = build if self.source else compiled(build)
        return list(run(*arguments, chosen=self, **constants))

    def _narrow(self, user: User, rows: QuerySet[Proposal]) -> QuerySet[Proposal]:
        """By all but the scope and the state."""
        state = Proposal.State.PENDING if self.state == FOR_OWNER else self.shown_state
        equal = {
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
        # Not `~Exists`, which PostgreSQL would answer with a hash and a sort of the whole queue.
        unflagged = IsNull(Subquery(_FLAGS.values("id")[:1]), True)
        return rows.filter(unflagged) if self.flags else rows


def is_flagged() -> Exists:
    return Exists(_FLAGS)


def reviewers_of(scope_id: str) -> dict[str, str]:
    return dict(_reviewers(scope_id))


@compiled
def _reviewers(scope_id: str) -> QuerySet[Any, tuple[str, str]]:
    reviewers = live_memberships().filter(scope=scope_id, role=Role.REVIEWER)
    return reviewers.order_by("person__name").values_list("person", "person__name")
