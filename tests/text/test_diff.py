import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewhub.text.diff import Hunk, Piece, source_diff, word_diff


def without(op, pieces):
    return "".join(piece.text for piece in pieces if piece.op != op)


def changes(pieces):
    return [piece.text for piece in pieces if piece.op != "same"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("デプロイは金曜日に禁止", "デプロイは月曜日に禁止", ["金", "月"]),
        ("Check with MyPy.", "Check with Pyright.", ["MyPy", "Pyright"]),
        ("use red apples now", "use green pears now", ["red apples", "green pears"]),
        ("it is allowed", "it is not allowed", ["not "]),
    ],
)
def test_only_the_change_is_marked(old, new, expected):
    assert changes(word_diff(old, new)) == expected


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("ab 金\n.🚀\u0301"), st.text("ab 金\n.🚀\u0301"))
def test_pieces_rejoin(old, new):
    pieces = word_diff(old, new)
    assert (without("added", pieces), without("removed", pieces)) == (old, new)


@pytest.mark.parametrize("word", ["w{}", "same"])
def test_distant_edits_in_a_large_text_stay_small(word):
    middle = " ".join(word.format(number) for number in range(20_000))
    assert changes(word_diff(f"a {middle} b", f"c {middle} d")) == ["a", "c", "b", "d"]


def test_text_too_costly_to_align_still_rejoins():
    old, new = "a b " * 9000, "b c c " * 9000
    pieces = word_diff(old, new)
    assert (without("added", pieces), without("removed", pieces)) == (old, new)


def test_unchanged_lines_are_folded():
    old = "".join(f"line {number}\n" for number in range(1, 21))
    first, second = source_diff(old, old.replace(" 5", " five").replace("line 15\n", ""), context=1)
    assert (first.skipped_lines, first.line, changes(first.pieces)) == (3, 4, ["5", "five"])
    assert second == Hunk(
        7,
        14,
        [Piece("same", "line 14\n"), Piece("removed", "line 15\n"), Piece("same", "line 16\n")],
    )


def test_a_missing_final_newline_is_no_change():
    assert source_diff("a\nb\n", "a\nb") == []


LINES = st.lists(st.sampled_from(["a\n", "b\n", "a b\n", "\n"]), max_size=25)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(LINES, LINES, st.integers(0, 3))
def test_hunks_turn_the_old_text_into_the_new(old, new, context):
    rebuilt, rest = "", "".join(old)
    for hunk in source_diff(rest, "".join(new), context=context):
        folded = "".join(rest.splitlines(keepends=True)[: hunk.skipped_lines])
        rebuilt += folded
        assert hunk.line == rebuilt.count("\n") + 1
        shown = folded + without("added", hunk.pieces)
        assert rest.startswith(shown)
        rebuilt, rest = rebuilt + without("removed", hunk.pieces), rest[len(shown) :]
    assert rebuilt + rest == "".join(new)


def test_a_huge_line_is_compared_by_sentence():
    filler = "Same again. " * 100_000
    pieces = word_diff(f"{filler}Use tabs. {filler}", f"{filler}Use spaces. {filler}")
    assert changes(pieces) == [" Use tabs.", " Use spaces."]
