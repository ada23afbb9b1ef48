"""Who has which proposal open, so that "next" never hands two people the same one.

A turn is kept in the cache, which expires it and costs a decision no commit. It saves effort
only: the decision itself is guarded by the scope's lock.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from django.core.cache import cache
from django.db.models import QuerySet

from reviewhub.queries.actors import User
from reviewhub.queries.queue_filters import Filter

TURN_SECONDS = 300
# Each person has one turn at a time, so this many could be taken only by as many colleagues.
LOOKAHEAD = 50


def take_turn(user: User, proposal_id: str) -> str:
    """Returns the ID of whoever has the turn now. Taking one gives up the user's last."""
    key, last_key = f"turn:{proposal_id}", f"turn-of:{user.id}"
    holder = str(cache.get_or_set(key, user.id, TURN_SECONDS))
    if holder != user.id:
        return holder
    last = cache.get(last_key)
    if last and last != key and cache.get(last) == user.id:
        cache.delete(last)
    cache.set_many({key: user.id, last_key: key}, TURN_SECONDS)
    return user.id


def next_turn(user: User, chosen: Filter, *, after: str = "", back: bool = False) -> str | None:
    """The first free proposal past `after`. At the end it starts over with what was skipped."""
    return first_free(user, _ahead(user, chosen, after, descending=chosen.newest_first != back))


def first_free(user: User, proposal_ids: Iterable[str]) -> str | None:
    return next((each for each in proposal_ids if take_turn(user, each) == user.id), None)


def _ahead(user: User, chosen: Filter, after: str, *, descending: bool) -> Iterator[str]:
    yield from chosen.fetch(_offered, user, after, descending=descending)
    if after:
        from_the_start = chosen.fetch(_offered, user, "", descending=descending)
        yield from (each for each in from_the_start if each != after)


def _offered(user: User, after: str, *, chosen: Filter, descending: bool) -> QuerySet[Any, str]:
    return chosen.offered_after(user, after, LOOKAHEAD, descending=descending)
