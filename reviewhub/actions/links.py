"""Issuing, spending and cancelling one-time links."""

import secrets
from datetime import timedelta
from typing import Any

from django.conf import settings

from reviewhub.actions.change import SiteChange
from reviewhub.formats.digests import sha256_hex
from reviewhub.models import ApiToken, Link, Person
from reviewhub.queries.access import Right, access_of_id
from reviewhub.queries.people import usable_links
from reviewhub.queries.refusals import Refusal

INVITATION_LIFETIME = timedelta(days=7)
_SHORTER = {
    Link.Purpose.SIGN_IN: timedelta(hours=1),
    Link.Purpose.KEY_ROTATION: timedelta(minutes=15),
}


def issue_link(change: SiteChange, purpose: Link.Purpose, **fields: Any) -> str:
    token = secrets.token_urlsafe(32)
    link = Link.objects.create(
        token_hash=sha256_hex(token.encode()),
        purpose=purpose,
        inviter_id=change.actor.id,
        expires_at=change.now + _SHORTER.get(purpose, INVITATION_LIFETIME),
        **fields,
    )
    change.log("link.issued", link.id, purpose=purpose, email=link.email, roles=link.roles)
    return f"{settings.PUBLIC_URL}/link/{token}/"


def spend_link(change: SiteChange, link: Link) -> None:
    if not usable_links().filter(id=link.id).update(used_at=change.now):
        raise Refusal("This link has just been used.")
    change.log("link.used", link.id)


def cancel_links(change: SiteChange, **which: Any) -> None:
    for link in usable_links().filter(**which):
        if usable_links().filter(id=link.id).update(expires_at=change.now):
            change.log("link.cancelled", link.id)


def may_still_invite(link: Link) -> bool:
    if link.scope_id:
        return bool({Right.OWN, Right.ENROL} & access_of_id(link.inviter_id, link.scope_id).rights)
    return Person.objects.filter(id=link.inviter_id, is_active=True, is_admin=True).exists()


def cancel_lapsed_invitations(change: SiteChange, person_id: str) -> None:
    """Those of a person or their revoked tokens, so that getting a role back revives none."""
    issued = usable_links().filter(inviter_id=person_id)
    cancel_links(change, id__in=[each.id for each in issued if not may_still_invite(each)])
    revoked = ApiToken.objects.filter(made_by=person_id).exclude(revoked_at=None)
    cancel_links(change, inviter_id__in=revoked.values("id"))
