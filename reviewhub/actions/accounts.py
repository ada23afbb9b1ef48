"""Accounts, and the links that make and open them."""

from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.db import IntegrityError

from reviewhub.actions.browser_sessions import end_sessions
from reviewhub.actions.change import SiteChange, scope_change, site_change
from reviewhub.actions.confirmations import vouchers_through
from reviewhub.actions.identities import attach_identity, detach_identity
from reviewhub.actions.inputs import check_text
from reviewhub.actions.links import (
    cancel_lapsed_invitations,
    cancel_links,
    issue_link,
    may_still_invite,
    spend_link,
)
from reviewhub.actions.tokens import end_lapsed_tokens
from reviewhub.formats.times import format_instant
from reviewhub.models import Entry, Link, Membership, Person, Role, Scope
from reviewhub.models.notices import Mailbox
from reviewhub.queries.access import Right, require_admin
from reviewhub.queries.actors import SYSTEM, Command, User
from reviewhub.queries.identities import Asserted
from reviewhub.queries.people import usable_link
from reviewhub.queries.refusals import Forbidden, NotVisible, Refusal

BY_LINK = "link"
# Per account, and for all unknown addresses together, so that a stranger cannot fill the journal.
FAILURES_JOURNALED_PER_HOUR = 10
WORKING_ROLES = (Role.OWNER, Role.REVIEWER, Role.CONTRIBUTOR)


def issue_sign_in_link(actor: Command, *, email: str = "") -> str:
    """Only the command line issues these: an admin who could would be able to sign as anyone."""
    with site_change(actor) as change:
        if not Person.objects.exists():
            return issue_link(change, Link.Purpose.FIRST_ACCOUNT, email=email.lower())
        people = Person.objects.filter(is_active=True).order_by("created_at")
        person = (
            people.filter(email=email.lower()) if email else people.filter(is_admin=True)
        ).first()
        if person is None:
            raise Refusal(f"No active account has the address {email}.")
        return issue_link(change, Link.Purpose.SIGN_IN, email=person.email)


def invite_to_site(user: User, *, email: str, roles: list[str]) -> str:
    require_admin(user)
    with site_change(user) as change:
        return issue_link(
            change,
            Link.Purpose.INVITATION,
            email=email.lower(),
            roles=roles,
        )


def cancel_invitation(user: User, *, link_id: str) -> Link:
    link = Link.objects.filter(id=link_id).first()
    if link is None or not link.is_invitation:
        raise NotVisible
    if link.scope_id is None:
        require_admin(user)
    frame = scope_change(user, link.scope_id, Right.OWN) if link.scope_id else site_change(user)
    with frame as change:
        cancel_links(change, id=link.id)
    return link


def _cancel_sign_in_links(change: SiteChange, person: Person) -> None:
    cancel_links(change, purpose=Link.Purpose.SIGN_IN, email=person.email)


def _create(change: SiteChange, person: Person, asserted: Asserted | None) -> None:
    check_text(person.name, field="name", limit=100)
    try:
        person.save(force_insert=True)
    except IntegrityError:
        raise Refusal("That address already has an account. Sign in first.") from None
    Mailbox.objects.create(person=person, digest_due_at=change.now + timedelta(days=1))
    change.log(
        "account.created",
        person.id,
        email=person.email,
        admin=person.is_admin,
        vouched_by=person.vouched_by,
    )
    if asserted:
        attach_identity(change, person, asserted)


def create_first_account(
    *, token: str, name: str, email: str, password: str = "", asserted: Asserted | None = None
) -> Person:
    link = usable_link(token)
    person = Person(
        name=name, email=email.lower(), password=make_password(password or None), is_admin=True
    )
    with site_change(User(person, BY_LINK)) as change:
        # Every first-account link is locked and ended together, so only one can ever be used.
        links = Link.objects.filter(purpose=Link.Purpose.FIRST_ACCOUNT)
        locked = list(links.select_for_update().order_by("id"))
        if link not in locked or Person.objects.exists():
            raise Refusal("The first account has already been created.")
        spend_link(change, link)
        links.update(expires_at=change.now)
        _create(change, person, asserted)
        # Scopes made before anyone had an account, such as the sample.
        for scope in Scope.objects.all():
            change.scope_id = scope.id
            Membership.objects.bulk_create(
                Membership(scope=scope, person=person, role=role) for role in WORKING_ROLES
            )
            change.log("member.changed", person.id, roles=WORKING_ROLES)
    return person


def takes_over(link: Link) -> bool:
    """A mailed link shows who owns the address. Whoever made the account may be someone else."""
    mailed = link.inviter_id == SYSTEM.id
    return mailed and any(each.vouched_by for each in Person.objects.filter(email=link.email))


def use_sign_in_link(
    *, token: str, new_password: str = "", asserted: Asserted | None = None
) -> Person:
    link = usable_link(token)
    person = Person.objects.filter(email=link.email, is_active=True).first()
    if link.purpose != Link.Purpose.SIGN_IN or person is None:
        raise Refusal("This link signs nobody in.")
    hashed = make_password(new_password) if new_password else ""
    with site_change(User(person, BY_LINK)) as change:
        spend_link(change, link)
        _cancel_sign_in_links(change, person)
        if takes_over(link):
            end_credentials(change, person)
        if hashed:
            _set_password(change, person, hashed)
        if asserted:
            attach_identity(change, person, asserted)
    return person


