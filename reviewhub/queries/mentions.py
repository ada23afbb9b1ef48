"""What an entry can be found by, beyond the header fields that have a column."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import Any

# A SHA-256, a public key, or an ID of ours or of the provider's.
TERM = re.compile(r"(ed25519:)?[0-9a-f]{64}|[a-z]{2,20}_[A-Za-z0-9_-]{4,180}")


def key_of(term: str) -> int:
    return int.from_bytes(hashlib.sha256(term.encode()).digest()[:8], signed=True)


def terms_among(values: Iterable[Any]) -> set[str]:
    return {each for each in values if isinstance(each, str) and TERM.fullmatch(each)}


def terms_of_header(leaf: bytes, detail_hash: str, related: Iterable[Any]) -> set[str]:
    return {leaf.hex(), detail_hash, *terms_among(related)}


def terms_of_detail(detail: Mapping[str, Any]) -> set[str]:
    """Its values, the items of its lists, and the `id` of each object in it."""
    values: list[Any] = []
    for value in detail.values():
        if isinstance(value, list):
            values += value
        else:
            values.append(value.get("id") if isinstance(value, dict) else value)
    return terms_among(values)
