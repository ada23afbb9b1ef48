"""What every route shares: who is calling, how often, and whether this call is a repeat."""

import hmac
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from django.conf import settings
from django.core.cache import cache
from django.http import HttpRequest
from ninja.security import HttpBearer

from reviewhub.actions.idempotency import claim_key, keep_reply, release_key
from reviewhub.actions.tokens import note_use
from reviewhub.api.problems import Problem
from reviewhub.formats.digests import sha256_hex
from reviewhub.models.tokens import ApiToken, TokenRight
from reviewhub.queries.access import backed_grants, live_grants
from reviewhub.queries.actors import Token
from reviewhub.queries.refusals import Forbidden, Refusal
from reviewhub.queries.tokens import state_of

MAX_KEY_CHARS = 255
# Marks a route that calls `once`. Its reply is kept, so that holds IDs and numbers only.
IDEMPOTENT = {
    "parameters": [
        {
            "in": "header",
            "name": "Idempotency-Key",
            "description": "For a day, the same request with the same key is done only once.",
            "schema": {"type": "string", "maxLength": MAX_KEY_CHARS},
        }
    ]
}


@dataclass(frozen=True)
class Caller:
    token: ApiToken
    secret: bytes = field(repr=False)

    @property
    def actor(self) -> Token:
        return Token(self.token.id)

    def as_consumer(self, scope_id: str) -> Token:
        grant = live_grants(self.token.id).filter(scope=scope_id).first()
        return Token(self.token.id, (grant.consumer_id or "") if grant else "")

    def require(self, right: TokenRight) -> None:
        """For a route about no one scope."""
        if right not in self.token.rights:
            raise Forbidden(f"This needs a token with the {right} right.")


class Call(HttpRequest):
    """A request that `Bearer` has let in."""

    auth: Caller


def unauthorised(detail: str) -> Problem:
    return Problem(401, detail, headers={"WWW-Authenticate": "Bearer"})


class Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Caller:
        secret = token.encode()
        found = ApiToken.objects.select_related("made_by").filter(secret_hash=sha256_hex(secret))
        row = found.first()
        if row is None:
            raise unauthorised("This token is not known here.")
        _count_request(row.id)
        state = state_of(row)
        if state == "paused":
            raise Forbidden("This token is paused. A reviewer or owner can resume it.")
        if state != "active":
            raise unauthorised(f"This token is {state}.")
        if not backed_grants(row).exists():
            raise unauthorised("Whoever made this token no longer has the role that it needs.")
        note_use(row)
        return Caller(row, secret)


def _count_request(token_id: str) -> None:
    minute, second = divmod(int(time.time()), 60)
    key, limit = f"api:{token_id}:{minute}", settings.API_REQUESTS_PER_MINUTE
    cache.add(key, 0, timeout=120)
    try:
        count = cache.incr(key)
    except ValueError:  # Redis went away, or came back, between the two calls
        count = 1
    if count > limit:
        raise Problem(
            429,
            f"A token may make {limit:,} requests a minute.",
            headers={"Retry-After": str(60 - second)},
        )


def once(request: Call, act: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Acts, unless the request repeats an Idempotency-Key: then it gives what `act` gave then."""
    given = request.headers.get("Idempotency-Key")
    if not given:
        return act()
    if len(given) > MAX_KEY_CHARS:
        raise Refusal(f"An Idempotency-Key has at most {MAX_KEY_CHARS} characters.")
    caller = request.auth
    key_mac, request_mac = (
        hmac.digest(caller.secret, each, "sha256").hex()
        for each in (given.encode(), request.path.encode() + b"\n" + request.body)
    )
    key = claim_key(caller.token.id, key_mac, request_mac)
    if key.reply is None:
        try:
            keep_reply(key, act())
        except (Refusal, Problem):
            release_key(key)
            raise
    return dict(key.reply or {})
