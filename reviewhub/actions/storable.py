"""A provider may send JSON that the database or the journal cannot hold. It must still be kept."""

import math
import re
from collections.abc import Callable
from typing import Any

_SURROGATE = re.compile("[\ud800-\udfff]")
_LARGEST_CANONICAL_INTEGER = 2**53 - 1


def for_database(value: Any) -> Any:
    """PostgreSQL has no NUL in text or jsonb."""
    return _map(value, lambda x: x.replace("\0", "\N{SYMBOL FOR NULL}") if type(x) is str else x)


def for_journal(value: Any) -> Any:
    """RFC 8785 has no integer that a double cannot hold, yet tool schemas often do."""
    return _map(
        value, lambda x: str(x) if type(x) is int and abs(x) > _LARGEST_CANONICAL_INTEGER else x
    )


def _map(value: Any, convert: Callable[[Any], Any]) -> Any:
    match value:
        case dict():
            return {_map(key, convert): _map(inner, convert) for key, inner in value.items()}
        case list() | tuple():
            return [_map(inner, convert) for inner in value]
        case str():
            return convert(_SURROGATE.sub("\N{REPLACEMENT CHARACTER}", str(value)))
        case float() if not math.isfinite(value):
            return str(value)
        case _:
            return convert(value)
