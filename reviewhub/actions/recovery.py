"""Taking an account away from whoever holds it, to give it to the person whom it names."""

from allauth.mfa.models import Authenticator

from reviewhub.actions.accounts import end_credentials
from reviewhub.actions.change import site_change
from reviewhub.actions.links import cancel_links, issue_link
from reviewhub.actions.passkeys import retire_passkeys
from reviewhub.actions.tokens import revoke_tokens_of
from reviewhub.models import Link, Person
from reviewhub.queries.actors import Command
from reviewhub.queries.refusals import Refusal


def account_at(email: str) -> Person:
    person = Person.objects.filter(email=email.lower(), is_active=True).first()
    if person is None:
        raise Refusal(f"No active account has the address {email}.")
    return person


def reset_account(actor: Command, *, email: str) -> str:
    """Returns a sign-in link, which is then the only way in. Roles and approvals stay."""
    person = account_at(email)
    with site_change(actor) as change:
        change.log("account.reset", person.id)
        end_credentials(change, person)
        Authenticator.objects.filter(user=person).delete()
        retire_passkeys(change, person)
        revoke_tokens_of(change, person.id)
        cancel_links(change, email=person.email)
        cancel_links(change, inviter_id__in=[person.id, *(t.id for t in person.tokens.all())])
        return issue_link(change, Link.Purpose.SIGN_IN, email=person.email)
