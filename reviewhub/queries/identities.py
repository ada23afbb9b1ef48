"""Who the single sign-on provider says that someone is, and whose account that opens."""

from dataclasses import dataclass

from django.conf import settings

from reviewhub.models import Person
from reviewhub.models.people import Identity

BY_OIDC = "oidc"


@dataclass(frozen=True)
class Asserted:
    issuer: str
    subject: str
    email: str = ""
    email_verified: bool = False
    name: str = ""
    # When they last proved it to the provider, in seconds since 1970. 0 if it does not say.
    authenticated_at: float = 0


def person_with(asserted: Asserted) -> Person | None:
    linked = Identity.objects.filter(issuer=asserted.issuer, subject=asserted.subject)
    return Person.objects.filter(id__in=linked.values("person")).first()


def has_identity(person: Person) -> bool:
    return bool(settings.OIDC_ISSUER) and Identity.objects.filter(person=person).exists()


def has_password(person: Person) -> bool:
    return bool(settings.PASSWORDS) and person.has_usable_password()
