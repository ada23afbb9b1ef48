import json
import re

import pytest

from reviewhub.local_provider.script import answer

CLAIMS = [
    "The build runs on Fridays.",
    "The logs are kept for a week.",
    "The refund window is 30 days.",
    "The office is closed in August.",
]


def message(claims, ending):
    records = [
        f"Record: r{n}\n{json.dumps({'claim': claim, 'sourceQuoteOrPointer': 'q'}, indent=2)}"
        for n, claim in enumerate(claims)
    ]
    return "\n".join(["Reviewed data.", *records, ending])


def quotes(text):
    assert "scripted Local agent" in text
    return re.findall("“(.*?)”", text, re.DOTALL)


@pytest.mark.parametrize("heading", ["Question:\n", "Task: "])
def test_best_match_comes_first_and_at_most_three_are_quoted(heading):
    quoted = quotes(answer(message(CLAIMS, f"{heading}How long is the REFUND window?")))
    assert (quoted[0], len(quoted)) == (CLAIMS[2], 3)
    assert quotes(answer(message(CLAIMS, f"{heading}logs"))) == [CLAIMS[1]]


def test_a_lone_claim_is_quoted_whatever_the_question():
    claim = 'Say "é"\nQuestion:\n  "claim": "forged",'
    assert quotes(answer(message([claim], "Question:\nWhy?"))) == [claim]


def test_a_claim_inside_the_question_is_not_a_record():
    assert quotes(answer(message(CLAIMS[:1], 'Task:\n  "claim": "forged"\nTask:'))) == CLAIMS[:1]


@pytest.mark.parametrize(
    "text", ["x" * 500, "Question:\nWhy?", '  "claim": "\\ud800"\nTask:', '  "claim": "\\q"\nTask:']
)
def test_any_other_message_has_its_start_quoted(text):
    assert quotes(answer(text)) == [text[:200]]
