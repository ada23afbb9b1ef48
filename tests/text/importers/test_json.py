import json
from datetime import UTC, datetime

import pytest

from reviewhub.formats.record import MemoryRecord, encode_record
from reviewhub.text.importers.bad_rows import BAD_ROWS_HEADER, bad_row_line
from reviewhub.text.importers.read import (
    BadRow,
    ChoosePerson,
    Row,
    UnreadableImport,
)

WHEN = datetime(2026, 3, 4, 17, tzinfo=UTC)


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ('[\n{"claim": "a"},\n\n{"Claim": "b", "quote": null}\n]', (2, 4)),
        ('{"claim": "a"}\n\n{"claim": "b"}', (1, 3)),
        ('{\n"claim": "a"\n}\n{\n"claim": "b"\n}', (1, 4)),
        ('{"claim": "a", "items": [1]}{"claim": "b"}', (1, 1)),
        ('{"version": 1, "claims": [\n{"claim": "a"}\n,{"claim": "b"}]}', (2, 3)),
    ],
)
def test_rows_know_their_lines(read, content, lines):
    assert read(content, "upload").rows == [Row(lines[0], "a", "fact"), Row(lines[1], "b", "fact")]


@pytest.mark.parametrize("frame", ['[%s,\n{"claim": "b"}]', '%s\n{"claim": "b"}'])
@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ('{"claim": 1.5}', "The claim is not text."),
        ('{"claim": "a", "quote": {"text": "b"}}', "The quote is not text."),
        (r'{"claim": "a\u0000"}', "The claim contains a NUL character."),
        (r'{"claim": "a\ud800"}', "The claim contains a lone surrogate."),
        (r'{"claim": "\udc00a"}', "The claim contains a lone surrogate."),
        ('{"claim": "a", "claim": "c"}', "The claim is given twice."),
        ('{"text": "a"}', "The row has no claim. Its keys are: “text”."),
        ("7", "The row is not an object"),
    ],
)
def test_bad_rows(read, frame, row, problem):
    bad, good = read(frame % row, "claims.json").rows
    assert bad.problem.startswith(problem)
    assert good == Row(2, "b", "fact")
    assert problem.encode() in (BAD_ROWS_HEADER + bad_row_line(bad)).encode()


def test_a_broken_first_line_spoils_only_itself(read):
    bad, good = read('{"claim": ["a\n{"claim": "b"}\n', "claims.jsonl").rows
    assert (bad.line, bad.fields, good.claim) == (1, {"original": '{"claim": ["a'}, "b")


@pytest.mark.parametrize("content", ['[\n{"claim": "a"},\n{"cla', '[\n{"claim": "a"}\n{"b": 1}]'])
def test_broken_json_is_refused_with_its_line(read, content):
    with pytest.raises(UnreadableImport, match="not valid JSON at line 3"):
        read(content)


def test_a_whole_record_loses_its_reviewer_and_must_be_active(read):
    def record(status):
        head = ("r", "scope", "preference", "Tea", "source-1", "1", "tea please")
        return encode_record(MemoryRecord(*head, WHEN, WHEN, status, "reviewer", WHEN))

    reading = read(record("active") + b"\n" + record("disputed"))
    active, disputed = reading.rows
    assert reading.format == "memory-record/v1"
    assert active == Row(1, "Tea", "preference", "tea please", "source-1", WHEN)
    (again,) = read(BAD_ROWS_HEADER + bad_row_line(disputed)).rows
    assert "The status is “disputed”" in again.problem
    assert again.fields == disputed.fields


def test_mem0_is_read_for_one_person(read):
    results = [
        {"memory": "Tea", "user_id": "u1", "created_at": "2026-03-04T10:00:00-07:00"},
        {"memory": "Away", "user_id": "u1", "expiration_date": "2020-01-01"},
        {"memory": "Coffee", "user_id": "u2"},
        {"memory": ["Juice"], "user_id": "u2"},
    ]
    export = json.dumps({"results": results, "next": "page-2"})
    for person in ("", "u3"):
        with pytest.raises(ChoosePerson, match="“u1”, “u2”") as refusal:
            read(export, person=person)
        assert refusal.value.people == ["u1", "u2"]
    reading = read(export, person="u1")
    tea, away = reading.rows
    assert (reading.format, tea) == ("mem0", Row(1, "Tea", "fact", valid_from=WHEN))
    assert "expired on 2020-01-01" in away.problem
    assert any("partial export" in note for note in reading.notes)
    assert reading.notes[-1].endswith("“u1”: 2.")
    assert isinstance(read(BAD_ROWS_HEADER + bad_row_line(away)).rows[0], BadRow)


def test_mcp_observations_are_named_by_their_entity(read):
    entity = {"type": "entity", "name": "Billing", "entityType": "service"}
    entity["observations"] = ["Uses Postgres", 3]
    relation = {"type": "relation", "from": "Billing", "to": "Mail", "relationType": "depends_on"}
    lines = f"{json.dumps(entity)}\n{json.dumps(relation)}"
    for content in (lines, {"entities": [entity], "relations": [relation]}):
        reading = read(content, "memory.json")
        observed, bad, related = reading.rows
        assert (reading.format, type(bad)) == ("mcp-memory", BadRow)
        assert observed.claim == "Billing (service): Uses Postgres"
        assert related.claim == "Billing depends on Mail"


def test_a_letta_block_gives_claims_that_stand_alone(read):
    value = (
        "Role: nurse\nSees Dr. Who on Fridays. Likes tea. It must be green.\n"
        "Works from a\nsmall office.\nNever offer:\n- peanuts\n- shellfish\n"
    )
    reading = read({"core_memory": [{"label": "human", "value": value}], "tools": [{"a": 1}]})
    assert [row.claim.removeprefix("human: ") for row in reading.rows] == [
        "Role: nurse",
        "Sees Dr. Who on Fridays.",
        "Likes tea. It must be green.",
        "Works from a small office.",
        "Never offer: peanuts",
        "Never offer: shellfish",
    ]


def test_letta_agents_of_several_people_are_not_mixed(read):
    blocks = [("b1", "human", "Tea"), ("b2", "human", "Coffee"), ("b3", "persona", "Be brief")]
    export = {"blocks": [{"id": a, "label": b, "value": c} for a, b, c in blocks]}
    with pytest.raises(ChoosePerson, match="“b1”, “b2”"):
        read(export)
    claims = [row.claim for row in read(export, person="b2").rows]
    assert claims == ["human: Coffee", "persona: Be brief"]
