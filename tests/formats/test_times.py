from datetime import datetime

import pytest

from reviewhub.formats.times import format_instant, format_time, parse_time
from tests.formats.examples import NOW


def test_times_are_written_in_utc():
    moment = datetime.fromisoformat("2026-01-31T18:30:00.999999+09:00")
    assert format_time(moment) == "2026-01-31T09:30:00Z"
    assert format_instant(moment) == "2026-01-31T09:30:00.999999Z"
    assert format_instant(NOW.replace(year=7)) == "0007-01-31T09:30:00.000000Z"


@pytest.mark.parametrize("ending", ["Z", "+00:00", ".0Z", ".000000000Z"])
def test_utc_is_read(ending):
    assert parse_time(f"2026-01-31T09:30:00{ending}") == NOW


@pytest.mark.parametrize(
    "text",
    [
        "2026-01-31",
        "2026-01-31T09:30:00",
        "2026-01-31T09:30:00+01:00",
        "2026-01-31T09:30:00-00:00",
        "2026-01-31 09:30:00Z",
        "2026-01-31T09:30:00Z\n",
        "20260131T093000Z",
        "２026-01-31T09:30:00Z",
        "2026-02-30T09:30:00Z",
        "2026-01-31T24:00:00Z",
        "2026-01-31T23:59:60Z",
        "0000-01-31T09:30:00Z",
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match=r"not a UTC timestamp|impossible"):
        parse_time(text)
