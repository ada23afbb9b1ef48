"""Finding and deleting what a stalled worker wrote after its record had been erased."""

from pathlib import PurePosixPath

from reviewhub.actions.leftovers import finish_erasing_again
from reviewhub.formats.digests import SHA256_HEX
from reviewhub.jobs.redaction import erase_from_store, stores_of
from reviewhub.models import Operation, Revision
from reviewhub.models.erasures import Erasure
from reviewhub.queries.installation import files, snapshot_folder


def erase_again(operation: Operation) -> None:
    erasure = Erasure.objects.get(id=operation.plan["again"])
    remove_erased_snapshots(erasure.scope_id)
    memory_ids: set[str] = set()
    for store in stores_of(erasure):
        memory_ids |= erase_from_store(erasure, store, lambda what, number: None)
    finish_erasing_again(operation, erasure, memory_ids)


def remove_erased_snapshots(scope_id: str) -> None:
    """Erasure keeps no hash to look for, so this takes every file that no revision needs."""
    folder = snapshot_folder(scope_id)
    # Listed first: a revision exists before its snapshot does, so a new one is never taken.
    names = (PurePosixPath(name).name for name in files().backend.names(f"{folder}/"))
    found = {match[0] for name in names if (match := SHA256_HEX.match(name))}
    needed = Revision.objects.filter(scope=scope_id, record__erased_at=None)
    for sha256 in found.difference(needed.values_list("sha256", flat=True).iterator()):
        files().remove(folder, sha256)
