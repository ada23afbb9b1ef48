"""Making, renewing, pausing and revoking API tokens."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from reviewhub.actions.change import SiteChange, scope_change
from reviewhub.actions.inputs import check_text
from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.times import format_instant
from reviewhub.models.tokens import ApiToken, Grant, TokenRight
from reviewhub.queries.access import Right, access_of, backed_grants, needed_to_lend, require_admin
from reviewhub.queries.actors import Command, User
from reviewhub.queries.refusals import Forbidden, NotVisible, Refusal, Stale
from reviewhub.queries.tokens import pull_consumers

DEFAULT_RIGHTS = (TokenRight.READ, TokenRight.PROPOSE)
DEFAULT_DAYS, MOST_DAYS = 90, 366
# The command line can export records, but cannot deliver, withdraw or invite.
_COMMAND_LENDS = {TokenRight.READ, TokenRight.PROPOSE, TokenRight.PUSH, TokenRight.PULL}


@dataclass(frozen=True)
class Made:
    token: ApiToken
    # Shown once.
    secret: str


def _new_secret() -> str:
    return f"rhub_{secrets.token_urlsafe(32)}"


def make_token(
    actor: User | Command,
    *,
    scope_id: str,
    name: str,
    rights: Collection[str] = DEFAULT_RIGHTS,
    days: int = DEFAULT_DAYS,
    consumer: str = "",
    also: Collection[str] = (),
) -> Made:
    """`also` names further scopes. `consumer` names a pull consumer that each of them has.

    For a token that creates scopes, `scope_id` is their template, in which it cannot act.
    """
    secret = _new_secret()
    # A pushed revision proposes the rules that it changes.
    rights = {*rights, TokenRight.PROPOSE} if TokenRight.PUSH in rights else rights
    with scope_change(actor, scope_id, Right.PROPOSE) as change:
        check_text(name, field="name", limit=100)
        if not rights:
            raise Refusal("Choose at least one right.", field="rights")
        if not 1 <= days <= MOST_DAYS:
            raise Refusal(f"A token lasts from 1 to {MOST_DAYS} days.", field="days")
        if bool(consumer) != (TokenRight.PULL in rights):
            raise Refusal("The pull right and a consumer go together.", field="consumer")
        scope_ids = sorted({scope_id, *also})
        _require_lendable(actor, scope_ids, rights)
        token = ApiToken.objects.create(
            secret_hash=sha256_hex(secret.encode()),
            name=name,
            rights=[right for right in TokenRight.values if right in rights],
            made_by=actor.person if isinstance(actor, User) else None,
            made_at=change.now,
            expires_at=change.now + timedelta(days=days),
        )
        for each in scope_ids:
            is_template = each == scope_id and TokenRight.CREATE_SCOPES in rights
            grant = add_grant(token, each, consumer, is_template=is_template)
            # Each scope's own journal shows who was let in.
            change.scope_id = each
            change.log(
                "token.made",
                token.id,
                related=[grant.consumer_id] if grant.consumer_id else [],
                rights=token.rights,
                expires_at=format_instant(token.expires_at),
            )
    return Made(token, secret)


def _require_lendable(actor: User | Command, scope_ids: list[str], rights: Collection[str]) -> None:
    if isinstance(actor, Command):
        if not _COMMAND_LENDS.issuperset(rights):
            raise Forbidden("Only a person can give these rights. Use the scope's API page.")
        return
    if TokenRight.CREATE_SCOPES in rights:
        require_admin(actor)
    for scope_id in scope_ids:
        access = access_of(actor, scope_id)
        for right in (Right.PROPOSE, *needed_to_lend(rights)):
            access.require(right)


def add_grant(token: ApiToken, scope_id: str, consumer: str, **kind: bool) -> Grant:
    found = None
    if consumer:
        check_text(consumer, field="consumer", limit=256)
        found = pull_consumers(scope_id).filter(name=consumer).first()
        if found is None:
            raise Refusal(
                f"Each of the token's scopes needs a pull consumer named “{consumer}”. "
                "Add it on the scope's Agents page.",
                field="consumer",
            )
    return Grant.objects.create(token=token, scope_id=scope_id, consumer=found, **kind)


def _controlling_scope(user: User, token_id: str) -> str:
    """A scope in which the user may stop the token.

    Not one that the token created: a customer must not stop the application for all the others.
    """
    given = Grant.objects.filter(token=token_id, created_scope=False).select_related("token")
    visible = False
    for grant in given.order_by("scope"):
        rights = access_of(user, grant.scope_id).rights
        if Right.OPERATE in rights or (rights and grant.token.made_by_id == user.id):
            return grant.scope_id
        visible |= bool(rights)
    if visible:
        raise Forbidden("Only its maker, a reviewer or an owner can change a token.")
    raise NotVisible


def pause_token(user: User, *, token_id: str, paused: bool) -> str:
    """Returns the ID of a scope that lists the token."""
    with scope_change(user, _controlling_scope(user, token_id), Right.READ) as change:
        # Its maker may stop it, but may not undo a reviewer's pause.
        if not paused:
            access_of(user, change.scope_id).require(Right.OPERATE)
        token = ApiToken.objects.filter(id=token_id, revoked_at=None, paused_at__isnull=paused)
        if token.update(paused_at=change.now if paused else None):
            change.log("token.paused" if paused else "token.resumed", token_id)
    return change.scope_id


def renew_token(user: User, *, scope_id: str, token_id: str) -> Made:
    """A new secret for as long again. It keeps the scopes that it created, and any pause."""
    secret = _new_secret()
    with scope_change(user, scope_id, Right.PROPOSE) as change:
        listed = ApiToken.objects.filter(grants__scope=scope_id, grants__created_scope=False)
        token = listed.filter(id=token_id).first()
        if token is None:
            raise NotVisible
        if token.made_by_id != user.id:
            raise Forbidden("Only its maker can renew a token.")
        if token.revoked_at or _has_lapsed(token):
            raise Stale("This token has ended. Make a new one.")
        token.secret_hash = sha256_hex(secret.encode())
        token.made_at, token.expires_at = (
            change.now,
            change.now + (token.expires_at - token.made_at),
        )
        token.save(update_fields=["secret_hash", "made_at", "expires_at"])
        change.log("token.renewed", token.id, expires_at=format_instant(token.expires_at))
    return Made(token, secret)


def _has_lapsed(token: ApiToken) -> bool:
    return backed_grants(token).count() < token.grants.count()


def revoke_token(user: User, *, token_id: str) -> str:
    """Returns the ID of a scope that lists the token."""
    with scope_change(user, _controlling_scope(user, token_id), Right.READ) as change:
        revoke_in(change, token_id)
    return change.scope_id


def revoke_in(change: SiteChange, token_id: str) -> None:
    if ApiToken.objects.filter(id=token_id, revoked_at=None).update(revoked_at=change.now):
        change.log("token.revoked", token_id)


def end_lapsed_tokens(change: SiteChange, person_id: str) -> None:
    """Revokes what a person may no longer lend, so that getting a role back revives nothing."""
    tokens = ApiToken.objects.filter(made_by=person_id, revoked_at=None, expires_at__gt=change.now)
    for token in tokens.select_related("made_by"):
        if _has_lapsed(token):
            revoke_in(change, token.id)


def revoke_tokens_of(change: SiteChange, person_id: str) -> None:
    for token in ApiToken.objects.filter(made_by=person_id, revoked_at=None):
        revoke_in(change, token.id)


def note_use(token: ApiToken) -> None:
    """To the hour, so that reading through the API is almost never a write."""
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at > timedelta(hours=1):
        ApiToken.objects.filter(id=token.id).update(last_used_at=now)
