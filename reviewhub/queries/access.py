"""The one place that decides who may do what. Every view and action goes through it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeVar, assert_never

from django.db.models import Exists, Model, OuterRef, Q, QuerySet
from django.utils import timezone

from reviewhub.models import Membership, Role, Scope
from reviewhub.models.tokens import ApiToken, Grant, TokenRight
from reviewhub.queries.actors import COMMAND, SYSTEM, Actor, Command, System, Token, User
from reviewhub.queries.compiled import compiled
from reviewhub.queries.refusals import Forbidden, NotVisible


class Right(Enum):
    READ = auto()
    PROPOSE = auto()
    # Adding and revising sources, which then count as evidence.
    PUSH = auto()
    EXPORT = auto()
    OPERATE = auto()
    REVIEW = auto()
    OWN = auto()
    DELIVER = auto()
    PULL = auto()
    WITHDRAW = auto()
    # Inviting the owner of a scope that the token created.
    ENROL = auto()
    # An owner's say over what is remembered: consent, statements, acknowledgement and erasure.
    CONSENT = auto()
    # Approving and rejecting, without a reviewer's other tools.
    DECIDE = auto()
    RECEIPT = auto()

    @property
    def roles(self) -> tuple[Role, ...]:
        return _ROLES[self]


_ROLES: dict[Right, tuple[Role, ...]] = {
    Right.READ: (Role.OWNER, Role.REVIEWER, Role.CONTRIBUTOR, Role.AUDITOR),
    Right.PROPOSE: (Role.CONTRIBUTOR, Role.REVIEWER, Role.OWNER),
    Right.PUSH: (Role.CONTRIBUTOR, Role.REVIEWER, Role.OWNER),
    Right.EXPORT: (Role.AUDITOR, Role.OWNER),
    Right.OPERATE: (Role.REVIEWER, Role.OWNER),
    Right.REVIEW: (Role.REVIEWER,),
    Right.OWN: (Role.OWNER,),
    Right.DELIVER: (Role.REVIEWER,),
    Right.PULL: (),
    Right.WITHDRAW: (Role.OWNER,),
    Right.ENROL: (),
    Right.CONSENT: (Role.OWNER,),
    Right.DECIDE: (Role.REVIEWER,),
    Right.RECEIPT: tuple(Role),
}
# All that a customer's roles give them: what their own page offers.
_OF_CUSTOMERS = frozenset({Right.CONSENT, Right.DECIDE, Right.WITHDRAW, Right.RECEIPT})
_NOT_FOR_CUSTOMERS = "Your account can only see and change what is remembered about you."
# What each right of a token allows in a scope, and what its maker must hold there.
_LENT: dict[str, tuple[Right, Right]] = {
    TokenRight.READ: (Right.READ, Right.READ),
    TokenRight.PROPOSE: (Right.PROPOSE, Right.PROPOSE),
    TokenRight.PUSH: (Right.PUSH, Right.PUSH),
    TokenRight.PULL: (Right.PULL, Right.OPERATE),
    TokenRight.DELIVER: (Right.DELIVER, Right.DELIVER),
    TokenRight.WITHDRAW: (Right.WITHDRAW, Right.WITHDRAW),
}


@dataclass(frozen=True)
class Access:
    rights: frozenset[Right]
    of_token: bool = False
    of_customer: bool = False

    def require(self, right: Right) -> None:
        if not self.rights and not self.of_token:
            raise NotVisible
        if right in self.rights:
            return
        if self.of_customer:
            raise Forbidden(_NOT_FOR_CUSTOMERS)
        if self.of_token or not right.roles:
            raise Forbidden(_token_needs(right))
        raise Forbidden(f"This needs the {' or '.join(right.roles)} role in this scope.")

    def __getitem__(self, name: str) -> bool:
        """Lets a template ask `can.review`."""
        return Right[name.upper()] in self.rights


def _token_needs(right: Right) -> str:
    if right is Right.ENROL:
        return "Only the token that created this scope can do this."
    names = [name for name, (allowed, _) in _LENT.items() if allowed is right]
    return f"This needs a token with the {names[0]} right." if names else "No token can do this."


def live_memberships() -> QuerySet[Membership]:
    return Membership.objects.filter(
        Q(ends_at=None) | Q(ends_at__gt=timezone.now()), person__is_active=True
    )


@compiled
def _held(person_id: str, scope_id: str) -> QuerySet[Membership, tuple[str, bool]]:
    memberships = live_memberships().filter(person_id=person_id, scope_id=scope_id)
    return memberships.values_list("role", "person__is_customer")


def access_of_person(person_id: str, scope_id: str) -> Access:
    held = dict(_held(person_id, scope_id))
    rights = frozenset(right for right in Right if held.keys() & right.roles)
    if any(held.values()):
        return Access(rights & _OF_CUSTOMERS, of_customer=True)
    return Access(rights)


def needed_to_lend(rights: Iterable[str]) -> list[Right]:
    """What the maker of a token with these rights must hold in each scope that they give it."""
    return [_LENT[name][1] for name in rights if name in _LENT]


def live_grants(token_id: str) -> QuerySet[Grant]:
    """The scopes in which the token acts now."""
    return _grants_in_force(token_id).filter(is_template=False)


def live_template(token_id: str) -> Grant | None:
    return _grants_in_force(token_id).filter(is_template=True).first()


def _grants_in_force(token_id: str) -> QuerySet[Grant]:
    live = ApiToken.objects.filter(revoked_at=None, paused_at=None, expires_at__gt=timezone.now())
    token = live.select_related("made_by").filter(id=token_id).first()
    return backed_grants(token) if token else Grant.objects.none()


def backed_grants(token: ApiToken) -> QuerySet[Grant]:
    """Those for which the token's maker still holds all that they lent."""
    grants = Grant.objects.filter(token=token)
    if token.made_by is None:
        return grants
    needs_admin = TokenRight.CREATE_SCOPES in token.rights
    if not token.made_by.is_active or (needs_admin and not token.made_by.is_admin):
        return grants.none()
    held = live_memberships().filter(person=token.made_by, scope=OuterRef("scope"))
    lent = [Exists(held.filter(role__in=each.roles)) for each in needed_to_lend(token.rights)]
    return grants.filter(Q(created_scope=True) | Q(Exists(held), *lent))


