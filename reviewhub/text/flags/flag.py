from collections.abc import Iterable
from dataclasses import dataclass

_SHOWN = 3
_LONGEST = 60


@dataclass(frozen=True, slots=True)
class Flag:
    """The sentence may quote the claim or the source, so it is erased with them."""

    code: str
    sentence: str


def quoted(texts: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(texts))
    shown = [text if len(text) <= _LONGEST else text[:_LONGEST] + "…" for text in distinct[:_SHOWN]]
    more = f" and {len(distinct) - _SHOWN} more" if len(distinct) > _SHOWN else ""
    return ", ".join(f"“{text}”" for text in shown) + more
