"""Brings a backup into an empty installation, frozen and with later removals repeated."""

import json
from base64 import b64decode
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.db import connection

from reviewhub.actions.loading import begin_loading, end_loading, load_database, migrations_of
from reviewhub.actions.replaying import replay_removals
from reviewhub.actions.restores import end_access, freeze_scopes, start_new_origin
from reviewhub.formats.backup import FILES, KEYS, LOCAL_PROVIDER
from reviewhub.jobs.backup import local_provider_file
from reviewhub.models.restores import RemovalBatch, Restore
from reviewhub.queries import installation
from reviewhub.queries.actors import Command
from reviewhub.queries.installation import files, own_place, store_at
from reviewhub.queries.refusals import Refusal
from reviewhub.queries.restores import removal_log_place, restore_is_unfinished
from reviewhub.storage.backup_file import Backup, pieces_of
from reviewhub.storage.durable import sync_folder, write_once
from reviewhub.storage.files import PIECE_BYTES
from reviewhub.storage.keys import KEY_FILE, KeyRing, Keys
from reviewhub.storage.removal_log import RemovalLog, Survey

_FOLDERS = ("sources", "snapshots", "imports")
# Each file waits for the disk or the network.
_FILES_AT_ONCE = 8
_PROBLEMS_NAMED = 5


@dataclass(frozen=True)
class Plan:
    backup: Backup
    keys: Keys
    log: RemovalLog
    survey: Survey


def plan_restore(backup: Backup, *, log_copies: Sequence[str], without_log: bool) -> Plan:
    """Refuses what cannot be restored, and changes nothing."""
    migrations_of(backup.manifest)
    keys = Keys.decode(b"".join(pieces_of(backup.open(KEYS))))
    _require_empty(keys)
    places = [removal_log_place(), *log_copies]
    # Not by their marks: the survey judges what they hold.
    log = RemovalLog(keys, *map(store_at, places))
    survey = log.survey(backup.manifest.removal_log)
    if survey.problems and not without_log:
        named = " and ".join(places)
        raise Refusal(
            f"The removal log in {named} is not complete, so text that was withdrawn or erased "
            f"after the backup could come back. {' '.join(survey.problems[:_PROBLEMS_NAMED])} "
            "Name the log with --removal-log. If it is lost, add --without-removal-log."
        )
    return Plan(backup, keys, log, survey)


def _require_empty(keys: Keys) -> None:
    # Connecting would make SQLite's file.
    exists = connection.vendor != "sqlite" or Path(connection.settings_dict["NAME"]).exists()
    resuming = exists and restore_is_unfinished()
    found = []
    if exists and not resuming and connection.introspection.table_names():
        found.append("the database has tables")
    # Resuming empties the store, which may be another one than the first try began to fill.
    store = own_place(installation.FILES, of=keys)
    is_begun = resuming and store.is_marked()
    if not is_begun and any(any(store.place.names(f"{folder}/")) for folder in _FOLDERS):
        found.append("the file store has files")
    if not (resuming and settings.RESTORE_MARKER.exists()):
        has_keys = (settings.KEYS_DIR / KEY_FILE).exists()
        if has_keys and KeyRing.load(settings.KEYS_DIR).current.id != keys.id:
            found.append(f"{settings.KEYS_DIR} has other keys")
        if not resuming and local_provider_file().exists():
            found.append(f"{local_provider_file()} exists")
    if found:
        raise Refusal(
            f"A restore needs an empty installation, but {', and '.join(found)}. Nothing was "
            "changed. Point REVIEWHUB_DATA, DATABASE_URL and REVIEWHUB_FILES at empty places."
        )


def carry_out(actor: Command, plan: Plan) -> Restore:
    """The caller keeps other restores out. Until this returns, nothing will start."""
    _require_empty(plan.keys)
    settings.RESTORE_MARKER.touch()
    sync_folder(settings.DATA_DIR)
    begin_loading()
    _place_keys(plan.keys)
    _place_files(plan.backup)
    load_database(plan.backup)
    own_place(installation.REMOVALS).mark()

    known = set(RemovalBatch.objects.values_list("sha256", flat=True).iterator())
    for sha256 in plan.survey.numbers:
        plan.log.keep(sha256)
    later = [each for each in plan.survey.numbers if each not in known]
    origins = [
        origin
        for sha256 in later
        for removal in plan.log.read(sha256).removals
        if removal.action == "installation.restored"
        for origin in removal.related
    ]
    complete = not plan.survey.problems
    restored = start_new_origin(actor, plan.backup.manifest, origins, log_complete=complete)
    end_access(actor)
    freeze_scopes(actor, restored)
    replay_removals(actor, restored, plan.log, later)

    (settings.DATA_DIR / "started").touch()
    settings.RESTORE_MARKER.unlink()
    sync_folder(settings.DATA_DIR)
    end_loading()
    return restored


def _place_keys(keys: Keys) -> None:
    """The installation's own are kept if they have been rotated since: they verify more."""
    path = settings.KEYS_DIR / KEY_FILE
    if path.exists():
        if keys.public_keys[0] in KeyRing.load(settings.KEYS_DIR).public_keys:
            return
        path.unlink()
    write_once(path, keys.encode())


def _place_files(backup: Backup) -> None:
    own_place(installation.FILES).mark()
    store, provider = files(), local_provider_file()
    for folder in _FOLDERS:
        store.remove_folder(folder)
    # Not any name that begins so: an operator may have moved the old file aside.
    for ending in ("", "-wal", "-shm", "-journal", ".tmp-*"):
        for leftover in provider.parent.glob(provider.name + ending):
            leftover.unlink()
    if LOCAL_PROVIDER in backup.names:
        write_once(provider, pieces_of(backup.open(LOCAL_PROVIDER)))

    def place(line: bytes) -> None:
        folder, data = json.loads(line)
        store.freeze(folder, b64decode(data))

    with backup.open(FILES) as lines, ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        while some := lines.readlines(PIECE_BYTES):
            list(pool.map(place, some))
