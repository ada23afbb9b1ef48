from django.db.models import QuerySet

from reviewhub.models.passkeys import Passkey, relying_party_id
from reviewhub.queries.compiled import compiled


def has_passkey(person_id: str) -> bool:
    return bool(_usable(person_id, site=relying_party_id()))


@compiled
def _usable(person_id: str, *, site: str) -> QuerySet[Passkey, str]:
    """`usable` reads the site itself. Naming it gives each site its own SQL."""
    return Passkey.objects.usable().filter(person=person_id).values_list("id", flat=True)[:1]
