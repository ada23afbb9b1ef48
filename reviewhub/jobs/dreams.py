"""Starts a dream and follows it, and reads what its page shows."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

from django.utils import timezone

from reviewhub.actions.dreams import could_be, end_dream, note_dream, note_dream_lost
from reviewhub.actions.inbox_sessions import begin_inbox_request
from reviewhub.actions.operations import Later, Stop, finish, leased_change
from reviewhub.jobs.browse import reading
from reviewhub.jobs.connections import provider_for
from reviewhub.jobs.outcomes import after_error
from reviewhub.jobs.reach import require_workspace
from reviewhub.models import Operation, Store
from reviewhub.models.inbox import Dream
from reviewhub.provider.errors import NotApplied, NotFound, Refused, Unknown
from reviewhub.provider.shapes import DreamInfo, Memory
from reviewhub.queries.inbox import inbox_stores, mounted_stores
from reviewhub.text.diff import Hunk, source_diff

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider

SHORTEST_POLL, LONGEST_POLL = timedelta(seconds=1), timedelta(seconds=30)


def run_dream(operation: Operation) -> Later | Stop | None:
    dream = Dream.objects.select_related("input__workspace").get(id=operation.plan["dream"])
    provider = provider_for(dream.input.workspace)
    if dream.ended_at:
        with leased_change(operation) as change:
            finish(change, [operation])
        return None
    if not dream.provider_id:
        return _create(provider, operation, dream)
    stop = bool(dream.cancel_asked_at or operation.scope.withdrawn_at)
    try:
        note_dream(operation, dream, look_at(provider, dream, cancelling=stop))
    except NotFound:
        require_workspace(provider, operation.scope, dream.input.workspace_id)
        end_dream(operation, dream, Dream.Status.FAILED, "The provider no longer has this dream.")
        return None
    return _again(dream)


def look_at(provider: "Provider", dream: Dream, *, cancelling: bool) -> DreamInfo:
    if cancelling:
        # Refused if the dream has just ended by itself, which the read then shows.
        with suppress(Refused):
            return provider.dreams.cancel(dream.provider_id)
    return provider.dreams.retrieve(dream.provider_id)


def _again(dream: Dream) -> Later | None:
    wait = min(max((timezone.now() - dream.started_at) / 10, SHORTEST_POLL), LONGEST_POLL)
    return None if dream.ended_at else Later("The dream has not ended.", wait)


def _session_problem(provider: "Provider", dream: Dream) -> str:
    """A session that had another scope's store, or a reviewed one, may hold that store's text."""
    own = set(inbox_stores().filter(scope=dream.scope_id).values_list("provider_id", flat=True))
    for session_id in dream.session_ids:
        try:
            if mounted_stores(provider.sessions.retrieve(session_id)).keys() - own:
                return f"Session {session_id} had a store that is not an inbox of this scope."
        except NotFound:
            return f"Session {session_id} has been deleted."
    return ""


def _create(provider: "Provider", operation: Operation, dream: Dream) -> Later | Stop | None:
    if operation.unsure_since:
        note_dream_lost(operation, dream)
    elif problem := _session_problem(provider, dream):
        end_dream(operation, dream, Dream.Status.FAILED, problem)
    elif not begin_inbox_request(operation):
        end_dream(operation, dream, Dream.Status.CANCELED)
    else:
        try:
            made = provider.dreams.create(
                store_id=dream.input.provider_id,
                session_ids=dream.session_ids,
                model=dream.model,
                instructions=dream.instructions,
            )
        except NotApplied as error:
            return after_error(error, of_write=True)
        except Unknown:
            note_dream_lost(operation, dream)
        except Refused as error:
            end_dream(operation, dream, Dream.Status.FAILED, f"{error} {error.explanation}".strip())
        else:
            note_dream(operation, dream, made)
            return _again(dream)
    return None


def dreams_like(dream: Dream) -> list[DreamInfo]:
    with reading(dream.input.workspace) as provider:
        return [each for each in provider.dreams.list(dream.started_at) if could_be(dream, each)]


@dataclass(frozen=True)
class Difference:
    path: str
    before: Memory | None
    after: Memory | None


def differences(dream: Dream, output: Store) -> list[Difference]:
    """By path, between the two stores as they are now. A deleted store counts as empty."""

    def listing(store: Store) -> dict[str, Memory]:
        with reading(store.workspace) as provider, suppress(NotFound):
            return {memory.path: memory for memory in provider.memories.list(store.provider_id)}
        return {}

    old, new = listing(dream.input), listing(output)
    return [
        Difference(path, old.get(path), new.get(path))
        for path in sorted({*old, *new})
        if path not in old or path not in new or old[path].sha256 != new[path].sha256
    ]


def hunks_of(dream: Dream, difference: Difference) -> list[Hunk]:
    with reading(dream.input.workspace) as provider:
        old, new = (
            provider.memories.retrieve(each.store_id, each.id).content if each else None
            for each in (difference.before, difference.after)
        )
    return source_diff((old or b"").decode(), (new or b"").decode())
