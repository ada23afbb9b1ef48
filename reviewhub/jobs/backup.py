"""Saves a running installation as of one moment."""

import json
import os
import sqlite3
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from tempfile import mkstemp
from typing import IO

from django.conf import settings
from django.utils import timezone
from pyrage.x25519 import Recipient

from reviewhub.actions.restores import begin_backup
from reviewhub.formats import backup
from reviewhub.formats.checkpoint import Checkpoint, sign_checkpoint
from reviewhub.formats.merkle import Frontier
from reviewhub.models import JournalHead, Revision, SourceRevision
from reviewhub.queries.actors import Command
from reviewhub.queries.dump import applied_migrations, dump_table, saved_models
from reviewhub.queries.installation import files, keys, snapshot_folder, source_folder
from reviewhub.queries.restores import newest_written
from reviewhub.queries.snapshot import snapshot
from reviewhub.storage.backup_file import pieces_of, writing
from reviewhub.storage.files import Damaged, Missing


@dataclass
class Saved:
    entries: int = 0
    files: int = 0
    # The revisions whose file is missing or damaged.
    without_file: list[str] = field(default_factory=list)


def local_provider_file() -> Path:
    return Path(settings.DATA_DIR, "local-provider.sqlite3")


def make_backup(actor: Command, path: Path, to: Sequence[Recipient]) -> Saved:
    with writing(path, to) as archive:
        begin_backup(actor)
        with snapshot():
            taken_at = timezone.now()
            head = JournalHead.objects.get()
            with _local_provider_copy() as copy:
                if copy:
                    archive.add(backup.LOCAL_PROVIDER, pieces_of(copy))
            # Read after the moment, so that they verify everything before it.
            ring = keys().current
            archive.add(backup.KEYS, [ring.encode()])
            saved = Saved(entries=head.size)
            archive.add(backup.FILES, _file_lines(saved))
            for model in saved_models():
                archive.add(backup.TABLES + model._meta.label, dump_table(model))
            checkpoint = Checkpoint(head.origin, head.size, Frontier(head.size, head.peaks).root())
            manifest = backup.Manifest(
                release=version("reviewhub"),
                taken_at=taken_at,
                migrations=applied_migrations(),
                checkpoint=sign_checkpoint(checkpoint, ring.signing_key),
                removal_log=newest_written(),
                parts=tuple(archive.parts),
            )
        archive.add(backup.MANIFEST, [manifest.encode()])
    saved.without_file = _not_erased_meanwhile(saved.without_file)
    return saved


@contextmanager
def _local_provider_copy() -> Iterator[IO[bytes] | None]:
    """Made just after the database's moment, so it is never behind what the database confirms."""
    if not local_provider_file().exists():
        yield None
        return
    descriptor, name = mkstemp(prefix="backup.tmp-", dir=settings.DATA_DIR)
    with os.fdopen(descriptor, "rb") as copy:
        with (
            closing(sqlite3.connect(name)) as target,
            closing(sqlite3.connect(local_provider_file(), timeout=20)) as live,
        ):
            # Nameless before it has text, so a killed backup leaves nothing that erasure misses.
            target.execute("PRAGMA journal_mode=OFF")
            Path(name).unlink()
            live.backup(target)
        yield copy


def _named_files() -> Iterator[tuple[str, str, str]]:
    """Only those that a row names. No erasure would find any other after a restore."""
    sources = SourceRevision.objects.values_list("id", "source", "sha256")
    for row_id, source_id, sha256 in sources.iterator():
        yield row_id, source_folder(source_id), sha256
    for row_id, scope_id, sha256 in Revision.objects.values_list(
        "id", "scope", "sha256"
    ).iterator():
        yield row_id, snapshot_folder(scope_id), sha256


def _file_lines(saved: Saved) -> Iterator[bytes]:
    store = files()
    for row_id, folder, sha256 in _named_files():
        try:
            data = store.read(folder, sha256)
        except (Missing, Damaged):
            if not Revision.objects.filter(id=row_id, confirmed_at=None).exists():
                saved.without_file.append(row_id)
        else:
            saved.files += 1
            yield f"{json.dumps([folder, b64encode(data).decode()])}\n".encode()


def _not_erased_meanwhile(ids: list[str]) -> list[str]:
    live = (
        Revision.objects.filter(record__erased_at=None, scope__erased_at=None),
        SourceRevision.objects.filter(source__erased_at=None),
    )
    return [each for each in ids if any(rows.filter(id=each).exists() for rows in live)]
