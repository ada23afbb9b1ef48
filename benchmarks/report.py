"""What each part of the benchmark hands back, and how it is printed for the docs."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Row:
    """One line of a table. `met` is None where there is no floor to meet."""

    work: str
    found: str
    target: str = ""
    met: bool | None = None


@dataclass
class Report:
    rows: list[Row] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)

    @property
    def missed(self) -> list[str]:
        return [row.work for row in self.rows if row.met is False]

    def markdown(self) -> str:
        verdicts = {True: "Yes", False: "**No**", None: ""}
        lines = ["| Work | Found | Must reach | Met |", "|---|---|---|---|"]
        lines += [f"| {r.work} | {r.found} | {r.target} | {verdicts[r.met]} |" for r in self.rows]
        return "\n".join(lines)
