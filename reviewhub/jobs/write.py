"""Stores a batch of approved revisions: inspect, request, locate, read back, settle."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from reviewhub.actions.leftovers import clear_up_after
from reviewhub.actions.operations import LeaseLost, Stop
from reviewhub.actions.writes import (
    Displaced,
    Frozen,
    Outcome,
    Write,
    begin_writes,
    settle_writes,
    writes_of,
)
from reviewhub.jobs.connections import each
from reviewhub.jobs.foreign import delete_foreign, foreign_memory
from reviewhub.jobs.inspection import (
    Listings,
    ReadBack,
    Request,
    check_history,
    differs,
    inspect,
    may_exist,
    not_visible,
)
from reviewhub.jobs.metering import CALLS_AT_ONCE
from reviewhub.jobs.outcomes import after_crash, after_error
from reviewhub.jobs.readback import read_back, retrieve_or_none
from reviewhub.models import Hold, Operation
from reviewhub.provider.errors import (
    NotFound,
    PathTaken,
    PreconditionFailed,
    ProviderError,
    Refused,
    Unknown,
)
from reviewhub.storage.files import Unavailable

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider

# Refusals that are about the key or its account, and so say nothing about the store.
NOT_ABOUT_THE_STORE = (None, 401, 402, 403, 404, 429)
# More than may call the provider at once, so that calls go on while snapshots are being stored.
THREADS = 2 * CALLS_AT_ONCE


@dataclass(frozen=True)
class Locate:
    """A create was requested. The store's listing must show it, whatever the reply said."""

    error: PathTaken | Unknown | None = None


@dataclass(frozen=True)
class Updated(ReadBack):
    """An update was requested over this version, which a lagging read may still return."""

    old_version_id: str


Step = Request | Locate | ReadBack | Outcome


@dataclass
class _Item:
    """One write and its next step, which is None until the store has been inspected."""

    write: Write
    step: Step | None = None


def write_batch(provider: "Provider", operations: Sequence[Operation]) -> None:
    items = [_Item(write) for write in writes_of(operations)]
    for item in items:
        if "foreign" in item.write.operation.plan:
            # Whatever is still in the way afterwards stops the request again.
            with suppress(LeaseLost, Refused):
                delete_foreign(provider, item.write.operation)
            del item.write.operation.plan["foreign"]
    before = Listings(provider, [item.write for item in items if may_exist(item.write)])
    _advance(items, lambda write, _: inspect(provider, before, write))

    _advance(_begin(items), lambda write, step: _request(provider, write, step))

    created = _at(items, Locate)
    after = Listings(provider, [item.write for item in created])
    _advance(created, lambda write, step: _locate(provider, after, write, step))

    _advance(_at(items, ReadBack), lambda write, step: _read_back(provider, write, step))
    touched = {item.write.record.id: item.write.record.store_id for item in items}
    clear_up_after(operations[0].scope_id, touched)
    settle_writes([(item.write, item.step) for item in items if isinstance(item.step, Outcome)])


def _at(items: Sequence[_Item], kind: type) -> list[_Item]:
    return [item for item in items if isinstance(item.step, kind)]


def _advance(items: Sequence[_Item], stage: Callable[[Write, Any], Step]) -> None:
    """Takes each item through one stage. One record's failure is no other's."""

    def advance(item: _Item) -> None:
        try:
            item.step = stage(item.write, item.step)
        except ProviderError as error:
            item.step = after_error(error)
        except Unavailable as error:
            item.step = after_crash(item.write.operation, error)

    each(advance, items, THREADS)


def _begin(items: Sequence[_Item]) -> list[_Item]:
    """Commits the attempts, and returns the items whose request may leave."""
    writes, live = [], {}
    for item in items:
        if isinstance(item.step, Request):
            writes.append(item.write)
            if item.step.live:
                live[item.write.operation.id] = item.step.live
    leaving = {write.operation.id for write in begin_writes(writes, live)} if writes else ()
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
        if live and isinstance(error, PreconditionFailed | NotFound):
            return Updated(live.id, live.version_id)
        if isinstance(error, PathTaken):
            return _in_the_way(provider, write, error) or after_error(error, of_write=True)
        if isinstance(error, Refused) and error.status not in NOT_ABOUT_THE_STORE:
            # How the provider words "archived" and "full" is not documented, so the store is read.
            # An empty store is not full, which ends the search for a record that none will take.
            if provider.stores.retrieve(store_id).archived:
                return Displaced.ARCHIVED
            if live is None and next(provider.memories.list(store_id), None):
                return Displaced.FULL
        # An unknown update is inspected on the next attempt, where "unchanged" is no fault.
        return after_error(error, of_write=True)


def _locate(provider: "Provider", listings: Listings, write: Write, step: Locate) -> Step:
    if listed := listings.memory_id(write):
        return ReadBack(listed)
    if isinstance(step.error, Unknown):
        return after_error(step.error)
    if step.error and (stop := _in_the_way(provider, write, step.error)):
        return stop
    return not_visible(write.operation)


def _in_the_way(provider: "Provider", write: Write, error: PathTaken) -> Stop | None:
    store_id, path = write.store.provider_id, f"{write.path}/"
    overlapping = (
        one.id
        for one in provider.memories.list(store_id)
        if path.startswith(f"{one.path}/") or one.path.startswith(path)
    )
    memory_id = error.memory_id or next(overlapping, "")
    occupant = retrieve_or_none(provider, store_id, memory_id) if memory_id else None
    # At the path itself may stand this record's own create, which the listing does not show yet.
    if occupant is None or (occupant.path == write.path and not write.record.memory_id):
        return None
    sentence = "Another memory is in the way of this record's path."
    return foreign_memory(sentence, write.store, occupant)


def _read_back(provider: "Provider", write: Write, step: ReadBack) -> Step:
    store_id = write.store.provider_id
    outcome = read_back(provider, write.revision, store_id, step.memory_id, any_version=True)
    if isinstance(outcome, Frozen):
        return check_history(provider, write, outcome.memory) or outcome
    if outcome.reason != Hold.Reason.STORE_DIFFERS:
        return outcome
    # A read may lag behind a write. The next attempt inspects, and holds what is really wrong.
    version_id = outcome.found.get("version_id")
    if not version_id or (isinstance(step, Updated) and version_id == step.old_version_id):
        return not_visible(write.operation)
    return differs(write, outcome)
