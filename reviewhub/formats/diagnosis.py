"""One line of `reviewhub doctor`'s report."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    """Only `failed` makes the command fail. What is `skipped` was not looked at."""

    name: str
    state: Literal["ok", "warning", "failed", "skipped"]
    detail: str = ""
    fix: str = ""
