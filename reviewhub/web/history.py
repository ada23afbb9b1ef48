"""A memory's versions as a page shows them, and paging through what the provider lists."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

from django.http import HttpRequest

from reviewhub.jobs.browse import versions_of
from reviewhub.provider.shapes import MemoryVersion
from reviewhub.queries.stores import Opened, confirmed_as
from reviewhub.text.diff import Piece, word_diff
from reviewhub.web.pages import PAGE_SIZE, Page, Row, page_of


@dataclass(frozen=True)
class Step:
    version: MemoryVersion
    # The revision that it was read back as, if it was.
    number: int | None
    # From the version before it; empty if either has no text.
    changes: list[Piece]


def listed_page(request: HttpRequest, rows: Iterator[Row], key: Callable[[Row], str]) -> Page[Row]:
    return page_of(request, _window(request, rows, key), key)


def _window(request: HttpRequest, rows: Iterator[Row], key: Callable[[Row], str]) -> list[Row]:
    if after := request.GET.get("after"):
        for row in rows:
            if key(row) == after:
                break
    return list(islice(rows, PAGE_SIZE + 1))


def history(request: HttpRequest, store: Opened, memory_id: str | None) -> Page[Step]:
    """With diffs for one memory; without, for the whole store."""
    listed = versions_of(store, memory_id, full=memory_id is not None)
    versions = _window(request, listed, lambda version: version.id)
    numbers = confirmed_as(store.registered, versions) if store.registered else {}
    changes = {
        new.id: word_diff(old.content.decode(), new.content.decode())
        for new, old in pairwise(versions if memory_id else [])
        if old.content is not None and new.content is not None
    }
    steps = [Step(each, numbers.get(each.id), changes.get(each.id, [])) for each in versions]
    return page_of(request, steps, lambda step: step.version.id)
