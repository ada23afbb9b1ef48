"""Which paths a memory may have."""

import unicodedata
from sqlite3 import Connection

from .errors import ApiError

PATH_BYTES = 1024
PATH_SEGMENTS = 20
FORBIDDEN_CATEGORIES = {"Cc", "Cf", "Zl", "Zp"}


def well_formed(path: str) -> str:
    if len(path.encode()) > PATH_BYTES:
        raise ValueError(f"a path has at most {PATH_BYTES} bytes")
    root, *segments = path.split("/")
    if root or not 1 <= len(segments) <= PATH_SEGMENTS:
        raise ValueError(f"a path starts with / and has 1 to {PATH_SEGMENTS} segments")
    if {"", ".", ".."} & set(segments):
        raise ValueError("a segment cannot be empty, . or ..")
    if FORBIDDEN_CATEGORIES & set(map(unicodedata.category, path)):
        raise ValueError("a path cannot hold control, format or line-separator characters")
    if not unicodedata.is_normalized("NFC", path):
        raise ValueError("a path must be in Unicode Normalization Form C")
    return path


def beyond(directory: str) -> str:
    """The first string that sorts after everything in `directory`, which ends in a slash."""
    return directory[:-1] + "0"


def require_vacant(db: Connection, store_id: str, path: str, mover: str = "") -> None:
    """Refuse a path at, above or below that of any memory other than `mover`."""
    above = [path[:end] for end in range(1, len(path)) if path[end] == "/"]
    others = "SELECT id, path FROM memories WHERE store = ? AND id != ?"
    searches = (
        (f"path IN (?{', ?' * len(above)})", (path, *above)),
        ("path > ? AND path < ?", (f"{path}/", beyond(f"{path}/"))),
    )
    for condition, values in searches:
        found = db.execute(f"{others} AND {condition} LIMIT 1", (store_id, mover, *values))
        if occupant := found.fetchone():
            raise ApiError(
                409,
                "memory_path_conflict_error",
                "Another memory is at, above or below this path.",
                conflicting_path=occupant["path"],
                conflicting_memory_id=occupant["id"],
            )
