from collections.abc import Callable
from dataclasses import dataclass, field

MAX_LISTED = 200

# Told how many more entries or signatures have been checked.
Progress = Callable[[int], None]


@dataclass
class Findings:
    """A problem names entries and IDs, never text or a hash of it: site roles read these."""

    entries: int = 0
    signatures: int = 0
    checkpoints: int = 0
    problem_count: int = 0
    problems: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)

    def add(self, problem: str) -> None:
        self.problem_count += 1
        if len(self.problems) < MAX_LISTED:
            self.problems.append(problem)


def as_bytes(value: object) -> bytes:
    """SQLite lets an editor put text in a binary column."""
    return value if isinstance(value, bytes) else b""
