"""An erasure's last steps: scrubbing SQLite's files, and signing the receipt."""

from django.conf import settings
from django.db import connection

from reviewhub.actions.erasures import erasure_change
from reviewhub.actions.operations import finish
from reviewhub.actions.removal_log import write_removals
from reviewhub.formats.dsse import sign_envelope
from reviewhub.formats.erasure import ErasureStatement
from reviewhub.models import Operation, Scope
from reviewhub.models.erasures import Erasure
from reviewhub.queries.inbox import left_in_inboxes
from reviewhub.queries.keys import signing_key

# A checkpoint keeps writers out while it waits for readers, so each try is brief.
CHECKPOINT_WAIT_MS = 100


def compact_database(erasure: Erasure) -> None:
    """Rebalancing leaves copies of rows in pages' unused space, where `secure_delete` is blind."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            # The full-text index keeps deleted words until its segments are merged.
            cursor.execute("INSERT INTO search_index(search_index) VALUES ('optimize')")
            cursor.execute("VACUUM")
    # Not under the lease: nothing can renew one while a large file is being rewritten.
    waiting = Erasure.objects.filter(id=erasure.id, step=Erasure.Step.COMPACT)
    waiting.update(step=Erasure.Step.FLUSH)


def flush_database_log() -> bool:
    """False while a reader still needs the old pages."""
    if connection.vendor != "sqlite":
        return True
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA busy_timeout = {CHECKPOINT_WAIT_MS}")
        try:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return not cursor.fetchone()[0]
        finally:
            seconds = settings.DATABASES["default"]["OPTIONS"]["timeout"]
            cursor.execute(f"PRAGMA busy_timeout = {seconds * 1000}")


def _out_of_reach(erasure: Erasure, *, local: bool) -> list[str]:
    limits = [
        "Backups made before this erasure.",
        "Bundles, messages and versions that were exported or downloaded.",
        "Copies kept by pull consumers, and whatever was done with an answer.",
        "The keyed fingerprint of each claim, which keeps it from being proposed again.",
        "The stores themselves, and memories in them that are not these records.",
        *(
            f"Source {source_id} keeps its text: it is still in use, or on legal hold."
            for source_id in erasure.shared_sources
        ),
        *left_in_inboxes(erasure),
    ]
    if erasure.kind == Erasure.Kind.SCOPE:
        limits.append(
            "The scope's name, its members' accounts, and its agents' and tokens' set-up."
        )
    if connection.vendor == "postgresql":
        limits.append("PostgreSQL's own files: dead rows, its write-ahead log, and replicas.")
    if not local:
        limits.append("The provider's own backups of what its API shows as deleted or redacted.")
    return limits


def sign_receipt(operation: Operation, erasure: Erasure) -> None:
    # No receipt for what a restore could undo.
    write_removals()
    with erasure_change(operation, erasure) as change:
        local = change.scope.workspace.is_local
        items = erasure.items.values_list("target_id", flat=True)
        statement = ErasureStatement(
            erasure_id=erasure.id,
            scope_id=change.scope_id,
            kind=erasure.kind,
            target_id=erasure.target_id or None,
            erased_ids=tuple(sorted([*items, *erasure.erased_sources])),
            requested_by=erasure.requested_by,
            requested_at=erasure.requested_at,
            finished_at=change.now,
            local=local,
            gone=tuple(f"{what}: {number}" for what, number in sorted(erasure.counts.items())),
            out_of_reach=tuple(_out_of_reach(erasure, local=local)),
        )
        erasure.envelope = sign_envelope(statement.encode(), signing_key())
        erasure.finished_at = change.now
        change.log("erasure.completed", erasure.id, related=[*filter(None, [erasure.target_id])])
        if erasure.kind == Erasure.Kind.SCOPE and change.scope.frozen_at:
            # Nothing is left to hold back, and nobody is asked to reopen an erased scope.
            Scope.objects.filter(id=change.scope_id).update(frozen_at=None)
            change.log("scope.reopened", change.scope_id, related=[erasure.id])
        finish(change, [operation])
