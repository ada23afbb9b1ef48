"""Who belongs to a scope."""

from datetime import datetime

from reviewhub.actions.accounts import cancel_links, issue_link
from reviewhub.actions.change import scope_change
from reviewhub.models import Link, Membership, Role
from reviewhub.queries.access import Right, live_memberships
from reviewhub.queries.actors import User
from reviewhub.queries.refusals import NotVisible, Refusal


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
            invited_by=user.person,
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
        held.exclude(role__in=roles, id__in=live_memberships()).delete()
        for role in roles:
            Membership.objects.get_or_create(
                scope_id=scope_id, person_id=person_id, role=Role(role)
            )
        if not live_memberships().filter(scope_id=scope_id, role=Role.OWNER).exists():
            raise Refusal("A scope needs an owner. Make someone else an owner first.")
        change.log("member.changed", person_id, roles=sorted(roles))
