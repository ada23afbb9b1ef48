"""The frame of every action. Locks are taken in this order: scopes by ID, then journal head."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any, Self

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from reviewhub.actions.journal import Event, append
from reviewhub.models import Scope
from reviewhub.queries.access import Right, access_of
from reviewhub.queries.actors import Actor
from reviewhub.queries.compiled import compiled
from reviewhub.queries.refusals import NotVisible

# Bulk work commits in pieces of this size, so that no lock is held for long.
CHUNK = 200


class SiteChange:
    def __init__(self, actor: Actor) -> None:
        self.actor = actor
        self.now = timezone.now()
        self.scope_id = ""
        self.events: list[Event] = []

    def log(
        self,
        action: str,
        subject_id: str,
        /,
        *,
        record_id: str | None = None,
        related: Sequence[str] = (),
        outcome: str = "done",
        **detail: Any,
    ) -> None:
        """IDs go in the permanent header. Text and hashes belong in `detail`, which is erasable."""
        self.events.append(
            Event(action, outcome, self.scope_id, record_id or "", subject_id, (*related,), detail)
        )


class Change(SiteChange):
    def __init__(self, actor: Actor, scope: Scope) -> None:
        super().__init__(actor)
        self.scope = scope
        self.scope_id = scope.id
        self.locked = {scope.id: scope}

    def at(self, scope_id: str) -> Self:
        """The same transaction, in another of the scopes that it has locked."""
        other = copy(self)
        other.scope, other.scope_id = self.locked[scope_id], scope_id
        return other


@contextmanager
def site_change(actor: Actor) -> Iterator[SiteChange]:
    with transaction.atomic(durable=True):
        change = SiteChange(actor)
        yield change
        append(actor, change.events)


@compiled
def _lock(scope_id: str) -> QuerySet[Scope]:
    return Scope.objects.select_for_update(no_key=True).filter(id=scope_id)


@contextmanager
def scope_change(
    actor: Actor, scope_id: str, right: Right | None, *, beside: Collection[str] = ()
) -> Iterator[Change]:
    """`right` is None only where the caller has checked a site role or an invitation instead.

    The scopes `beside` it are locked too, with no check of a role there.
    """
    with transaction.atomic(durable=True):
        ids = sorted({scope_id, *beside})
        locked = {scope.id: scope for each in ids for scope in _lock(each)}
        if len(locked) != len(ids):
            raise NotVisible
        # Checked under the lock, so a role that has just been removed no longer counts.
        if right:
            access_of(actor, scope_id).require(right)
        change = Change(actor, locked[scope_id])
        change.locked = locked
        yield change
        append(actor, change.events)
