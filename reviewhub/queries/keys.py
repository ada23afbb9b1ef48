"""Whether this process's keys have kept up with the journal."""

import json

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.conf import settings
from django.db.models import QuerySet

from reviewhub.formats.dsse import encode_public_key
from reviewhub.models import Entry
from reviewhub.queries.compiled import compiled
from reviewhub.queries.installation import keys
from reviewhub.storage.keys import UnusableKey


@compiled
def _latest_rotation() -> QuerySet[Entry, bytes | memoryview | None]:
    rotations = Entry.objects.filter(action="key.rotated").order_by("-index")
    return rotations.values_list("detail", flat=True)[:1]


def missed_a_rotation() -> bool:
    """True on a machine with a copy of the keys from before they were rotated on another."""
    return any(
        json.loads(bytes(detail))["key"] not in map(encode_public_key, keys().public_keys)
        for detail in _latest_rotation()
        if detail
    )


def require_latest_keys() -> None:
    if missed_a_rotation():
        raise UnusableKey(
            f"The signing key has been rotated since {settings.KEYS_DIR} was copied. "
            "Copy it again from the machine where it was rotated."
        )


def signing_key() -> Ed25519PrivateKey:
    """Never one that the journal has retired."""
    require_latest_keys()
    return keys().signing_key
