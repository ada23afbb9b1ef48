"""This installation's keys and files."""

from functools import cache
from pathlib import Path

from django.conf import settings

from reviewhub.storage.files import Backend, FileStore
from reviewhub.storage.keys import KeyRing
from reviewhub.storage.volume import Volume


@cache
def keys() -> KeyRing:
    return KeyRing.load(settings.KEYS_DIR)


def files() -> FileStore:
    return store_at(settings.FILES or str(settings.DATA_DIR / "files"))


def store_at(place: str) -> FileStore:
    """A folder, or s3://bucket/folder."""
    if place.startswith("s3://"):
        return FileStore(_bucket(place, **settings.S3))
    return FileStore(Volume(Path(place)))


@cache
def _bucket(url: str, **access: str) -> Backend:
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
