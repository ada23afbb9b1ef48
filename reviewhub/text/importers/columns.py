"""Which column or key holds which field."""

import re
from collections.abc import Iterable
from functools import lru_cache

from reviewhub.text.importers.rows import Findings, listed

# Where a file has two names of one field, the earlier is read.
_NAMES = {
    "claim": ("claim", "claimtext", "claims", "memory", "statement"),
    "kind": ("kind", "claimkind", "claimtype", "type"),
    "quote": ("quote", "sourcequoteorpointer", "sourcequote", "quotation", "evidence", "excerpt"),
    "source": ("source", "sourceid", "sourcetitle", "sourcename"),
    "validFrom": ("validfrom", "validsince", "effectivefrom", "effectivedate", "startdate"),
    "status": ("status",),
    "schemaVersion": ("schemaversion",),
    "user_id": ("userid",),
    "expiration_date": ("expirationdate",),
}
_FIELDS = {
    name: (field, rank) for field, names in _NAMES.items() for rank, name in enumerate(names)
}
_DECORATION = re.compile(r"[\s_\-.:*\u200b\ufeff]|\([^()]*\)")


class RepeatedField(ValueError):
    pass


def bare(name: str) -> str:
    """The same for "Valid From", "valid_from" and "validFrom (UTC)"."""
    return _DECORATION.sub("", name[:100]).casefold()


def field_of(name: str) -> str:
    return _field_and_rank(name[:100])[0]


def find_columns(names: Iterable[str]) -> dict[str, int]:
    """Each field's position among the names."""
    best: dict[str, tuple[int, int]] = {}
    for position, name in enumerate(names):
        field, rank = _field_and_rank(name[:100])
        if field in best and best[field][0] == rank:
            raise RepeatedField(field)
        if field and (field not in best or rank < best[field][0]):
            best[field] = rank, position
    return {field: position for field, (_, position) in best.items()}


def note_unread(names: list[str], columns: dict[str, int], findings: Findings) -> None:
    unread = [name for at, name in enumerate(names) if name.strip() and at not in columns.values()]
    if unread:
        findings.note(f"These fields are not imported: {listed(unread)}.")


@lru_cache(maxsize=1024)
def _field_and_rank(name: str) -> tuple[str, int]:
    return _FIELDS.get(bare(name), ("", 0))
