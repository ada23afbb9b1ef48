"""Who belongs to a scope."""

from datetime import datetime

from reviewhub.actions.accounts import log_roles
from reviewhub.actions.browser_sessions import end_sessions
from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.links import cancel_links, issue_link
from reviewhub.models import Link, Membership, Person, Role
from reviewhub.queries.access import Right, live_memberships, require_admin
from reviewhub.queries.actors import Actor, Token, User
from reviewhub.queries.lifecycle import ownerless_scopes, possible_owners
from reviewhub.queries.refusals import NotVisible, Refusal, Stale


def invite(
    user: User,
    *,
    scope_id: str,
    email: str,
    roles: list[str],
    audit_ends_at: datetime | None = None,
) -> str:
    """Returns the link, which is shown once."""
    with scope_change(user, scope_id, Right.OWN) as change:
        if not roles:
            raise Refusal("Choose at least one role.", field="roles")
        if audit_ends_at and Role.AUDITOR not in roles:
            raise Refusal("Only the auditor role can have an end date.", field="audit_ends_at")
        if audit_ends_at and audit_ends_at <= change.now:
            raise Refusal("That date has passed.", field="audit_ends_at")
        return issue_link(
            change,
            Link.Purpose.INVITATION,
            email=email.lower(),
            scope=change.scope,
            roles=[Role(role) for role in roles],
            roles_end_at=audit_ends_at,
        )


def invite_customer(actor: Actor, *, scope_id: str, email: str) -> str:
    """Whoever accepts owns and reviews the scope from one plain page. The link is shown once."""
    by_token = isinstance(actor, Token)
    with scope_change(actor, scope_id, Right.ENROL if by_token else Right.OWN) as change:
        if not change.scope.personal:
            raise Refusal("A customer's scope must be marked as personal in its policy.")
        if change.scope.withdrawn_at:
            raise Refusal("This scope has been withdrawn.")
        # Or an application could hand one customer's memory to somebody else.
        if by_token and change.scope.memberships.filter(role=Role.OWNER).exists():
            raise Stale("This scope has an owner, who alone can invite anyone.")
        cancel_links(change, scope_id=scope_id, purpose=Link.Purpose.CUSTOMER)
        return issue_link(
            change,
            Link.Purpose.CUSTOMER,
            email=email.lower(),
            scope=change.scope,
            roles=[Role.OWNER, Role.REVIEWER],
        )


def set_roles(user: User, *, scope_id: str, person_id: str, roles: list[str]) -> None:
    """With no roles, the person leaves the scope."""
    with scope_change(user, scope_id, Right.OWN) as change:
        held = Membership.objects.filter(scope_id=scope_id, person_id=person_id)
        email = held.values_list("person__email", flat=True).first()
        if email is None:
            raise NotVisible
        # An unused invitation would let them take back what is being removed.
        cancel_links(change, scope_id=scope_id, email=email)
        held.exclude(role__in=roles, id__in=live_memberships().filter(scope_id=scope_id)).delete()
        for role in roles:
            Membership.objects.get_or_create(
                scope_id=scope_id, person_id=person_id, role=Role(role)
            )
        if not live_memberships().filter(scope_id=scope_id, role=Role.OWNER).exists():
            raise Refusal("A scope needs an owner. Make someone else an owner first.")
        log_roles(change, person_id)
        if not roles and person_id != user.id:
            end_sessions(person_id)
            cancel_links(change, purpose=Link.Purpose.SIGN_IN, email=email)


def give_role(change: Change, person_id: str, role: Role) -> None:
    _, added = Membership.objects.get_or_create(scope=change.scope, person_id=person_id, role=role)
    if added:
        log_roles(change, person_id)


def transfer_ownership(user: User, *, scope_id: str, person_id: str) -> None:
    """The giver keeps their other roles. What they signed as owner stands until it is revoked."""
    with scope_change(user, scope_id, Right.OWN) as change:
        member = live_memberships().filter(scope_id=scope_id, person_id=person_id)
        if person_id == user.id or not member.exists():
            raise Refusal("Choose another member of this scope. Invite them first if need be.")
        change.log("scope.transferred", scope_id, related=[user.id, person_id])
        give_role(change, person_id, Role.OWNER)
        cancel_links(change, scope_id=scope_id, email=user.person.email)
        change.scope.memberships.filter(person_id=user.id, role=Role.OWNER).delete()
        log_roles(change, user.id)


def appoint_owner(user: User, *, scope_id: str, email: str) -> Person:
    """For a scope that nobody can look after. Its pages say so from then on."""
    require_admin(user)
    with scope_change(user, scope_id, None) as change:
        if not ownerless_scopes().filter(id=scope_id).exists():
            raise Stale("This scope has an owner, who alone can give it another.")
        person = possible_owners(scope_id).filter(email=email.lower()).first()
        if person is None:
            raise Refusal(
                "Name an active member of the scope or, if none is left, any active account.",
                field="email",
            )
        change.log("scope.owner_appointed", scope_id, related=[person.id])
        give_role(change, person.id, Role.OWNER)
        change.scope.owner_appointed_at = change.now
        change.scope.save(update_fields=["owner_appointed_at"])
    return person
