"""Stores a batch of approved revisions: inspect, request, locate, read back, settle."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from reviewhub.actions.operations import Later, Stop
from reviewhub.actions.writes import Frozen, Write, begin_writes, settle_writes, writes_of
from reviewhub.jobs.connections import each
from reviewhub.jobs.inspection import Listings, ReadBack, Request, inspect, may_exist, not_visible
from reviewhub.jobs.outcomes import after_crash, after_error
from reviewhub.jobs.readback import read_back, retrieve_or_none, store_differs
from reviewhub.models import Hold, Operation
from reviewhub.provider.errors import PathTaken, PreconditionFailed, ProviderError, Unknown

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider


@dataclass(frozen=True)
class Locate:
    """A create was requested. The store's listing must show it, whatever the reply said."""

    error: PathTaken | Unknown | None = None


@dataclass(frozen=True)
class Updated(ReadBack):
    """An update was accepted over this version, which a lagging read may still return."""

    old_version_id: str


Step = Request | Locate | ReadBack | Frozen | Later | Stop


@dataclass
class _Item:
    """One write and its next step, which is None until the store has been inspected."""

    write: Write
    step: Step | None = None


def write_batch(provider: "Provider", operations: Sequence[Operation]) -> None:
    items = [_Item(write) for write in writes_of(operations)]
    before = Listings(provider, [item.write for item in items if may_exist(item.write)])
    _advance(items, lambda write, _: inspect(provider, before, write))

    _advance(_begin(items), lambda write, step: _request(provider, write, step))

    created = _at(items, Locate)
    after = Listings(provider, [item.write for item in created])
    _advance(created, lambda write, step: _locate(provider, after, write, step))

    _advance(_at(items, ReadBack), lambda write, step: _read_back(provider, write, step))
    settle_writes(
        [(item.write, item.step) for item in items if isinstance(item.step, Frozen | Later | Stop)]
    )


def _at(items: Sequence[_Item], kind: type) -> list[_Item]:
    return [item for item in items if isinstance(item.step, kind)]


def _advance(items: Sequence[_Item], stage: Callable[[Write, Any], Step]) -> None:
    """Takes each item through one stage. One record's failure is no other's."""

    def advance(item: _Item) -> None:
        try:
            item.step = stage(item.write, item.step)
        except ProviderError as error:
            item.step = after_error(error)
        except OSError as error:
            item.step = after_crash(item.write.operation, error)

    each(advance, items)


def _begin(items: Sequence[_Item]) -> list[_Item]:
    """Commits the attempts, and returns the items whose request may leave."""
    writes, live_hashes = [], {}
    for item in items:
        if isinstance(item.step, Request):
            writes.append(item.write)
            if item.step.live:
                live_hashes[item.write.operation.id] = item.step.live.sha256
    leaving = {write.operation.id for write in begin_writes(writes, live_hashes)} if writes else ()
    return [item for item in items if item.write.operation.id in leaving]


def _request(provider: "Provider", write: Write, step: Request) -> Step:
    store_id, content, live = write.store.provider_id, write.revision.content, step.live
    try:
        if live is None:
            provider.memories.create(store_id, write.path, content)
            return Locate()
        provider.memories.update(
            store_id, live.id, expected_sha256=live.sha256, content=content, path=write.path
        )
        return Updated(live.id, live.version_id)
    except ProviderError as error:
        if live is None and isinstance(error, PathTaken | Unknown):
            return Locate(error)
        if live and isinstance(error, PreconditionFailed):
            return ReadBack(live.id)
        # An unknown update is inspected on the next attempt, where "unchanged" is no fault.
        return after_error(error, of_write=True)


def _locate(provider: "Provider", listings: Listings, write: Write, step: Locate) -> Step:
    if listed := listings.memory_id(write):
        return ReadBack(listed)
    if isinstance(step.error, Unknown):
        return after_error(step.error)
    if step.error and step.error.memory_id:
        occupant = retrieve_or_none(provider, write.store.provider_id, step.error.memory_id)
        if occupant and occupant.path != write.path:
            return store_differs("Another memory is in the way of this record's path.", occupant)
    return not_visible(write.operation)


def _read_back(provider: "Provider", write: Write, step: ReadBack) -> Step:
    outcome = read_back(provider, write.revision, write.store.provider_id, step.memory_id)
    if isinstance(outcome, Stop) and outcome.reason == Hold.Reason.STORE_DIFFERS:
        # A read may lag behind a write. The next attempt inspects, and holds what is really wrong.
        version_id = outcome.found.get("version_id")
        if not version_id or (isinstance(step, Updated) and version_id == step.old_version_id):
            return not_visible(write.operation)
    return outcome
