"""When a record expires, who disputes it, and which scopes have lost their owner."""

from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet

from reviewhub.models import Hold, Person, Proposal, Record, Revision, Role, Scope
from reviewhub.models.records import Dispute
from reviewhub.queries.access import live_memberships


def expiry_of(revision: Revision, scope: Scope) -> datetime:
    """The moment from which `standing.expired_by` holds."""
    return min(revision.expires_at, revision.checked_at + scope.freshness(revision.kind))


def open_disputes(record: Record) -> list[Dispute]:
    """Oldest first."""
    if record.disputed_at is None:
        return []
    raised = Dispute.objects.filter(revision__record=record, raised_at__gte=record.disputed_at)
    return list(raised.select_related("raised_by").order_by("id"))


def open_proposals_of(record_id: str) -> QuerySet[Proposal]:
    return Proposal.objects.filter(record_key=record_id, decided_at=None)


def ownerless_scopes() -> QuerySet[Scope]:
    """With no owner, or with a hold and no owner but a customer, who cannot clear one."""
    owners = live_memberships().filter(scope=OuterRef("id"), role=Role.OWNER)
    held = Hold.objects.filter(scope=OuterRef("id"), cleared_at=None)
    stuck = Exists(held) & ~Exists(owners.filter(person__is_customer=False))
    return Scope.objects.filter(~Exists(owners) | stuck, erased_at=None)


def possible_owners(scope_id: str) -> QuerySet[Person]:
    """An outsider, the admin included, only if no team member is left."""
    members = live_memberships().filter(scope_id=scope_id, person__is_customer=False)
    people = Person.objects.filter(is_active=True, is_customer=False)
    return people.filter(id__in=members.values("person")) if members.exists() else people
