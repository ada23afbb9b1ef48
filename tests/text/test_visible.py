import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewhub.text.visible import reveal

SCOTLAND = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"


def test_a_hidden_character_is_named():
    assert reveal("a\u202eb") == [("a", ""), ("\u202e", "U+202E RIGHT-TO-LEFT OVERRIDE"), ("b", "")]


@pytest.mark.parametrize(
    "character",
    "\0\r\x1b\x7f\x85\xa0\xad\u034f\u061c\u115f\u200b\u200d\u2028\u2066\u2800\u3000\u3164\ufe0f"
    "\ufeff\ue000\U000e0041\U000e0100",
    ids=ascii,
)
def test_every_kind_is_revealed(character):
    _, (text, label), _ = reveal(f"a{character}b")
    assert text == character
    assert label.startswith(f"U+{ord(character):04X} ")


@pytest.mark.parametrize(
    "text",
    [
        "a b\n\tc",
        "金曜日 e\u0301 שלום",
        "👩🏽\u200d💻",
        "❤\ufe0f\u200d🔥",
        "1\ufe0f\u20e3",
        SCOTLAND,
    ],
)
def test_ordinary_text_is_one_run(text):
    assert reveal(text) == [(text, "")]


@pytest.mark.parametrize(
    ("text", "hidden"),
    [("🏴\U000e0068\U000e0069\U000e007f", 3), ("❤\ufe0f\ufe0f", 1), ("👩\u200dx", 1)],
)
def test_an_emoji_is_no_hiding_place(text, hidden):
    assert sum(bool(label) for _, label in reveal(text)) == hidden


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_runs_rejoin(text):
    assert "".join(run for run, _ in reveal(text)) == text
