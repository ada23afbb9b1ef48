"""Stores a batch of approved revisions: inspect, write, list, read back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from reviewhub.actions.operations import Later, Stop
from reviewhub.actions.writes import Frozen, Write, begin_writes, settle_writes, writes_of
from reviewhub.formats.record import RECORDS_PREFIX
from reviewhub.jobs.connections import each
from reviewhub.jobs.outcomes import after_error, before_repeating
from reviewhub.jobs.readback import read_back, retrieve_or_none, store_differs
from reviewhub.models import Hold, Operation
from reviewhub.provider.errors import PathTaken, PreconditionFailed, ProviderError, Unknown
from reviewhub.provider.shapes import Memory

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider

NOT_LISTED = Later("The memory is not in the store's listing yet.")
# Listings that lack a memory which is known to exist, before a person is asked.
MAX_UNLISTED = 8


@dataclass(frozen=True)
class Request:
    """Make a request: an update of `live`, or with none, a create."""

    live: Memory | None = None


@dataclass(frozen=True)
class ReadBack:
    memory_id: str


Outcome = Frozen | Later | Stop
Step = Request | ReadBack | Outcome


class Listings:
    """Each store's `/records/`, listed at most once for the whole batch."""

    def __init__(self, provider: "Provider", writes: Sequence[Write]) -> None:
        store_ids = sorted({write.store.provider_id for write in writes})
        self._by_store = dict(
            zip(store_ids, each(partial(self._list, provider), store_ids), strict=True)
        )

    @staticmethod
    def _list(provider: "Provider", store_id: str) -> dict[str, str]:
        return {
            memory.path: memory.id for memory in provider.memories.list(store_id, RECORDS_PREFIX)
        }

    def memory_id(self, write: Write) -> str:
        listing = self._by_store[write.store.provider_id]
        if isinstance(listing, ProviderError):
            raise listing
        return listing.get(write.path, "")


def write_batch(provider: "Provider", operations: Sequence[Operation]) -> None:
    writes = writes_of(operations)
    steps: dict[str, Step] = {}

    def advance(pending: list[Write], results: Sequence[Step | ProviderError]) -> None:
        for write, result in zip(pending, results, strict=True):
            step = after_error(result) if isinstance(result, ProviderError) else result
            steps[write.operation.id] = step

    def at(kind: type) -> list[Write]:
        return [write for write in writes if isinstance(steps.get(write.operation.id), kind)]

    earlier = Listings(provider, [write for write in writes if _may_exist(write)])
    advance(writes, each(partial(_inspect, provider, earlier), writes))

    lives = {key: step.live for key, step in steps.items() if isinstance(step, Request)}
    hashes = {key: live.sha256 for key, live in lives.items() if live}
    leaving = begin_writes(at(Request), hashes) if lives else []
    replies = each(lambda write: _request(provider, write, lives[write.operation.id]), leaving)

    answered = {write.operation.id: reply for write, reply in zip(leaving, replies, strict=True)}
    listings = Listings(provider, [write for write in leaving if not lives[write.operation.id]])
    advance(
        leaving,
        each(
            lambda write: _after_request(
                provider, listings, write, lives[write.operation.id], answered[write.operation.id]
            ),
            leaving,
        ),
    )

    ids = {key: step.memory_id for key, step in steps.items() if isinstance(step, ReadBack)}
    reading = at(ReadBack)
    advance(
        reading,
        each(
            lambda write: read_back(
                provider, write.revision, write.store.provider_id, ids[write.operation.id]
            ),
            reading,
        ),
    )
    done = [(write, steps[write.operation.id]) for write in writes]
    settle_writes(
        [(write, step) for write, step in done if isinstance(step, Frozen | Later | Stop)]
    )


def _may_exist(write: Write) -> bool:
    """Whether an earlier create, or someone else's, may already stand at the path."""
    operation = write.operation
    return bool(write.record.store_id and (operation.unsure_since or operation.plan))


def _inspect(provider: "Provider", listings: Listings, write: Write) -> Step:
    """Reads what is there, to decide whether a request is needed and safe."""
    operation, record = write.operation, write.record
    if record.store_id is None:
        return Request()
    store_id = write.store.provider_id
    live = retrieve_or_none(provider, store_id, record.memory_id) if record.memory_id else None
    if live is None and _may_exist(write) and (listed := listings.memory_id(write)):
        live = retrieve_or_none(provider, store_id, listed)
    if live is None:
        return _when_absent(provider, write)
    if live.content == write.revision.content and live.path == write.path:
        return ReadBack(live.id)
    if not _may_replace(write, live):
        return store_differs("The store holds something other than what was approved.", live)
    return before_repeating(operation) or Request(live)


def _may_replace(write: Write, live: Memory) -> bool:
    """The precondition covers content alone, so the path and version are compared here."""
    if shown := write.operation.plan.get("overwrite"):
        return (live.id, live.version_id) == (shown["memory_id"], shown["version_id"])
    base = write.revision.replaces
    return base is not None and (live.sha256, live.version_id, live.path) == (
        base.sha256,
        base.version_id,
        write.path,
    )


def _when_absent(provider: "Provider", write: Write) -> Step:
    operation = write.operation
    if write.record.memory_id and "overwrite" not in operation.plan:
        return store_differs("The memory has been deleted from the store.", None)
    if wait := before_repeating(operation):
        return wait
    if operation.unsure_since:
        # Absence from a listing proves nothing, so the version history must agree.
        store_id = write.store.provider_id
        for version in provider.versions.list(store_id, operation="created"):
            if version.path == write.path and retrieve_or_none(
                provider, store_id, version.memory_id
            ):
                return _not_listed(operation)
    return Request()


def _not_listed(operation: Operation) -> Later | Stop:
    if operation.failures < MAX_UNLISTED:
        return NOT_LISTED
    return Stop(Hold.Reason.OUTCOME_UNKNOWN, "The memory exists, but the store does not list it.")


def _request(provider: "Provider", write: Write, live: Memory | None) -> Memory:
    store_id, content = write.store.provider_id, write.revision.content
    if live is None:
        return provider.memories.create(store_id, write.path, content)
    return provider.memories.update(
        store_id, live.id, expected_sha256=live.sha256, content=content, path=write.path
    )


def _after_request(
    provider: "Provider",
    listings: Listings,
    write: Write,
    live: Memory | None,
    reply: Memory | ProviderError,
) -> Step:
    if isinstance(reply, ProviderError) and not isinstance(
        reply, Unknown | PathTaken | PreconditionFailed
    ):
        return after_error(reply, of_write=True)
    if live is not None:
        # An unknown update is inspected on the next attempt, where "unchanged" is no fault.
        return after_error(reply) if isinstance(reply, Unknown) else ReadBack(live.id)
    if listed := listings.memory_id(write):
        return ReadBack(listed)
    if isinstance(reply, PathTaken) and reply.memory_id:
        occupant = retrieve_or_none(provider, write.store.provider_id, reply.memory_id)
        if occupant and occupant.path != write.path:
            return store_differs("Another memory is in the way of this record's path.", occupant)
    return after_error(reply) if isinstance(reply, Unknown) else _not_listed(write.operation)