def _set_password(change: SiteChange, person: Person, hashed: str) -> None:
    """Any change of it ends the person's browser sessions too."""
    person.password = hashed
    person.save(update_fields=["password"])
    change.log("account.password_changed", person.id)


def end_credentials(change: SiteChange, person: Person) -> None:
    _set_password(change, person, make_password(None))
    detach_identity(change, person)


def end_what_was_lent(change: SiteChange, person_id: str) -> None:
    """The tokens and invitations that a person's roles no longer back."""
    end_lapsed_tokens(change, person_id)
    cancel_lapsed_invitations(change, person_id)


def log_roles(change: SiteChange, person_id: str) -> None:
    held = list(Membership.objects.filter(scope=change.scope_id, person=person_id))
    ends = [format_instant(each.ends_at) for each in held if each.ends_at]
    roles = sorted(each.role for each in held)
    change.log("member.changed", person_id, roles=roles, **({"ends_at": ends[0]} if ends else {}))
    end_what_was_lent(change, person_id)


def accept_invitation(
    *,
    token: str,
    user: User | None,
    name: str = "",
    password: str = "",
    asserted: Asserted | None = None,
) -> Person:
    """Without `user` it makes the account. It never opens an existing one: the inviter holds it."""
    link = usable_link(token)
    if not link.is_invitation:
        raise Refusal("This link is not an invitation.")
    if user and user.person.email != link.email:
        raise Forbidden("This invitation is for another address. Sign out first.")
    if asserted and asserted.email != link.email:
        raise Refusal(
            f"This invitation is for {link.email}, but the sign-on provider knows you as "
            f"{asserted.email or 'someone with no address'}."
        )
    person = (
        user.person
        if user
        else Person(name=name, email=link.email, password=make_password(password or None))
    )
    actor = user or User(person, BY_LINK)
    with (
        scope_change(actor, link.scope_id, None) if link.scope_id else site_change(actor) as change
    ):
        if not may_still_invite(link):
            raise Refusal("Whoever sent this invitation may no longer invite. Ask for a new one.")
        spend_link(change, link)
        as_customer = link.purpose == Link.Purpose.CUSTOMER
        if user is None:
            person.is_customer = as_customer
            person.vouched_by = vouchers_through(link.inviter_id)
            _create(change, person, asserted)
        elif not Person.objects.filter(id=person.id, is_customer=as_customer).exists():
            # A colleague's roles come with every tool, also in a scope that they own as a customer.
            raise Refusal(
                "One account cannot be both a customer's and a team member's. "
                "Ask for an invitation to another address."
            )
        if link.scope_id:
            for role in link.roles:
                ends_at = link.roles_end_at if role == Role.AUDITOR else None
                Membership.objects.update_or_create(
                    scope_id=link.scope_id, person=person, role=role, defaults={"ends_at": ends_at}
                )
            log_roles(change, person.id)
        elif link.roles:
            # Read again, or the save would undo what an admin has just changed.
            person = Person.objects.select_for_update(no_key=True).get(id=person.id)
            person.is_admin |= "admin" in link.roles
            person.is_auditor |= "auditor" in link.roles
            save_site_roles(change, person)
    return person


def save_site_roles(change: SiteChange, person: Person) -> None:
    if person.is_customer and (person.is_admin or person.is_auditor):
        person.is_customer = False
        # One that was mailed to a customer must not open more than a customer's page.
        _cancel_sign_in_links(change, person)
    person.save(update_fields=["is_admin", "is_auditor", "is_active", "is_customer"])
    change.log(
        "account.changed",
        person.id,
        admin=person.is_admin,
        auditor=person.is_auditor,
        active=person.is_active,
    )


def change_account(user: User, *, person_id: str, admin: bool, auditor: bool, active: bool) -> None:
    require_admin(user)
    with site_change(user) as change:
        # Locked, so two admins cannot each remove the other.
        admins = Person.objects.filter(is_admin=True, is_active=True).order_by("id")
        admin_ids = {each.id for each in admins.select_for_update(no_key=True)}
        if user.id not in admin_ids:
            raise Forbidden("You are no longer a site admin.")
        person = Person.objects.filter(id=person_id).first()
        if person is None:
            raise NotVisible
        if admin_ids == {person.id} and not (admin and active):
            raise Refusal("This is the only admin. Make someone else an admin first.")
        person.is_admin, person.is_auditor, person.is_active = admin, auditor, active
        save_site_roles(change, person)
        end_what_was_lent(change, person.id)
        if not active:
            # For good, so that reactivating the account revives neither.
            end_sessions(person.id)
            cancel_links(change, email=person.email)


def note_account_event(user: User, action: str, **detail: str) -> None:
    """For what allauth does itself: signing in and out, passwords and second factors."""
    with site_change(user) as change:
        change.log(action, user.id, signed_in_with=user.signed_in_with, **detail)


def note_failed_sign_in(*, email: str, factor: str) -> None:
    """What was typed is not kept: people type passwords into the address field."""
    person_id = Person.objects.filter(email=email.lower()).values_list("id", flat=True).first()
    action, subject_id = "account.sign_in_failed", person_id or ""
    with site_change(SYSTEM) as change:
        earlier = Entry.objects.filter(action=action, subject_id=subject_id).order_by("-index")
        times = earlier.values_list("time", flat=True)[:FAILURES_JOURNALED_PER_HOUR]
        recent = sum(time > change.now - timedelta(hours=1) for time in times)
        if recent < FAILURES_JOURNALED_PER_HOUR:
            change.log(action, subject_id, outcome="refused", factor=factor)
