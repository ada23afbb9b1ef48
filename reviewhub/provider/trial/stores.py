"""What is assumed of stores, memories and versions."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from reviewhub.formats.digests import sha256_hex
from reviewhub.provider.errors import PathTaken, PreconditionFailed, Refused
from reviewhub.provider.sessions import CLOCK_SKEW
from reviewhub.provider.shapes import Memory, MemoryVersion
from reviewhub.provider.trial.scratch import (
    Scratch,
    eventually,
    expect,
    is_gone,
    need,
    refusal_of,
)
from reviewhub.provider.wire import FULL_PAGE_SIZE

PATH = "/records/trial.json"
# Each of these is something that a well-meaning server might tidy.
TEXT = " Cafe\u0301 \u00e9 \u65e5\u672c \U0001f600 <&>\\\r\n\ttrailing  \n\n".encode()
LARGEST_BYTES = 102_400
WRONG_HASH = "0" * 64


def create_store(scratch: Scratch) -> None:
    stores = scratch.provider.stores
    store = scratch.make("store", lambda: stores.create(scratch.name, "", scratch.metadata))
    scratch.store_id = store.id
    skew = abs(store.created_at - datetime.now(UTC))
    expect(skew < CLOCK_SKEW, f"Its clock and this machine's differ by {skew}.")
    since = store.created_at
    eventually(
        lambda: any(each.metadata == scratch.metadata for each in stores.list(since=since)),
        "The list of stores does not show it with its metadata.",
    )


def describe_store(scratch: Scratch) -> None:
    stores, store_id = scratch.provider.stores, need(scratch.store_id, "a store")
    stores.update(store_id, scratch.name, "Safe to delete.")
    eventually(lambda: stores.retrieve(store_id).description, "The description did not change.")
    expect(stores.retrieve(store_id).metadata == scratch.metadata, "Its metadata was changed.")


def keep_bytes(scratch: Scratch) -> None:
    scratch.memory = _create(scratch, PATH, TEXT)
    stored = _read_back(scratch, scratch.memory)
    expect((stored.path, stored.content) == (PATH, TEXT), "Other bytes or another path came back.")


def report_hash(scratch: Scratch) -> None:
    memory = need(scratch.memory, "a memory")
    hashes = {memory.sha256, _read_back(scratch, memory).sha256}
    expect(hashes == {sha256_hex(TEXT)}, "It reports another hash.")


def take_largest(scratch: Scratch) -> None:
    content = b"x" * LARGEST_BYTES
    stored = _read_back(scratch, _create(scratch, "/largest.txt", content))
    expect(stored.content == content, "Other bytes came back.")


def refuse_taken_path(scratch: Scratch) -> None:
    memory = need(scratch.memory, "a memory")
    taken = refusal_of(lambda: _create(scratch, PATH, b"other"), PathTaken)
    expect(taken.memory_id in ("", memory.id), "It names another memory as the occupant.")
    expect(_current(scratch, memory).version_id == memory.version_id, "The memory was changed.")


def refuse_stale_update(scratch: Scratch) -> None:
    memory = _create(scratch, "/stale-update.txt", TEXT)
    update = partial(scratch.provider.memories.update, memory.store_id, memory.id, content=b"new")
    refusal_of(lambda: update(expected_sha256=WRONG_HASH), PreconditionFailed)
    expect(_read_back(scratch, memory).version_id == memory.version_id, "The memory was changed.")


def refuse_stale_delete(scratch: Scratch) -> None:
    memory = _create(scratch, "/stale-delete.txt", TEXT)
    delete = scratch.provider.memories.delete
    refusal_of(lambda: delete(memory.store_id, memory.id, WRONG_HASH), PreconditionFailed)
    _read_back(scratch, memory)


def keep_history(scratch: Scratch) -> None:
    memories, versions = scratch.provider.memories, scratch.provider.versions
    first = _create(scratch, "/history.txt", b"first")
    update = partial(memories.update, first.store_id, first.id)
    second = update(expected_sha256=sha256_hex(b"first"), content=b"second")
    third = update(expected_sha256=sha256_hex(b"second"), path="/renamed.txt")
    stored = _read_back(scratch, third)
    expect((stored.path, stored.content) == ("/renamed.txt", b"second"), "An update was lost.")
    history = _history(scratch, first, "modified", 3)
    expect(
        [(each.id, each.content) for each in history]
        == [
            (third.version_id, b"second"),
            (second.version_id, b"second"),
            (first.version_id, b"first"),
        ],
        "The versions are not the three that were written, newest first.",
    )
    oldest = versions.retrieve(first.store_id, first.version_id)
    expect(oldest.content == b"first", "An old version's content did not come back.")
    created = list(versions.list(first.store_id, operation="created", since=oldest.created_at))
    expect([each.id for each in created] == [oldest.id], "The filters by time and operation fail.")


def page_through(scratch: Scratch) -> None:
    memories, store_id = scratch.provider.memories, need(scratch.store_id, "a store")
    paths = [f"/paged/deep/{number:02}" for number in range(FULL_PAGE_SIZE + 1)]
    for path in paths:
        _create(scratch, path, path.encode())

    def listed(*, full: bool) -> list[str]:
        return sorted(each.path for each in memories.list(store_id, "/paged/", full=full))

    eventually(lambda: listed(full=False) == paths, "A list is not the memories under its prefix.")
    expect(listed(full=True) == paths, "A list of two pages loses or repeats a memory.")
    children = list(memories.children(store_id, "/paged/"))
    expect(children == ["/paged/deep/"], "A list of depth 1 does not group a folder.")


def erase(scratch: Scratch) -> None:
    _erase(scratch, _create(scratch, "/erased.txt", TEXT))


def archive(scratch: Scratch) -> str:
    stores, memory = scratch.provider.stores, _create(scratch, "/archived.txt", TEXT)
    stores.archive(memory.store_id)
    eventually(lambda: stores.retrieve(memory.store_id).archived, "It is not shown as archived.")
    refusal = refusal_of(lambda: _create(scratch, "/late.txt", TEXT), Refused)
    _erase(scratch, memory)
    return f"A write is answered with HTTP {refusal.status} {refusal.type}."


def _erase(scratch: Scratch, memory: Memory) -> None:
    versions = scratch.provider.versions
    scratch.provider.memories.delete(memory.store_id, memory.id, sha256_hex(TEXT))
    eventually(lambda: is_gone(lambda: _current(scratch, memory)), "It can still be retrieved.")
    for version in _history(scratch, memory, "deleted", 2):
        versions.redact(memory.store_id, version.id)
    eventually(
        lambda: all(
            each.redacted and not (each.content or each.path or each.sha256)
            for each in versions.list(memory.store_id, memory_id=memory.id, full=True)
        ),
        "A redacted version still shows its content, path or hash.",
    )


def _history(scratch: Scratch, memory: Memory, last: str, count: int) -> list[MemoryVersion]:
    def look() -> list[MemoryVersion]:
        versions = scratch.provider.versions
        found = list(versions.list(memory.store_id, memory_id=memory.id, full=True))
        return found if len(found) == count and last in {each.operation for each in found} else []

    return eventually(look, f"The history does not hold {count} versions, up to one {last}.")


def _create(scratch: Scratch, path: str, content: bytes) -> Memory:
    return scratch.provider.memories.create(need(scratch.store_id, "a store"), path, content)


def _current(scratch: Scratch, memory: Memory) -> Memory:
    return scratch.provider.memories.retrieve(memory.store_id, memory.id)


def _read_back(scratch: Scratch, written: Memory) -> Memory:
    def look() -> Memory | None:
        found = _current(scratch, written)
        return found if found.version_id == written.version_id else None

    return eventually(look, "A retrieve does not show the version that was written.")


ASSUMPTIONS: dict[str, Callable[[Scratch], str | None]] = {
    "A new store is found by its time and metadata": create_store,
    "Updating a store keeps its metadata": describe_store,
    "A memory comes back byte for byte": keep_bytes,
    "A memory's hash is the SHA-256 of its bytes": report_hash,
    "A memory holds 102,400 bytes": take_largest,
    "A create on a taken path is a 409 path conflict": refuse_taken_path,
    "An update with a stale hash is a 409 failed precondition": refuse_stale_update,
    "A delete with a stale hash is a 409 failed precondition": refuse_stale_delete,
    "Each change adds a version, listed newest first": keep_history,
    "Lists follow their prefix, depth and cursor": page_through,
    "Deleting and redacting leave no content, path or hash": erase,
    "An archived store refuses writes and allows erasure": archive,
}
