"""Whether this process's keys have kept up with the journal."""

import json

from reviewhub.formats.dsse import encode_public_key
from reviewhub.models import Entry
from reviewhub.queries.installation import keys


def missed_a_rotation() -> bool:
    """True on a machine with a copy of the keys from before they were rotated on another."""
    rotations = Entry.objects.filter(action="key.rotated").order_by("-index")
    detail = rotations.values_list("detail", flat=True).first()
    known = map(encode_public_key, keys().public_keys)
    return detail is not None and json.loads(bytes(detail))["key"] not in known
