"""Dates as people write them. Nothing is guessed, and no part is taken from today."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Literal

from reviewhub.text.importers.rows import shown

DateOrder = Literal["", "dmy", "mdy"]

_NUMERIC = re.compile(r"(\d\d?)[/.\- ] ?(\d\d?)[/.\- ] ?(\d{4}|\d\d)(?![\d:])(.*)", re.ASCII)
_YEAR_FIRST = re.compile(r"\d{4}[/.\-]\d\d?[/.\-]\d", re.ASCII)
_CJK = re.compile(r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
_MONTH_NAME = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.I)
_BARE_WEEK = re.compile(r"\d{4}-?W\d\d")
_SERIAL = re.compile(r"[2-6]\d{4}(?:\.\d+)?", re.ASCII)
_SERIAL_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
# dateutil would give "GMT+2" the opposite sign, as POSIX does.
_ZONE_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT) ?(?=[+-]\d)", re.I)
# A part that differs between the two readings was not in the text.
_DEFAULTS = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 2, tzinfo=UTC))
_MAX_CHARS = 64
CHOOSE_ORDER = "Write the one you mean, or choose the date order (dmy or mdy)."
_FIX = "Write it as year-month-day, such as 2026-01-31"


class BadDate(ValueError):
    """The message is a phrase that follows the value."""


def order_shown_by(text: str) -> DateOrder:
    """The order that this value proves, if any."""
    found = _NUMERIC.fullmatch(text)
    if found and int(found[2]) <= 12 < int(found[1]) <= 31:
        return "dmy"
    if found and int(found[1]) <= 12 < int(found[2]) <= 31:
        return "mdy"
    return ""


def read_date(text: str, order: DateOrder) -> datetime:
    """In UTC, which is also the zone of a time that names none."""
    try:
        moment = _read(text, order)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except BadDate:
        raise
    except (ValueError, ArithmeticError):
        raise BadDate(f"is not a date. {_FIX}.") from None


def _read(text: str, order: DateOrder) -> datetime:
    if len(text) > _MAX_CHARS or _BARE_WEEK.fullmatch(text):
        raise ValueError(text)
    if _SERIAL.fullmatch(text):
        return _SERIAL_EPOCH + timedelta(seconds=round(float(text) * 86_400))
    text = _CJK.sub(r"\1-\2-\3", " ".join(text.split()))
    if found := _NUMERIC.fullmatch(text):
        text = _year_first(found, order or order_shown_by(text))
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if _YEAR_FIRST.match(text):
        # dateutil would swap the parts of 2026-13-01 to make it fit.
        if int(re.split(r"\D", text)[1]) > 12:
            raise ValueError(text)
    elif not _MONTH_NAME.search(text):
        raise BadDate(f"is not a whole date. {_FIX}.")

    from dateutil.parser import parse

    text = _ZONE_BEFORE_OFFSET.sub("", text)
    first, second = (parse(text, default=default, tzinfos=_offset) for default in _DEFAULTS)
    if first != second:
        raise BadDate(f"lacks a day, month or year. {_FIX}.")
    return first


def _year_first(found: re.Match[str], order: DateOrder) -> str:
    first, second, year = int(found[1]), int(found[2]), int(found[3])
    if len(found[3]) == 2:
        year += 1900 if year >= 69 else 2000
    if not order and first != second and 0 < first <= 12 and 0 < second <= 12:
        raise BadDate(
            f"could be {year}-{second:02}-{first:02} or {year}-{first:02}-{second:02}. "
            + CHOOSE_ORDER
        )
    if order_shown_by(found[0]) not in ("", order):
        raise BadDate(f"does not fit the date order {order}. {_FIX}.")
    day, month = (first, second) if order == "dmy" else (second, first)
    return f"{year:04}-{month:02}-{day:02}{found[4]}"


def _offset(name: str | None, seconds: int | None) -> int:
    if name and seconds is None:
        raise BadDate(f"names the time zone {shown(name)}. Write an offset, such as -05:00.")
    return seconds or 0
