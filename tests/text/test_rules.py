import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewhub.text.rules import Rule, split_rules


def claims(text):
    return [rule.claim for rule in split_rules(text)]


def test_a_rule_has_its_quote_and_headings():
    text = "# CLAUDE.md\n## 1. Style\n- Do **not** use\n  `a  *b*`.\n"
    assert split_rules(text) == [
        Rule("Style: Do not use `a  *b*`.", "project_rule", 26, 52, ("CLAUDE.md", "1. Style"))
    ]


CASES = {
    "lead-in": ("Never:\n\n- a\n- b\n\nRest.", ["Never: a", "Never: b", "Rest."]),
    "lead-in with a full stop": ("Avoid these.\n- a", ["Avoid these: a"]),
    "bare lead-in": ("Things to avoid\n- a", ["Things to avoid: a"]),
    "rule as lead-in": ("Do not guess.\n- Ask", ["Do not guess.", "Do not guess. — Ask"]),
    "bullet over code": ("- A\n  - Never:\n```\nx\n```\n  - b", ["A: Never: `x`", "A: b"]),
    "line of comments": ("<!-- a --><!-- b --> c", ["c"]),
    "unrelated paragraph": ("We use Go.\n\n- a", ["We use Go.", "a"]),
    "lead-in to a paragraph": ("Never:\n\nPush.\n\nTest.", ["Never: Push.", "Test."]),
    "lead-in to paragraphs": ("Avoid these:\n\nA.\n\nB.", ["Avoid these: A.", "Avoid these: B."]),
    "stacked lead-ins": ("Never:\n\nIn CI:\n- a", ["Never: In CI: a"]),
    "lead-in to sections": ("# T\nNever:\n## Git\n- a\n# U\n- b", ["T › Git — Never: a", "U: b"]),
    "tight lists": ("Do:\n- a\nDon't:\n- b", ["Do: a", "Don't: b"]),
    "flat lists": ("- Do:\n- a\n- Don't:\n- b", ["Do: a", "Don't: b"]),
    "example in a list": ("Never:\n- a\n```\nx\n```\n- b", ["Never: a", "Never: `x`", "Never: b"]),
    "comment in a list": ("Never:\n<!-- x -->\n- a", ["Never: a"]),
    "lead-in in a bullet": ("- Git\n\n  Never:\n  - a\n- b", ["Git: Never: a", "b"]),
    "bold subheadings": ("**Bad**\n\nA.\n\nB.\n\n**Good**\n- c", ["Bad: A.", "Bad: B.", "Good: c"]),
    "parent label": ("- Never:\n\t- a\n- b", ["Never: a", "b"]),
    "bare label": ("- ❌ Don't\n  - a", ["❌ Don't: a"]),
    "titled bullet": ("1. **Plan**\n   Write it.", ["Plan: Write it."]),
    "details": ("<details>\n<summary>Old</summary>\n\na\n\n</details>\n\n- b", ["Old: a", "b"]),
    "layout tags": ("<div>\n\n- a\n\n</div>", ["a"]),
    "parent rule": ("- Never push\n  - Open a PR", ["Never push", "Never push — Open a PR"]),
    "quoted list": ("> Never:\n> - a\n>   b", ["Never: a b"]),
    "outer heading": ("# Deprecated\n## Git\n- a", ["Deprecated › Git: a"]),
    "heading as a rule": ("## Never push to main\n## Notes", ["Never push to main"]),
    "same text": ("# Rules\n- a\n# Guidelines\n- a", ["Rules: a", "Guidelines: a"]),
    "table": ("Tool | Use\n-|-\n`a\\|b` | **no**\nc |", ["Tool: `a|b`; Use: no", "Tool: c"]),
    "row that opens with a sign": ("N | Act\n-|-\n>=5 | stop", ["N: >=5; Act: stop"]),
    "quoted table": ("> Say\n> N | Act\n> -|-\n> >5 | stop", ["Say: N: >5; Act: stop"]),
    "table lead-in": ("Never:\n| A |\n|---|\n| x |", ["Never: A: x"]),
    "commands": ("```sh\n# Lint\na\nb\n\n# Test\nc\n```", ["Lint: `a`, `b`", "Test: `c`"]),
    "folder": ("```sh\ncd web\n# Test\nc\n```", ["Test: `c` (after `cd web`)"]),
    "banner": ("```\n# Never:\n\n# A\na\n# B\nb\n```", ["Never: A: `a`", "Never: B: `b`"]),
    "program": ("Bad:\n```py\nif a:\n  # x\n  b\n```", ["Bad:\n```\nif a:\n  # x\n  b\n```"]),
    "no rules": ("---\nname: x\n---\n# T\n<!-- a\n\nb -->\n***\n-\n```\n```\nNote:", []),
    "wrapped year": ("Since\n2024. Then", ["Since 2024. Then"]),
    "plain text": ("One\ntwo.\n\n金曜日に\n禁止。", ["One two.", "金曜日に禁止。"]),
    "nested emphasis": ("***A*** **b *c* d** _e_ **f *g***.", ["A b c d e f g."]),
}


