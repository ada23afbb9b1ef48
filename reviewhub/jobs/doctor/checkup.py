"""Runs every check, whatever is broken."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from reviewhub.formats.diagnosis import Check
from reviewhub.jobs.doctor import consumers, database, services, storage

UNEXPECTED = "Fix the failures above and run this again. If there are none, report this line."


def check_up(scope_ids: Sequence[str] = ()) -> Iterator[Check]:
    """Only these scopes' consumers are inspected, or with none, every scope's."""
    readable = ("Database", "Migrations")
    # Name, check, and the checks that must have passed for it to mean anything.
    plan: list[tuple[str, Callable[[], Iterable[Check]], tuple[str, ...]]] = [
        ("Keys", storage.keys_load, ()),
        ("Database", database.reach, ()),
        ("Migrations", database.migrations, ("Database",)),
        ("Restore", database.restore_finished, ("Database",)),
        ("Durability", database.durability, ("Database",)),
        ("Clock", database.clock, ("Database",)),
        ("Journal guards", database.journal_guards, readable),
        ("Keys and journal", storage.keys_match, ("Keys", *readable)),
        ("Broker", services.broker, ()),
        ("Workers", services.workers, readable),
        ("File store", storage.file_store, ("Keys",)),
        ("Stored files", storage.stored_files, ("File store", *readable)),
        ("Removal log", storage.removals, ("Keys and journal",)),
        ("Frozen scopes", consumers.frozen, readable),
        ("Isolation", partial(consumers.isolation, scope_ids), ("Keys and journal",)),
    ]
    passed: set[str] = set()
    for name, look, needs in plan:
        if lacking := [each for each in needs if each not in passed]:
            yield Check(name, "skipped", f"It needs the check “{lacking[0]}” to pass.")
            continue
        passed.add(name)
        for check in _guarded(name, look):
            if check.state == "failed":
                passed.discard(name)
            yield check


def _guarded(name: str, look: Callable[[], Iterable[Check]]) -> Iterator[Check]:
    try:
        yield from look()
    except Exception as error:
        cause = f"{type(error).__name__}: {database.first_line(error)}"
        yield Check(name, "failed", f"The check could not finish ({cause})", UNEXPECTED)
