"""This installation's keys and files."""

from functools import cache
from pathlib import Path

from django.conf import settings

from reviewhub.storage.files import FileStore
from reviewhub.storage.keys import KeyRing, Keys
from reviewhub.storage.marked import Marked, Place
from reviewhub.storage.volume import Volume

PURPOSES = FILES, REMOVALS = "files", "removals"


@cache
def keys() -> KeyRing:
    return KeyRing.load(settings.KEYS_DIR)


def files() -> FileStore:
    return FileStore(own_place(FILES))


def own_place(purpose: str, of: Keys | None = None) -> Marked:
    return Marked(place_at(address_of(purpose)), purpose, (of or keys().current).id)


def address_of(purpose: str) -> str:
    """By default the removal log is beside the files, which all machines share."""
    if purpose == FILES:
        return str(settings.FILES or settings.DATA_DIR / "files")
    beside = str(settings.FILES or settings.DATA_DIR).rstrip("/")
    return settings.REMOVAL_LOG or f"{beside}/removals"


def place_at(address: str) -> Place:
    """A folder or s3://bucket/folder, whoever it belongs to."""
    return _bucket(address, **settings.S3) if address.startswith("s3://") else Volume(Path(address))


def store_at(place: str) -> FileStore:
    return FileStore(place_at(place))


@cache
def _bucket(url: str, **access: str) -> Place:
    from reviewhub.storage.bucket import Bucket

    return Bucket(url, **access)


def snapshot_folder(scope_id: str) -> str:
    return f"snapshots/{scope_id}"


def source_folder(source_id: str) -> str:
    """One per source: erasing a source must not take another's identical file with it."""
    return f"sources/{source_id}"


def import_folder(import_id: str) -> str:
    return f"imports/{import_id}"


def import_file(import_id: str) -> str:
    return f"{import_folder(import_id)}/upload"
