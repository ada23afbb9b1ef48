"""The journal's account of the installation's keys."""

import json

from reviewhub.actions.change import SiteChange, site_change
from reviewhub.actions.links import cancel_links, issue_link, spend_link
from reviewhub.actions.places import mark_places
from reviewhub.formats.dsse import encode_public_key
from reviewhub.models import Entry, Link, Person
from reviewhub.queries.access import require_admin
from reviewhub.queries.actors import Command, User
from reviewhub.queries.installation import keys
from reviewhub.queries.people import usable_link
from reviewhub.queries.refusals import Refusal


def own_keys_id() -> str:
    """From the master secret, so that it outlasts a rotation of the signing key."""
    return keys().current.id


def journaled_keys_id() -> str | None:
    started = Entry.objects.filter(action="installation.started").order_by("index")
    return started.values_list("subject_id", flat=True).first()


def adopt_keys(actor: Command) -> None:
    """Ties a journal that names no keys yet to these, and the stores too."""
    if journaled_keys_id() is None:
        mark_places()
        with site_change(actor) as change:
            key = encode_public_key(keys().public_keys[0])
            change.log("installation.started", own_keys_id(), key=key)


def ask_to_rotate(actor: Command) -> tuple[Link, str]:
    """The link at which an admin allows it, and its address. Any earlier one ends."""
    if not Person.objects.filter(is_admin=True, is_active=True).exists():
        raise Refusal("An admin must allow a rotation, and there is none yet.")
    with site_change(actor) as change:
        cancel_links(change, purpose=Link.Purpose.KEY_ROTATION)
        address = issue_link(change, Link.Purpose.KEY_ROTATION)
        return usable_link(address.split("/")[-2]), address


def give_up_rotation(actor: Command, link: Link) -> None:
    with site_change(actor) as change:
        cancel_links(change, id=link.id)


def allow_rotation(user: User, *, token: str) -> None:
    require_admin(user)
    with site_change(user) as change:
        spend_link(change, usable_link(token))


def rotate_key(actor: Command, link: Link) -> None:
    allowed = Entry.objects.filter(action="link.used", subject_id=link.id).first()
    if link.purpose != Link.Purpose.KEY_ROTATION or allowed is None:
        raise Refusal("No admin allowed the rotation in time. The key is unchanged.")
    with site_change(actor) as change:
        rotate_in(change, allowed.actor_id)


def rotate_in(change: SiteChange, *allowed_by: str) -> None:
    """The file changes first: a journal that named a key which nobody has would stop all work."""
    keys().rotate()
    _log_rotation(change, *allowed_by)


def journal_interrupted_rotation(actor: Command) -> None:
    """Until it is journaled, other machines sign with the old key and a restore brings it back."""
    if _journaled_key_is_retired():
        with site_change(actor) as change:
            _log_rotation(change)


def _journaled_key_is_retired() -> bool:
    # The file before the journal, so that a rotation which ends meanwhile is not journaled twice.
    retired = [encode_public_key(key) for key in keys().current.retired]
    if not retired:
        return False
    naming = Entry.objects.filter(action__in=["installation.started", "key.rotated"])
    detail = naming.order_by("index").values_list("detail", flat=True).last()
    return detail is not None and json.loads(bytes(detail))["key"] in retired


def _log_rotation(change: SiteChange, *allowed_by: str) -> None:
    new, old = map(encode_public_key, keys().public_keys[:2])
    change.log("key.rotated", own_keys_id(), related=allowed_by, key=new, retired=old)
