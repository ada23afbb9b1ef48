from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from reviewhub.text.outline import Heading, headings, trail

BLOCKS = [
    "# One",
    "## Two ##",
    "   ### C#",
    "#hashtag",
    "####### seven",
    "Title\n===",
    "Wrapped\ntitle\n---",
    "text\n# Tight",
    "text",
    "***",
    "- item\n---",
    "- ```\n  # code\n  ```",
    "1. step\n   ```sh\n   # code\n   ```",
    "```\n# code\n~~~\n# code\n```",
    "````md\n```\n# code\n```\n````",
    "``` not `a` fence",
    "text\n\n    # indented",
    "<!--\n# hidden\n-->",
    "a | b\n--- | ---\n1 | 2",
    "> quote\n---",
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(BLOCKS), max_size=8).map("\n\nbetween\n\n".join))
def test_headings_agree_with_a_commonmark_parser(text):
    expected = [
        (token.map[0], int(token.tag[1]), inline.content.replace("\n", " "))
        for token, inline in pairwise(MarkdownIt().enable("table").parse(text))
        if token.type == "heading_open"
    ]
    found = [(text.count("\n", 0, item.start), item.level, item.title) for item in headings(text)]
    assert found == expected


def test_front_matter_holds_no_headings():
    assert headings("---\n# note\nname: x\n---\n# **Real**") == [Heading(23, 1, "Real")]


def test_titles_are_capped():
    assert headings("# " + "x" * 5000)[0].title == "x" * 199 + "…"


@pytest.mark.parametrize(
    ("word", "titles"), [("intro", ""), ("deep", "ABC"), ("## D", "AD"), ("last", "E")]
)
def test_trail(word, titles):
    text = "intro\n# A\n## B\n#### C\ndeep\n## D\n# E\nlast"
    assert "".join(item.title for item in trail(headings(text), text.index(word))) == titles
