"""Whether the keys, the files and the removal log are there, usable, and this database's."""

import secrets
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from reviewhub.actions.keys import journaled_keys_id, own_keys_id
from reviewhub.formats.diagnosis import Check
from reviewhub.models import Revision, SourceRevision
from reviewhub.queries.installation import (
    FILES,
    REMOVALS,
    address_of,
    files,
    own_place,
    snapshot_folder,
    source_folder,
)
from reviewhub.queries.keys import missed_a_rotation
from reviewhub.queries.restores import removal_log_place, removal_log_problems
from reviewhub.storage.files import Damaged, FileStore, Missing, StorageError, Unavailable
from reviewhub.storage.keys import KeyRing
from reviewhub.storage.marked import Unmarked

# Of the oldest files and of the newest. A store that was swapped lacks the one or the other.
SAMPLE = 5
PROBES = "checks"


def keys_load() -> Iterator[Check]:
    try:
        KeyRing.load(settings.KEYS_DIR)
    except (StorageError, OSError) as error:
        fix = "Check REVIEWHUB_DATA, and run this as the user who owns that folder."
        yield Check("Keys", "failed", str(error), fix)
    else:
        yield Check("Keys", "ok", str(settings.KEYS_DIR))


def keys_match() -> Iterator[Check]:
    name = "Keys and journal"
    if journaled_keys_id() not in (None, own_keys_id()):
        fix = "Set REVIEWHUB_DATA to this database's own folder, or restore the keys from a backup."
        yield Check(name, "failed", "The journal was started with other keys.", fix)
    elif missed_a_rotation():
        fix = f"Copy {settings.KEYS_DIR} again from the machine where it was rotated."
        yield Check(name, "failed", "The signing key has been rotated elsewhere.", fix)
    else:
        yield Check(name, "ok")


def file_store() -> Iterator[Check]:
    place = address_of(FILES)
    try:
        files().remove(PROBES, files().freeze(PROBES, secrets.token_bytes(32)))
    except Unmarked as error:
        yield Check("File store", "failed", str(error), _find_it(FILES, "REVIEWHUB_FILES"))
    except StorageError as error:
        fix = (
            "Check REVIEWHUB_FILES and REVIEWHUB_S3_*. The bucket must exist and support "
            "conditional put, and the key must list, get, put and delete, versions included."
            if settings.FILES.startswith("s3://")
            else f"Mount {place}, free some space on it, and let this user write to it."
        )
        yield Check("File store", "failed", str(error), fix)
    else:
        yield Check("File store", "ok", f"Wrote, read and erased a file in {place}")


def _find_it(purpose: str, variable: str) -> str:
    return (
        f"Mount {address_of(purpose)}, copy the whole store there, or correct {variable}. For a "
        "new installation, run `reviewhub migrate`. Only if the store is destroyed, run "
        f"`reviewhub replace-store {purpose}`."
    )


def stored_files() -> Iterator[Check]:
    sources = SourceRevision.objects.filter(source__erased_at=None)
    frozen = Revision.objects.exclude(confirmed_at=None).filter(record__erased_at=None)
    sample = {
        key: (folder(owner), sha256)
        for folder, rows in (
            (source_folder, sources.values_list("id", "source", "sha256")),
            (snapshot_folder, frozen.values_list("id", "scope", "sha256")),
        )
        for key, owner, sha256 in _ends(rows)
    }
    lost = []
    for key, (folder_name, sha256) in sample.items():
        try:
            files().read(folder_name, sha256)
        except (Missing, Damaged) as problem:
            lost.append(f"{key} ({type(problem).__name__.lower()})")
    if lost:
        yield Check(
            "Stored files",
            "failed",
            f"{len(lost)} of {len(sample)} sampled files cannot be used: {', '.join(lost)}.",
            "Give every process the same REVIEWHUB_FILES, and copy the files over if it has "
            "changed. Otherwise put them back from a backup.",
        )
    else:
        yield Check("Stored files", "ok", f"{len(sample)} sampled files match their hashes.")


def _ends(rows: QuerySet[Any, Any]) -> list[Any]:
    return [*rows.order_by("id")[:SAMPLE], *rows.order_by("-id")[:SAMPLE]]


def removals() -> Iterator[Check]:
    name, place = "Removal log", removal_log_place()
    try:
        store = FileStore(own_place(REMOVALS))
        probe = store.freeze(PROBES, secrets.token_bytes(32))
        with suppress(Unavailable):  # the log may well be where nothing can be deleted
            store.remove(PROBES, probe)
        problems = removal_log_problems()
    except Unmarked as error:
        yield Check(name, "failed", str(error), _find_it(REMOVALS, "REVIEWHUB_REMOVAL_LOG"))
        return
    except StorageError as error:
        problems = [str(error)]
    if problems:
        yield Check(
            name,
            "failed",
            f"A restore could undo withdrawals. {' '.join(problems[:SAMPLE])}",
            f"Make {place} writable and the same for every process (REVIEWHUB_REMOVAL_LOG), "
            "and put back what it lacks. If that is lost, take a new backup now.",
        )
    elif Path(place).is_relative_to(settings.DATA_DIR):
        yield Check(
            name,
            "warning",
            "It is in the data folder, so losing that disk loses the log too.",
            f"Copy {place} to another disk or a bucket, and set REVIEWHUB_REMOVAL_LOG to it.",
        )
    else:
        yield Check(name, "ok", place)
