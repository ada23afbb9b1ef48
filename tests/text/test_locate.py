import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewhub.text.locate import Span, closest, locate


def cut(text, span):
    return span and text[span.start : span.end]


def test_offsets_count_code_points():
    assert locate("Ship it 🚀 on Tuesday", "Tuesday") == Span(13, 20)


@pytest.mark.parametrize("quote", ["a b", "a  b"])
@pytest.mark.parametrize(("near", "start"), [(None, 0), (-5, 0), (4, 5), (6, 5), (9, 10), (99, 10)])
def test_the_nearest_repeat_wins(quote, near, start):
    assert locate("a b, a b, a b", quote, near=near).start == start


def test_an_exact_match_beats_a_nearer_loose_one():
    assert locate("a\nb, a b", "a b", near=0) == Span(5, 8)


@pytest.mark.parametrize(
    ("passage", "quote"),
    [
        ("never\n  push", "never push"),
        ("never\u00a0push", " never\r\npush\n"),
        ("never\n> push", "never push"),
        ("inter-\nnational", "international"),
        ("well-\nknown", "well-known"),
        ("“don’t” – ever", '"don\'t" - ever'),
        ("yes—no", "yes--no"),
        ("**Do _not_** run `make`", "Do not run make"),
        ("Do not run", "Do **not** run"),
        ("`--force` is\nbad", "--force is bad"),
        ("金曜日に\n禁止", "金曜日に禁止"),
    ],
)
def test_formatting_may_differ(passage, quote):
    text = "filler " * 400 + passage + " end"
    assert cut(text, locate(text, quote)) == passage


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("keep for 30 days", "keep for 60 days"),
        ("it is not allowed", "it is allowed"),
        ("now here", "nowhere"),
        ("re-sign", "resign"),
        ("10-\n20", "1020"),
        ("5 degrees", "-5 degrees"),
        ("x > 5", "x 5"),
        ("2*3", "23"),
        ("2 * 3", "2 3"),
        ("user_id", "userid"),
        ("rm *.py", "rm .py"),
        ("Never", "never"),
        ("a b", " "),
        ("a b", "**"),
    ],
)
def test_meaning_may_not(text, quote):
    assert locate(text, quote) is None


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("ab'é🚀-_.", min_size=1).map("x{}x".format), min_size=1))
def test_rewrapping_never_hides_a_quote(words):
    text = "\n  ".join(word.replace("-x", "x") for word in words)
    assert locate(text, " ".join(text.split())) == Span(0, len(text))


def test_closest_offers_whole_words_from_a_long_text():
    filler = "Some other sentence entirely. " * 3000
    text = f"{filler}Backups are kept for 30 days. {filler}"
    assert cut(text, closest(text, "ackups are kept for 60 day")) == "Backups are kept for 30 days"


def test_closest_spans_a_long_quote():
    passage = " ".join(f"word{number}" for number in range(400))
    text = f"{'filler ' * 900}{passage} and more"
    assert cut(text, closest(text, passage.replace("word200", "changed words"))) == passage


@pytest.mark.parametrize(("text", "quote"), [("", "a"), ("a", ""), ("Use tabs.", "0123456")])
def test_closest_offers_nothing_unrelated(text, quote):
    assert closest(text, quote) is None
