"""Finding and deleting what a stalled worker wrote after its record had been removed."""

import logging
from pathlib import PurePosixPath

from reviewhub.actions.change import CHUNK
from reviewhub.actions.leftovers import clear_up_after, finish_erasing_again
from reviewhub.formats.digests import SHA256_HEX
from reviewhub.formats.record import RECORDS_PREFIX, record_path
from reviewhub.jobs.connections import provider_for
from reviewhub.jobs.redaction import erase_from_store, stores_of
from reviewhub.models import Operation, Revision, Scope, Store
from reviewhub.models.erasures import Erasure
from reviewhub.provider.errors import Refused
from reviewhub.queries.batches import batched
from reviewhub.queries.installation import files, snapshot_folder

logger = logging.getLogger(__name__)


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


def look_for_late_copies(scope: Scope) -> None:
    """In the stores that no drift check reads: a removed scope's, and a former workspace's."""
    stores = scope.stores.filter(purpose=Store.Purpose.REVIEWED, state__deleted_at=None)
    if not scope.withdrawn_at:
        stores = stores.exclude(workspace=scope.workspace_id)
    for store in stores.select_related("workspace"):
        try:
            listed = provider_for(store.workspace).memories.list(store.provider_id, RECORDS_PREFIX)
            named = [(PurePosixPath(each.path).stem, each.path) for each in listed]
        except Refused as refusal:
            # Such a store or its key may be gone for good, so nobody could clear a hold.
            logger.warning("Store %s waits for the next check. %s", store.id, refusal)
            continue
        for ids in batched((name for name, path in named if path == record_path(name)), CHUNK):
            clear_up_after(scope.id, dict.fromkeys(ids, store.id))
