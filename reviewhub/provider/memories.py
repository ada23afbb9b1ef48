"""The memories of a store."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from anthropic import Anthropic, omit
from anthropic.resources import beta

from reviewhub.provider.errors import Refused
from reviewhub.provider.replies import BrokenReply, content_of, identified, required
from reviewhub.provider.shapes import Memory
from reviewhub.provider.wire import FULL_PAGE_SIZE, PAGE_SIZE, given, pages, read, write


class Memories:
    def __init__(self, sdk: Anthropic) -> None:
        self._api = beta.MemoryStores(sdk).memories.with_raw_response

    def create(self, store_id: str, path: str, content: bytes) -> Memory:
        return write(
            lambda: self._api.create(store_id, path=path, content=content.decode()), _memory
        )

    def list(self, store_id: str, prefix: str = "/", *, full: bool = False) -> Iterator[Memory]:
        """Every memory under `prefix`, which ends in a slash. `full` adds content."""
        request = partial(self._api.list, store_id, path_prefix=prefix, depth=0)
        if full:
            return pages(partial(request, view="full", limit=FULL_PAGE_SIZE), _memory_with_content)
        return pages(partial(request, limit=PAGE_SIZE), _memory)

    def children(self, store_id: str, prefix: str) -> Iterator[Memory | str]:
        """The memories directly under `prefix`, and the paths of its folders."""
        request = partial(self._api.list, store_id, path_prefix=prefix, depth=1, limit=PAGE_SIZE)
        return pages(request, _child)

    def retrieve(self, store_id: str, memory_id: str) -> Memory:
        return read(
            lambda: self._api.retrieve(memory_id, memory_store_id=store_id, view="full"),
            _memory_with_content,
        )

    def update(
        self,
        store_id: str,
        memory_id: str,
        *,
        expected_sha256: str,
        content: bytes | None = None,
        path: str | None = None,
    ) -> Memory:
        """Success does not prove that this call wrote: the memory may already have matched."""
        _require_hash(expected_sha256)
        return write(
            lambda: self._api.update(
                memory_id,
                memory_store_id=store_id,
                content=omit if content is None else content.decode(),
                path=given(path),
                precondition={"type": "content_sha256", "content_sha256": expected_sha256},
            ),
            _memory,
        )

    def delete(self, store_id: str, memory_id: str, expected_sha256: str | None = None) -> None:
        if expected_sha256 is not None:
            _require_hash(expected_sha256)
        write(
            lambda: self._api.delete(
                memory_id, memory_store_id=store_id, expected_content_sha256=given(expected_sha256)
            ),
            partial(identified, kind="memory_deleted"),
        )


def _require_hash(sha256: str) -> None:
    # The provider might read an empty hash as no precondition at all.
    if not sha256:
        raise Refused("The request was not sent: the expected hash is empty")


def _memory(reply: Any) -> Memory:
    memory = identified(reply, "memory")
    return Memory(
        id=memory["id"],
        store_id=required(memory, "memory_store_id", str),
        version_id=required(memory, "memory_version_id", str),
        path=required(memory, "path", str),
        sha256=required(memory, "content_sha256", str),
        content=content_of(memory),
    )


def _memory_with_content(reply: Any) -> Memory:
    memory = _memory(reply)
    if memory.content is None:
        raise BrokenReply("has no content")
    return memory


def _child(reply: Any) -> Memory | str:
    if required(reply, "type", str) == "memory_prefix":
        return required(reply, "path", str)
    return _memory(reply)
