import pytest

from reviewhub.text.importers.dates import BadDate, read_date


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026-03-04", "2026-03-04 00:00"),
        ("2026/3/4", "2026-03-04 00:00"),
        ("20260304", "2026-03-04 00:00"),
        ("2026年3月4日", "2026-03-04 00:00"),
        ("4th March 2026", "2026-03-04 00:00"),
        ("04-Mar-26", "2026-03-04 00:00"),
        ("03/03/2026", "2026-03-03 00:00"),
        ("3/24/2026 1:30 PM", "2026-03-24 13:30"),
        ("46085.5", "2026-03-04 12:00"),
        ("2026-03-04T20:00:00-07:00", "2026-03-05 03:00"),
        ("Wed, 04 Mar 2026 10:00 GMT+2", "2026-03-04 08:00"),
        ("2026-03-04 10:00 UTC", "2026-03-04 10:00"),
    ],
)
def test_spellings(text, expected):
    assert str(read_date(text, "")) == f"{expected}:00+00:00"


@pytest.mark.parametrize(
    "text",
    [
        *("2026", "2026-03", "March 2026", "March 4", "Monday", "10:30", "today", "3/4"),
        *("2026-13-01", "2026-02-30", "31/31/2026", "4 March 2026 10:00 EST", "9" * 99),
        *("0001-01-01T00:00+05:00", "2026-W10"),
    ],
)
def test_nothing_is_guessed(text):
    with pytest.raises(BadDate):
        read_date(text, "")


@pytest.mark.parametrize(
    ("other", "order", "month"), [("25/04/2026", "", 4), ("04/25/2026", "", 3), ("", "dmy", 4)]
)
def test_the_column_or_the_option_settles_the_order(read, other, order, month):
    rows = read(f"claim,validFrom\na,03/04/2026\nb,{other}\n", date_order=order).rows
    assert rows[0].valid_from.month == month


@pytest.mark.parametrize("others", ["", "b,25/04/2026\nc,04/25/2026\n"])
def test_an_unsettled_date_names_the_row_the_value_and_the_fix(read, others):
    assert read(f"claim,validFrom\na,03/04/2026\n{others}").rows[0].problem == (
        "On line 2, validFrom “03/04/2026” could be 2026-04-03 or 2026-03-04. "
        "Write the one you mean, or choose the date order (dmy or mdy)."
    )


def test_a_date_against_the_chosen_order_is_a_bad_row(read):
    (row,) = read("claim,validFrom\na,25/04/2026\n", date_order="mdy").rows
    assert "does not fit the date order mdy" in row.problem
