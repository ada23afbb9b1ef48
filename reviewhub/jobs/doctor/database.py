"""Whether the database answers, is up to date, and keeps what it acknowledges."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import Error, connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from reviewhub.formats.diagnosis import Check
from reviewhub.queries.restores import restore_is_unfinished

GUARDS = {
    "sqlite": {"journal_update", "journal_delete", "journal_replace"},
    "postgresql": {"journal_update", "journal_delete"},
}
ACTIVE_TRIGGERS = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type = 'trigger'"
    " AND tbl_name = 'reviewhub_entry'",
    "postgresql": "SELECT tgname FROM pg_trigger WHERE tgrelid = 'reviewhub_entry'::regclass"
    " AND tgenabled IN ('O', 'A')",
}
MUST_NOT_BE_OFF = ("fsync", "synchronous_commit", "full_page_writes")


def first_line(error: Exception) -> str:
    """PostgreSQL quotes the row on the lines that follow."""
    return str(error).partition("\n")[0]


def reach() -> Iterator[Check]:
    name = connection.settings_dict["NAME"]
    if connection.vendor == "sqlite":
        fix = "Check the file's owner and the disk. If it is damaged, restore a backup."
        # Connecting would create it.
        if not Path(name).exists():
            fix = "Check REVIEWHUB_DATA and DATABASE_URL. For a new installation, run "
            yield Check("Database", "failed", f"There is no {name}.", f"{fix}`reviewhub serve`.")
            return
    else:
        fix = "Start PostgreSQL, and check the host, name, user and password in DATABASE_URL."
    try:
        connection.introspection.table_names()
    except Error as error:
        yield Check("Database", "failed", first_line(error), fix)
    else:
        yield Check("Database", "ok", f"{connection.display_name}, {name}")


def migrations() -> Iterator[Check]:
    executor = MigrationExecutor(connection)
    loader = executor.loader
    unknown = {app for app, _ in loader.applied_migrations.keys() - loader.disk_migrations.keys()}
    if "reviewhub" in unknown:
        detail = "A newer ReviewHub has migrated this database."
        yield Check("Migrations", "failed", detail, "Install that version here too.")
    elif plan := executor.migration_plan(loader.graph.leaf_nodes()):
        yield Check(
            "Migrations", "failed", f"Not applied: {len(plan)}.", "Run `reviewhub migrate`."
        )
    else:
        yield Check("Migrations", "ok")


def restore_finished() -> Iterator[Check]:
    if settings.RESTORE_MARKER.exists() or restore_is_unfinished():
        yield Check("Restore", "failed", "One has not finished.", "Run `reviewhub restore` again.")


def durability() -> Iterator[Check]:
    if connection.vendor == "sqlite":
        wanted = {"journal_mode": "wal", "synchronous": 2, "secure_delete": 1}
        wrong = [name for name, value in wanted.items() if _column(f"PRAGMA {name}") != [value]]
        fix = "Keep the data folder on a local disk, where SQLite can apply these settings."
    else:
        wrong = [name for name in MUST_NOT_BE_OFF if _column(f"SHOW {name}") == ["off"]]
        fix = "Turn each on in postgresql.conf, and for this role and database, then reload."
    if wrong:
        detail = f"A crash could undo what was acknowledged. Unsafe: {', '.join(wrong)}."
        yield Check("Durability", "failed", detail, fix)
    else:
        yield Check("Durability", "ok")


def clock() -> Iterator[Check]:
    if connection.vendor == "sqlite":
        return
    before = timezone.now()
    theirs = _column("SELECT clock_timestamp()")[0]
    skew = max(before - theirs, theirs - timezone.now())
    if skew > settings.LEASE / 4:
        detail = f"This machine and the database differ by {skew.total_seconds():.0f} s."
        yield Check("Clock", "failed", detail, "Leases need one time: run NTP on every machine.")
    else:
        yield Check("Clock", "ok")


def journal_guards() -> Iterator[Check]:
    missing = GUARDS[connection.vendor] - set(_column(ACTIVE_TRIGGERS[connection.vendor]))
    if missing:
        yield Check(
            "Journal guards",
            "failed",
            f"Entries can be changed. Triggers missing or disabled: {', '.join(sorted(missing))}.",
            "Run `reviewhub audit`. Then enable the triggers, or, if they are gone, run "
            "`reviewhub backup` and `reviewhub restore` into a new database.",
        )
    else:
        yield Check("Journal guards", "ok")


def _column(sql: str) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return [row[0] for row in cursor.fetchall()]
