"""Linking an account to its identity at the single sign-on provider, and unlinking it."""

from django.db import IntegrityError

from reviewhub.actions.browser_sessions import end_sessions
from reviewhub.actions.change import SiteChange, site_change
from reviewhub.actions.confirmations import confirm
from reviewhub.models import Person
from reviewhub.models.people import Identity
from reviewhub.queries.actors import User
from reviewhub.queries.identities import BY_OIDC, Asserted, has_password
from reviewhub.queries.refusals import Refusal


def attach_identity(change: SiteChange, person: Person, asserted: Asserted) -> None:
    """It takes the place of any other."""
    detach_identity(change, person)
    try:
        Identity.objects.create(person=person, issuer=asserted.issuer, subject=asserted.subject)
    except IntegrityError:
        raise Refusal("That identity already belongs to another account here.") from None
    change.log(
        "account.identity_linked", person.id, issuer=asserted.issuer, subject=asserted.subject
    )
    if asserted.email_verified and asserted.email == person.email:
        confirm(change, person, by=BY_OIDC)


def detach_identity(change: SiteChange, person: Person) -> None:
    """Whoever came in by it is signed out, with every other session of the account."""
    if Identity.objects.filter(person=person).delete()[0]:
        end_sessions(person.id)
        person.refresh_from_db(fields=["session_generation"])
        change.log("account.identity_unlinked", person.id)


def link_identity(user: User, asserted: Asserted) -> None:
    with site_change(user) as change:
        attach_identity(change, user.person, asserted)


def unlink_identity(user: User) -> None:
    if not has_password(user.person):
        raise Refusal("This is your only way to sign in, so it stays linked.")
    with site_change(user) as change:
        detach_identity(change, user.person)
