"""What an import yields, and its limits."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

MAX_IMPORT_BYTES = 100_000_000
MAX_ROWS = 200_000
MAX_ROW_CHARS = 10_000_000
MAX_DEPTH = 64


class UnreadableImport(ValueError):
    """The whole file is refused. The message names the cause and the fix."""


class ChoosePerson(UnreadableImport):
    """The file can be read once `person` is one of `people`."""

    def __init__(self, message: str, people: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.people = sorted(people)


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    claim: str
    kind: str
    quote: str = ""
    source: str = ""
    valid_from: datetime | None = None

    def spoilt_by(self, problem: str) -> "BadRow":
        fields = {"claim": self.claim, "kind": self.kind, "quote": self.quote}
        fields["source"] = self.source
        fields["validFrom"] = self.valid_from.isoformat() if self.valid_from else ""
        return BadRow(self.line, problem, fields)


@dataclass(frozen=True, slots=True)
class BadRow:
    """`fields` is keyed by column name: claim, kind, quote, source, validFrom and so on."""

    line: int
    problem: str
    fields: dict[str, str]


@dataclass(slots=True)
class Entry:
    """A row as its format holds it, before any check. One that is `shared` is no one person's."""

    line: int
    fields: dict[str, str]
    problem: str = ""
    shared: bool = False


@dataclass
class Findings:
    """What a reader learns about the file while it reads."""

    format: str
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


# Reads the file from its start on each call.
Reader = Callable[[], Iterator[Entry]]


@dataclass
class Reading:
    """`format`, `notes` and `total` are final before the first row. `rows` can be read once."""

    format: str
    is_rule_file: bool
    rows: Iterator[Row | BadRow]
    notes: list[str]
    total: int = 0


def shown(value: str) -> str:
    """A value from the file, made short and printable for a message."""
    text = "".join(char if char.isprintable() else "\ufffd" for char in value[:60])
    return f"“{text}…”" if len(value) > 60 else f"“{text}”"


def listed(values: Iterable[str], limit: int = 20) -> str:
    found = list(values)
    more = f" and {len(found) - limit:,} more" if len(found) > limit else ""
    return ", ".join(map(shown, found[:limit])) + more
