"""The one place that decides who may do what. Every view and action goes through it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Any, TypeVar, assert_never

from django.core.exceptions import ObjectDoesNotExist
from django.db.models import Model, Q, QuerySet
from django.utils import timezone

from reviewhub.models import Membership, Role, Scope
from reviewhub.queries.actors import Actor, Command, System, User
from reviewhub.queries.refusals import Forbidden, NotVisible


class Right(Enum):
    """Each right, as the roles that hold it."""

    READ = (Role.OWNER, Role.REVIEWER, Role.CONTRIBUTOR, Role.AUDITOR)
    PROPOSE = (Role.CONTRIBUTOR, Role.REVIEWER, Role.OWNER)
    EXPORT = (Role.AUDITOR, Role.OWNER)
    OPERATE = (Role.REVIEWER, Role.OWNER)
    REVIEW = (Role.REVIEWER,)
    OWN = (Role.OWNER,)


@dataclass(frozen=True)
class Access:
    rights: frozenset[Right]

    def require(self, right: Right) -> None:
        if not self.rights:
            raise NotVisible
        if right not in self.rights:
            raise Forbidden(f"This needs the {' or '.join(right.value)} role in this scope.")

    def __getitem__(self, name: str) -> bool:
        """Lets a template ask `can.review`."""
        return Right[name.upper()] in self.rights


def live_memberships() -> QuerySet[Membership]:
    return Membership.objects.filter(
        Q(ends_at=None) | Q(ends_at__gt=timezone.now()), person__is_active=True
    )


def access_of_roles(roles: Iterable[str]) -> Access:
    held = set(roles)
    return Access(frozenset(right for right in Right if held.intersection(right.value)))


def access_of_person(person_id: str, scope_id: str) -> Access:
    memberships = live_memberships().filter(person_id=person_id, scope_id=scope_id)
    return access_of_roles(memberships.values_list("role", flat=True))


def access_of(actor: Actor, scope_id: str) -> Access:
    match actor:
        case User():
            return access_of_person(actor.id, scope_id)
        case Command():
            return Access(frozenset({Right.READ, Right.PROPOSE, Right.EXPORT}))
        case System():
            return Access(frozenset(Right))
        case _:
            assert_never(actor)


def scope_ids(user: User, right: Right = Right.READ) -> QuerySet[Membership, Any]:
    """A subquery of the scopes in which the user holds the right."""
    return live_memberships().filter(person_id=user.id, role__in=right.value).values("scope_id")


Row = TypeVar("Row", bound=Model)


def find(actor: Actor, rows: QuerySet[Row], row_id: str, right: Right) -> tuple[Row, Access]:
    """Fetches a scope, or a row that belongs to one, if the actor holds the right there."""
    try:
        row = rows.get(pk=row_id)
    except ObjectDoesNotExist:
        raise NotVisible from None
    access = access_of(actor, row_id if isinstance(row, Scope) else row.serializable_value("scope"))
    access.require(right)
    return row, access


def is_admin(actor: Actor) -> bool:
    return not isinstance(actor, User) or actor.person.is_admin


def require_admin(actor: Actor) -> None:
    if not is_admin(actor):
        raise Forbidden("This needs a site admin.")


def has_site_role(user: User) -> bool:
    """Such a person sees every journal header, and site events, but nothing inside a scope."""
    return user.person.is_admin or user.person.is_auditor
