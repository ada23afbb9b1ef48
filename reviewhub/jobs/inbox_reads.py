"""Reads the versions that an inbox store has gained since its watermark."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING

from django.utils import timezone

from reviewhub.actions.change import CHUNK
from reviewhub.actions.inbox import close_inbox, finish_read, skip_versions, take_claims
from reviewhub.formats.record import MAX_CLAIM_CHARS, text_problem
from reviewhub.jobs.connections import provider_for
from reviewhub.jobs.deletion import store_exists
from reviewhub.jobs.drift import LISTING_LAG
from reviewhub.models import Operation, Store
from reviewhub.provider.errors import NotFound
from reviewhub.provider.shapes import MemoryVersion
from reviewhub.queries.batches import batched
from reviewhub.queries.inbox import inbox_stores
from reviewhub.text.memories import added_rules
from reviewhub.text.rules import split_rules

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider


def read_inbox(operation: Operation) -> None:
    store = inbox_stores().get(id=operation.plan["read"])
    provider, inbox, started = provider_for(store.workspace), store.inbox, timezone.now()
    try:
        listed = list(provider.versions.list(store.provider_id, since=inbox.watermark))[::-1]
    except NotFound:
        if store_exists(provider, store):
            raise
        close_inbox(operation, store)
        return
    newest = [version.created_at for version in listed[-1:]] or [inbox.watermark or started]
    watermark = min(*newest, started - LISTING_LAG)
    if not listed and inbox.watermark is None:
        # Nothing has told the provider's time yet, and ours may be ahead of it.
        watermark = provider.stores.retrieve(store.provider_id).created_at
    copied: set[str] = set()
    if inbox.watermark is None:
        listed = _without_history(operation, store, listed, watermark)
        copied = _claims_of_dream_input(provider, store)
    new = _unread(store, listed)
    complete = all(_read_version(provider, operation, store, each, copied) for each in new)
    reached = max(watermark, inbox.watermark or watermark)
    finish_read(operation, store, watermark=reached if complete else None, idle=not new)


def _without_history(
    operation: Operation, store: Store, listed: Sequence[MemoryVersion], watermark: datetime
) -> list[MemoryVersion]:
    """Leaves out what had been replaced or deleted before the store became an inbox."""
    dream = getattr(store, "dreamt_by", None)
    # A dream's drafts are history too: only its result is read.
    earlier = [each for each in listed if dream or each.created_at < store.inbox.opened_at]
    last = {each.memory_id: each.id for each in earlier}
    history = {
        each.id: each for each in earlier if last[each.memory_id] != each.id or not each.sha256
    }
    again = [each for each in history.values() if each.created_at >= watermark]
    skip_versions(operation, store, again)
    return [each for each in listed if each.id not in history]


def _claims_of_dream_input(provider: "Provider", store: Store) -> set[str]:
    claims = set()
    if dream := getattr(store, "dreamt_by", None):
        with suppress(NotFound):
            for memory in provider.memories.list(dream.input.provider_id, full=True):
                claims |= {rule.claim for rule in split_rules((memory.content or b"").decode())}
    return claims


def _unread(store: Store, listed: Sequence[MemoryVersion]) -> list[MemoryVersion]:
    known: set[str] = set()
    for ids in batched((version.id for version in listed), CHUNK):
        rows = store.read_versions.filter(version_id__in=ids, finished=True)
        known.update(rows.values_list("version_id", flat=True))
    return [version for version in listed if version.id not in known]


def _text_of(provider: "Provider", store: Store, version_id: str | None) -> str:
    """Empty for a version that was a deletion, is redacted or has expired."""
    with suppress(NotFound):
        if version_id:
            content = provider.versions.retrieve(store.provider_id, version_id).content
            return (content or b"").decode()
    return ""


def _read_version(
    provider: "Provider",
    operation: Operation,
    store: Store,
    version: MemoryVersion,
    copied: set[str],
) -> bool:
    text = _text_of(provider, store, version.id if version.sha256 else None)
    earlier = store.read_versions.filter(
        memory_id=version.memory_id, created_at__lte=version.created_at, finished=True
    ).exclude(skipped=True)
    before = earlier.order_by("created_at", "id").values_list("version_id", flat=True).last()
    rules = split_rules(text)
    claims, unusable = [], [1] if text.strip() and not rules else []
    for rule in added_rules(rules, _text_of(provider, store, before if rules else None)):
        if rule.claim in copied:
            continue
        if len(rule.claim) > MAX_CLAIM_CHARS or text_problem(rule.claim):
            unusable.append(text.count("\n", 0, rule.start) + 1)
        else:
            claims.append(rule.claim)
    return all(
        take_claims(
            operation,
            store,
            version,
            claims[first : first + CHUNK],
            added=len(claims),
            unusable_lines=unusable,
            last=first + CHUNK >= len(claims),
        )
        for first in range(0, len(claims) or 1, CHUNK)
    )
