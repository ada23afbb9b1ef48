"""RFC 3339 timestamps, in UTC only."""

import re
from datetime import UTC, datetime

_TIMESTAMP = re.compile(
    r"\d{4}-\d\d-\d\dT([01]\d|2[0-3]):\d\d:\d\d(\.\d+)?(Z|\+00:00)", flags=re.ASCII
)


def format_time(dt: datetime) -> str:
    """Whole seconds; a fraction is dropped."""
    return _format(dt, "seconds")


def format_instant(dt: datetime) -> str:
    """Always six fractional digits."""
    return _format(dt, "microseconds")


def parse_time(text: str) -> datetime:
    """Raise ValueError for an impossible time, another zone or another ISO 8601 form."""
    if not _TIMESTAMP.fullmatch(text):
        raise ValueError("is not a UTC timestamp such as 2026-01-31T09:30:00Z")
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("is an impossible date or time") from None


def _format(dt: datetime, timespec: str) -> str:
    if dt.utcoffset() is None:
        raise ValueError("has no time zone")
    try:
        utc = dt.astimezone(UTC)
    except OverflowError:
        raise ValueError("is outside the years 1 to 9999 in UTC") from None
    return utc.isoformat(timespec=timespec).removesuffix("+00:00") + "Z"
