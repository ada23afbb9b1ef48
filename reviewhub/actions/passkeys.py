"""Enrolling and removing passkeys, and taking a reviewer's touch for a decision."""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from datetime import datetime, timedelta
from typing import Any, Self

from django.conf import settings
from django.core import signing

from reviewhub.actions.change import SiteChange, site_change
from reviewhub.formats.canonical import from_object, load_object
from reviewhub.formats.dsse import sign_envelope
from reviewhub.formats.passkeys import (
    Assertion,
    PasskeyStatement,
    ReviewerKey,
    challenge_of,
    decision_tree,
    open_assertion,
    origin_of,
    to_base64url,
)
from reviewhub.models import Approval, Person, Revision
from reviewhub.models.passkeys import Passkey, relying_party_id
from reviewhub.queries.actors import User
from reviewhub.queries.installation import keys
from reviewhub.queries.keys import signing_key
from reviewhub.queries.refusals import Refusal, Stale

TOUCH_LIFETIME = timedelta(minutes=5)
MAX_TOUCH_CHARS = 8_000
_TICKET_SALT = "reviewhub.passkey"


def enrol_passkey(user: User, *, credential_id: bytes, cose_key: bytes) -> Passkey:
    with site_change(user) as change:
        key = ReviewerKey(user.id, relying_party_id(), cose_key)
        passkey = Passkey(
            person=user.person,
            credential_id=credential_id,
            rp_id=key.rp_id,
            key=str(key),
            enrolled_at=change.now,
        )
        statement = PasskeyStatement(passkey.id, passkey.key, change.now)
        passkey.envelope = sign_envelope(statement.encode(), signing_key())
        passkey.save(force_insert=True)
        change.log("passkey.enrolled", passkey.id, related=[user.id], key=passkey.key)
    return passkey


def remove_passkey(user: User, *, credential_id: bytes) -> None:
    """What it signed stays valid."""
    with site_change(user) as change:
        retire_passkeys(change, user.person, credential_id=credential_id)


def retire_passkeys(change: SiteChange, person: Person, **which: bytes) -> None:
    for passkey in person.passkeys.filter(removed_at=None, **which):
        passkey.removed_at = change.now
        passkey.save(update_fields=["removed_at"])
        change.log("passkey.removed", passkey.id, related=[person.id], key=passkey.key)


@dataclass(frozen=True)
class Ticket:
    """What is new in a decision's statements, so they can be built again after the touch.

    It is used once, because each approval ID in it can be stored once.
    """

    person_id: str
    issued: str
    # By proposal: the approval's ID, a new revision's ID and the nonce.
    drawn: dict[str, Sequence[str]]

    @classmethod
    def draw(cls, user: User, proposal_ids: Iterable[str], now: datetime) -> Self:
        drawn: dict[str, Sequence[str]] = {
            each: (Approval().id, Revision().id, secrets.token_hex(16)) for each in proposal_ids
        }
        return cls(user.id, now.isoformat(), drawn)

    @property
    def issued_at(self) -> datetime:
        return datetime.fromisoformat(self.issued)


def request_options(user: User, ticket: Ticket, payloads: Sequence[bytes]) -> dict[str, Any]:
    """What the browser passes to `navigator.credentials.get`, and the ticket to send back."""
    root, _ = decision_tree(payloads)
    return {
        "ticket": signing.Signer(salt=_TICKET_SALT).sign_object(astuple(ticket)),
        "publicKey": {
            "challenge": to_base64url(challenge_of(root)),
            "rpId": relying_party_id(),
            "userVerification": "required",
            "timeout": TOUCH_LIFETIME // timedelta(milliseconds=1),
            "allowCredentials": [
                {"type": "public-key", "id": to_base64url(each.credential_id)}
                for each in user.person.passkeys.usable()
            ],
        },
    }


@dataclass(frozen=True)
class Touch:
    """What the browser sends back."""

    ticket: str
    credential_id: str
    authenticator_data: str
    client_data: str
    signature: str


def read_touch(
    user: User, answer: str, proposal_ids: Iterable[str], now: datetime
) -> tuple[Touch, Ticket]:
    try:
        touch = from_object(Touch, load_object(answer.encode()))
        ticket = Ticket(*signing.Signer(salt=_TICKET_SALT).unsign_object(touch.ticket))
    except (ValueError, signing.BadSignature):
        raise Refusal("The passkey's answer cannot be read. Nothing was signed.") from None
    if len(answer) - len(touch.ticket) > MAX_TOUCH_CHARS:
        raise Refusal("The passkey's answer is too long. Nothing was signed.")
    if ticket.person_id != user.id or ticket.drawn.keys() != set(proposal_ids):
        raise Stale("The passkey signed another decision. Nothing was signed.")
    if now - ticket.issued_at > TOUCH_LIFETIME:
        raise Stale("The passkey's answer came too late. Nothing was signed.")
    return touch, ticket


def assertions_of(user: User, touch: Touch, payloads: Sequence[bytes]) -> list[bytes]:
    """One for each statement, if the touch signed exactly these."""
    usable = {to_base64url(each.credential_id): each for each in user.person.passkeys.usable()}
    if touch.credential_id not in usable:
        raise Refusal("That passkey is not one of yours. Nothing was signed.")
    root, paths = decision_tree(payloads)
    assertions = [
        Assertion(
            enrolment=usable[touch.credential_id].envelope.decode(),
            authenticator_data=touch.authenticator_data,
            client_data=touch.client_data,
            signature=touch.signature,
            root=to_base64url(root),
            size=len(payloads),
            index=index,
            path=tuple(map(to_base64url, paths[index])),
        )
        for index in range(len(payloads))
    ]
    try:
        # They differ only in the paths made above, so one check covers them all.
        open_assertion(assertions[0].encode(), payloads[0], user.id, keys().public_keys)
    except ValueError as problem:
        raise Refusal(f"{problem} Nothing was signed.") from None
    if origin_of(assertions[0]) != settings.PUBLIC_URL:
        raise Refusal(f"Passkeys work only at {settings.PUBLIC_URL}. Nothing was signed.")
    return [each.encode() for each in assertions]
