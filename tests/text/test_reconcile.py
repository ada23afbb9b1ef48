from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewhub.text.locate import Span, locate
from reviewhub.text.reconcile import reconcile
from reviewhub.text.rules import split_rules


def every_rule(text):
    return {rule.claim: Span(rule.start, rule.end) for rule in split_rules(text)}


def states(result):
    return Counter(fate.state for fate in result.fates.values())


def test_a_real_revision(shared):
    old, new = (
        (shared / "samples" / f"graphiti-claude-md.{name}.txt").read_text(encoding="utf-8")
        for name in ("r1", "r2")
    )
    cited = every_rule(old)
    result = reconcile(old, new, cited)
    assert states(result) == {"changed": 2, "unchanged": len(cited) - 2}
    for claim, fate in result.fates.items():
        assert fate.new_rule.claim == claim.replace("MyPy", "Pyright").replace("mypy", "pyright")
    assert ["typeCheckingMode" in rule.claim for rule in result.new_rules] == [True]

    lints = {"main": old.index("make lint"), "server": old.rindex("make lint")}
    fates = reconcile(old, new, {key: Span(at, at + 9) for key, at in lints.items()}).fates
    assert (fates["main"].state, fates["main"].span.start) == ("changed", new.index("make lint"))
    assert (fates["server"].state, fates["server"].span.start) == (
        "unchanged",
        new.rindex("make lint"),
    )


def test_one_edit_in_two_hundred_rules():
    old = "".join(f"- Service {number} keeps logs for 30 days\n" for number in range(200))
    new = old.replace("Service 77 keeps logs for 30", "Service 77 keeps logs for 60")
    result = reconcile(old, new, every_rule(old))
    assert states(result) == {"changed": 1, "unchanged": 199}
    assert result.new_rules == []


def test_every_rule_edited_and_reordered_finds_its_own_successor():
    lines = [f"- Service s{number} keeps logs for 30 days\n" for number in range(200)]
    old, new = "".join(lines), "".join(reversed(lines)).replace(" 30 ", " 60 ")
    for claim, fate in reconcile(old, new, every_rule(old)).fates.items():
        assert fate.new_rule.claim == claim.replace(" 30 ", " 60 ")


LONG = "x" * 300
CASES = {
    "moved in its section": ("- use tabs\n- b", "- b\n- c\n- use tabs", "unchanged", "use tabs"),
    "renumbered": ("1. use tabs", "1. b\n2. use tabs", "unchanged", "use tabs"),
    "heading": ("# Style\nuse tabs", "# Deprecated\nuse tabs", "changed", "use tabs"),
    "outer heading": ("# A\n## B\nuse tabs", "# C\n## B\nuse tabs", "changed", "use tabs"),
    "long heading": (f"# {LONG}\nuse tabs", f"# {LONG} not\nuse tabs", "changed", "use tabs"),
    "lead-in": ("Always:\n- use tabs", "Never:\n- use tabs", "changed", "use tabs"),
    "parent": ("- In Go\n  - use tabs", "- In C\n  - use tabs", "changed", "use tabs"),
    "header": ("|Do|\n|-|\n|use tabs|", "|Avoid|\n|-|\n|use tabs|", "changed", "use tabs"),
    "block": ("We use tabs.", "We never use tabs.", "changed", "use tabs"),
    "struck out": ("- use tabs", "- ~~use tabs~~", "changed", "~~use tabs~~"),
    "edited": ("- a\n- use tabs\n- b", "- a\n- use spaces\n- b", "changed", "use spaces"),
    "own comment": ("```\n# Do\nuse tabs\n```", "```\n# No\nuse tabs\n```", "changed", "use tabs"),
    "other group": ("```\nuse tabs\n# A\na\n```", "```\nuse tabs\n```", "unchanged", "use tabs"),
    "front matter": (
        "---\na: use tabs\n---\nb",
        "---\na: use tabs\n---\nc",
        "unchanged",
        "use tabs",
    ),
    "commented out": ("use tabs", "<!-- use tabs -->", "gone", None),
    "removed": ("- a\n- use tabs\n- b", "- a\n- b", "gone", None),
    "replaced": ("- use tabs", "- deploy on Monday", "gone", None),
    "twin remains": ("# A\nuse tabs\n# B\nuse tabs", "# A\n# B\nuse tabs", "gone", None),
}


@pytest.mark.parametrize(("old", "new", "state", "quote"), CASES.values(), ids=CASES)
def test_fate_of_a_citation(old, new, state, quote):
    fate = reconcile(old, new, {"key": locate(old, "use tabs")}).fates["key"]
    assert (fate.state, fate.span and new[fate.span.start : fate.span.end]) == (state, quote)


def test_a_citation_across_blocks_changes_when_one_is_inserted():
    old, cited = "One.\n\nTwo.", {"key": Span(0, 10)}
    assert reconcile(old, f"Zero.\n\n{old}", cited).fates["key"].span == Span(7, 17)
    assert states(reconcile(old, "One.\n\nNot.\n\nTwo.", cited)) == {"changed": 1}


def test_an_edited_rule_that_nobody_cited_is_new():
    result = reconcile("- keep 30 days\n- b", "- keep 60 days\n- b", {})
    assert [rule.claim for rule in result.new_rules] == ["keep 60 days"]


LINES = ["# A", "## B", "- a", "  - b", "Never:", "", "```", "|a|", "|-|", "---", "<!--a-->", "c d"]
DOCUMENTS = st.lists(st.sampled_from(LINES), min_size=2, max_size=12).map("\n".join)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(DOCUMENTS, DOCUMENTS, st.data())
def test_any_span_is_unchanged_only_with_its_exact_quote(old, new, data):
    start = data.draw(st.integers(0, len(old) - 1))
    span = Span(start, data.draw(st.integers(start + 1, len(old))))
    same = reconcile(old, old, {"key": span})
    assert (same.fates["key"].state, same.fates["key"].span) == ("unchanged", span)
    assert same.new_rules == []
    fate = reconcile(old, new, {"key": span}).fates["key"]
    assert (fate.span is None) == (fate.state == "gone")
    if fate.state == "unchanged":
        assert new[fate.span.start : fate.span.end] == old[span.start : span.end]