@pytest.mark.parametrize(("text", "expected"), CASES.values(), ids=CASES)
def test_claims_stand_alone(text, expected):
    assert claims(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Edit __init__.py and _private_name.",
        "Match *.py, src/*.js and **/*.ts or docs/**.",
        "2 * 3 * 4, *args and **kwargs",
        "~~Use tabs~~ [docs](https://example.com/a_b_c) `<!-- x -->`",
        ">= 3.11 is required",
    ],
)
def test_marks_with_meaning_are_kept(text):
    assert claims(text) == [text]


@pytest.mark.parametrize(
    "text",
    [
        "Never do these: " + "Push to main. " * 2000,
        "```sh\n# Never run\n" + "rm x\n" * 4000 + "```",
        "# Never\n" + "no full stop\n" * 2000,
    ],
    ids=["sentences", "commands", "lines"],
)
def test_long_blocks_are_split_whole_and_keep_their_negation(text):
    rules = split_rules(text)
    assert all(len(rule.claim) <= 4000 and rule.claim.startswith("Never") for rule in rules)
    quotes = " ".join(text[rule.start : rule.end] for rule in rules)
    assert quotes.split() == text[rules[0].start :].removesuffix("```").split()


def test_a_negation_survives_deep_nesting_and_long_lead_ins():
    lead = "Filler here. " * 50 + "Never do any of it. " + "More filler. " * 50 + "For example:\n"
    found = claims(lead + "".join(f"{'  ' * depth}- step {depth}\n" for depth in range(100)))
    assert len(found) == 101
    assert all("Never do any of it." in claim for claim in found)
    assert len(found[-1]) < 200


FRAGMENTS = ["\n", "\n\n", "- ", "1. ", "  ", "# ", "```", "|", "---", "> ", "**", ":", "a", "b c"]


@settings(derandomize=True, max_examples=1000, deadline=None)
@given(st.lists(st.sampled_from([*FRAGMENTS, "<!--", "-->", "\u3000"]), max_size=40).map("".join))
def test_quotes_are_trimmed_and_in_order(text):
    position = 0
    for rule in split_rules(text):
        quote = text[rule.start : rule.end]
        assert position <= rule.start < rule.end
        assert quote == quote.strip()
        assert rule.claim.strip()
        position = rule.end


@pytest.mark.parametrize(
    ("name", "count"),
    [("agentsmd-agents-md", 12), ("graphiti-claude-md.r1", 49), ("graphiti-claude-md.r2", 50)],
)
def test_real_rule_files(shared, name, count):
    found = claims((shared / "samples" / f"{name}.txt").read_text(encoding="utf-8"))
    assert len(found) == len(set(found)) == count


@pytest.mark.parametrize(("usual", "typed"), [("\n", "  \n"), (" ", "\u00a0")])
def test_stray_white_space_changes_no_wording(usual, typed):
    text = "# Agent rules\n## Commands\n### Main commands\n```\n# Lint\na\nb\n```\n- c d\n"
    found = [claim.replace("\u00a0", " ") for claim in claims(text.replace(usual, typed))]
    assert found == ["Main commands — Lint: `a`, `b`", "Main commands: c d"]


def test_a_lone_pre_tag_is_no_rule():
    assert [rule.claim for rule in split_rules("<pre>\n\nUse tabs.\n\n</pre>")] == ["Use tabs."]