def _access_of_token(token_id: str, scope_id: str) -> Access:
    grant = live_grants(token_id).filter(scope=scope_id).select_related("token").first()
    if grant is None:
        return Access(frozenset())
    rights = {_LENT[name][0] for name in grant.token.rights if name in _LENT}
    return Access(frozenset(rights | ({Right.ENROL} if grant.created_scope else set())), True)


def access_of(actor: Actor, scope_id: str) -> Access:
    match actor:
        case User():
            return access_of_person(actor.id, scope_id)
        case Token():
            return _access_of_token(actor.id, scope_id)
        case Command():
            return Access(frozenset({Right.READ, Right.PROPOSE, Right.PUSH, Right.EXPORT}))
        case System():
            return Access(frozenset(Right))
        case _:
            assert_never(actor)


def access_of_id(actor_id: str, scope_id: str) -> Access:
    """For checking again, when the work is done, whoever asked for it."""
    if actor_id in (COMMAND.id, SYSTEM.id):
        return access_of(COMMAND if actor_id == COMMAND.id else SYSTEM, scope_id)
    if actor_id.startswith("tok_"):
        return _access_of_token(actor_id, scope_id)
    return access_of_person(actor_id, scope_id)


def scope_ids(user: User, right: Right = Right.READ) -> QuerySet[Membership, Any]:
    """A subquery of the scopes in which the user has a role for the right.

    A customer's scopes count too, for their mail. No page that lists by it is open to them.
    """
    return live_memberships().filter(person_id=user.id, role__in=right.roles).values("scope_id")


Row = TypeVar("Row", bound=Model)


def find(actor: Actor, rows: QuerySet[Row], row_id: str, right: Right) -> tuple[Row, Access]:
    """Fetches a scope, or a row that belongs to one, if the actor holds the right there."""
    return only(actor, list(rows.filter(pk=row_id).order_by()), right)


def only(actor: Actor, found: Sequence[Row], right: Right) -> tuple[Row, Access]:
    """As `find`, for the result of a lookup by ID."""
    if not found:
        raise NotVisible
    row = found[0]
    access = access_of(actor, row.pk if isinstance(row, Scope) else row.serializable_value("scope"))
    access.require(right)
    return row, access


def is_admin(actor: Actor) -> bool:
    return actor.person.is_admin if isinstance(actor, User) else isinstance(actor, Command | System)


def require_admin(actor: Actor) -> None:
    if not is_admin(actor):
        raise Forbidden("This needs a site admin.")


def require_colleague(user: User) -> None:
    if user.person.is_customer:
        raise Forbidden(_NOT_FOR_CUSTOMERS)


def has_site_role(user: User) -> bool:
    """Such a person sees every journal header, and site events, but nothing inside a scope."""
    return user.person.is_admin or user.person.is_auditor
