"""The journal's account of the installation's keys."""

from reviewhub.actions.change import site_change
from reviewhub.formats.dsse import encode_public_key
from reviewhub.models import Entry
from reviewhub.queries.actors import Command
from reviewhub.queries.installation import keys


def own_keys_id() -> str:
    """From the master secret, so that it outlasts a rotation of the signing key."""
    return f"key_{keys().secret('installation id').hex()[:24]}"


def journaled_keys_id() -> str | None:
    started = Entry.objects.filter(action="installation.started").order_by("index")
    return started.values_list("subject_id", flat=True).first()


def adopt_keys(actor: Command) -> None:
    """Ties a journal that names no keys yet to these."""
    if journaled_keys_id() is None:
        with site_change(actor) as change:
            key = encode_public_key(keys().public_keys[0])
            change.log("installation.started", own_keys_id(), key=key)


def rotate_key(actor: Command) -> None:
    with site_change(actor) as change:
        ring = keys()
        ring.rotate()
        new, old = map(encode_public_key, ring.public_keys[:2])
        change.log("key.rotated", own_keys_id(), key=new, retired=old)
