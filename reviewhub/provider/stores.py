"""Memory stores."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any

from anthropic import Anthropic
from anthropic.resources import beta

from reviewhub.provider.replies import identified, moment, optional, required
from reviewhub.provider.shapes import StoreInfo
from reviewhub.provider.wire import PAGE_SIZE, given, pages, read, write


class Stores:
    def __init__(self, sdk: Anthropic) -> None:
        self._api = beta.MemoryStores(sdk).with_raw_response

    def create(
        self, name: str, description: str = "", metadata: dict[str, str] | None = None
    ) -> StoreInfo:
        return write(
            lambda: self._api.create(name=name, description=description, metadata=given(metadata)),
            _store,
        )

    def list(
        self, include_archived: bool = False, since: datetime | None = None
    ) -> Iterator[StoreInfo]:
        """`since` is compared with the provider's clock."""
        request = partial(
            self._api.list,
            include_archived=include_archived,
            created_at_gte=given(since),
            limit=PAGE_SIZE,
        )
        return pages(request, _store)

    def retrieve(self, store_id: str) -> StoreInfo:
        return read(lambda: self._api.retrieve(store_id), _store)

    def update(self, store_id: str, name: str, description: str) -> StoreInfo:
        return write(lambda: self._api.update(store_id, name=name, description=description), _store)

    def archive(self, store_id: str) -> StoreInfo:
        return write(lambda: self._api.archive(store_id), _store)

    def delete(self, store_id: str) -> None:
        write(lambda: self._api.delete(store_id), partial(identified, kind="memory_store_deleted"))


def _store(reply: Any) -> StoreInfo:
    store = identified(reply, "memory_store")
    return StoreInfo(
        id=store["id"],
        name=required(store, "name", str),
        description=required(store, "description", str),
        metadata=required(store, "metadata", dict),
        archived=optional(store, "archived_at", str) is not None,
        created_at=moment(store, "created_at"),
    )
