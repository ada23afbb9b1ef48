"""The manifest of a backup, and the names of its parts."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from reviewhub.formats.canonical import dump_object, from_object, load_object, to_object

BACKUP_FORMAT = "reviewhub-backup/v1"
MANIFEST, KEYS, FILES, LOCAL_PROVIDER = "manifest", "keys", "files", "local-provider"
# Followed by a model's label.
TABLES = "tables/"


class InvalidBackup(ValueError):
    pass


class NewerBackup(InvalidBackup):
    def __init__(self, release: object) -> None:
        super().__init__(
            f"A newer ReviewHub ({release}) made this backup. Restore it with that release."
        )


@dataclass(frozen=True)
class Part:
    name: str
    size: int
    sha256: str


@dataclass(frozen=True)
class Manifest:
    release: str
    taken_at: datetime
    # Each is "app.name". The tables are as these left them.
    migrations: tuple[str, ...]
    # Of the journal as it is in the backup.
    checkpoint: str
    # The newest file that the removal log was known to have.
    removal_log: str
    parts: tuple[Part, ...]

    def encode(self) -> bytes:
        return dump_object({"format": BACKUP_FORMAT, **to_object(self)})

    @classmethod
    def decode(cls, data: bytes) -> Self:
        document = load_object(data)
        if document.get("format") == BACKUP_FORMAT:
            return from_object(cls, document)
        if str(document.get("format")).startswith("reviewhub-backup/"):
            raise NewerBackup(document.get("release"))
        raise ValueError("its manifest is not a backup's")
