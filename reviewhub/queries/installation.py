"""This installation's keys and files."""

from functools import cache

from django.conf import settings

from reviewhub.storage.files import FileStore
from reviewhub.storage.keys import KeyRing


@cache
def keys() -> KeyRing:
    return KeyRing.load(settings.KEYS_DIR)


def files() -> FileStore:
    return FileStore(settings.DATA_DIR / "files")


def snapshot_folder(scope_id: str) -> str:
    return f"snapshots/{scope_id}"


def source_folder(source_id: str) -> str:
    """One per source: erasing a source must not take another's identical file with it."""
    return f"sources/{source_id}"
