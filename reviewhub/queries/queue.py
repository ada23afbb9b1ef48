"""The proposals that wait for a decision."""

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import Exact

from reviewhub.models import Approval, Proposal, Scope, SourceRevision
from reviewhub.queries.access import Right, scope_ids
from reviewhub.queries.actors import User

# Those that today's policy counts.
_APPROVALS = Approval.objects.filter(
    Q(revision__scope__require_passkey=False) | ~Q(assertion=b""), revision__proposal=OuterRef("id")
)
_TWICE = _APPROVALS.values("revision").annotate(count=Count("id")).filter(count__gt=1)
# Not a join, which would let the planner give up the order of the queue's index.
_REQUIRED = Subquery(Scope.objects.filter(id=OuterRef("scope")).values("signatures_required"))
_ONE_IS_ENOUGH = Q(Exact(_REQUIRED, 1))
# The policy may have changed either way since it was signed.
_LACKS_A_SIGNATURE = Q(signed_at=None) | ~Exists(_APPROVALS) | (~_ONE_IS_ENOUGH & ~Exists(_TWICE))


def wanting(user: User) -> QuerySet[Proposal]:
    """Pending in anyone's scope, and in want of this user's signature or their click."""
    return Proposal.objects.filter(
        _ONE_IS_ENOUGH | ~Exists(_APPROVALS.filter(approver_id=user.id)),
        _LACKS_A_SIGNATURE,
        state=Proposal.State.PENDING,
    )


def to_review(user: User, rows: QuerySet[Proposal]) -> QuerySet[Proposal]:
    return rows.filter(scope__in=scope_ids(user, Right.REVIEW))


def waiting_for(user: User) -> QuerySet[Proposal]:
    return to_review(user, wanting(user))


def waiting_for_owner(user: User) -> QuerySet[Proposal]:
    """Fully signed, in a scope that the user owns, and in want of an acknowledgement."""
    changed = ~Q(claim=F("replaces__proposal__claim"), kind=F("replaces__kind"))
    return Proposal.objects.filter(
        changed | Q(replaces__record__withdrawn_at__isnull=False),
        scope__in=scope_ids(user, Right.OWN),
        signed_at__isnull=False,
        decided_at=None,
        acknowledged_by="",
        replaces__isnull=False,
    )


def revisions_to_review(user: User) -> QuerySet[SourceRevision]:
    """New and staged source revisions with proposals that lack a signature."""
    unsigned = Proposal.objects.filter(
        source_revision=OuterRef("id"), state=Proposal.State.PENDING, signed_at=None
    )
    return SourceRevision.objects.filter(
        Q(number=None, discarded_at=None) | Q(number__gt=1, number=F("source__head_number")),
        Exists(unsigned) | Q(reconciling=True),
        source__scope__in=scope_ids(user, Right.REVIEW),
        source__withdrawn_at=None,
    )
