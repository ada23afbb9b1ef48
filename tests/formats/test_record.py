import json
from dataclasses import replace

import pytest
from hypothesis import given

from reviewhub.formats.record import MAX_RECORD_BYTES, InvalidRecord, encode_record, parse_record
from tests.formats.examples import NOW, RECORD, claims, seeded

BYTES = r"""{
  "schemaVersion": "memory-record/v1",
  "recordId": "rec_1",
  "ownerScopeId": "scp_1",
  "kind": "project_rule",
  "claim": "金曜日 is not for deploys",
  "sourceId": "src_1",
  "sourceRevision": "r1",
  "sourceQuoteOrPointer": "No \"Friday\"\r\ndeploys",
  "validFrom": "2026-01-31T09:30:00Z",
  "checkedAt": "2026-01-31T09:30:00Z",
  "status": "active",
  "reviewerId": "usr_1",
  "reviewedAt": "2026-01-31T09:30:00Z"
}""".encode()


def problems(function, value):
    with pytest.raises(InvalidRecord) as refusal:
        function(value)
    return refusal.value.problems


def test_the_bytes_are_fixed():
    assert encode_record(RECORD) == BYTES


def test_the_validator_takes_any_layout():
    assert parse_record(json.dumps(json.loads(BYTES), sort_keys=True).encode() + b"\n") == RECORD


@seeded
@given(claims, claims)
def test_accepted_text_round_trips(claim, quote):
    record = replace(RECORD, claim=claim, quote=quote)
    assert parse_record(encode_record(record)) == record


@pytest.mark.parametrize(
    ("value", "problem"),
    [
        (b'" \\u3000\\n"', "is blank"),
        (b'"a\\u0000"', "contains a NUL character"),
        (b'"a\\ud800"', "contains a lone surrogate"),
        *((value, "is not a string") for value in (b"null", b"NaN", b"1e999", b"[]", b"{}")),
        pytest.param(b"9" * 90_000, "is not a string", id="huge number"),
    ],
)
def test_a_bad_value_is_named(value, problem):
    assert problems(parse_record, BYTES.replace(b'"r1"', value)) == [f"sourceRevision {problem}"]


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b"", "not JSON"),
        (BYTES + b"{}", "not JSON"),
        (b'[["kind", "fact"]]', "not a JSON object"),
        (b"[" * 100_000, "nested too deeply"),
        (BYTES + b"\0", "NUL"),
        (BYTES.decode().encode("utf-16"), "not UTF-8"),
        (BYTES.replace(b"r1", b"\xed\xa0\x80"), "not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_document_is_named(data, problem):
    [found] = problems(parse_record, data)
    assert problem in found


def test_every_problem_is_listed():
    data = b"\xef\xbb\xbf" + (
        BYTES.replace(b"/v1", b"/v2")
        .replace(b'"recordId"', b'"\\ud800"')
        .replace(b'"sourceId"', b'"cl\\u0061im"')
        .replace(b"active", b"Active")
        .replace(b"01-31", b"02-30", 1)
    )
    assert problems(parse_record, data) == [
        "the record starts with a byte order mark (BOM)",
        "schemaVersion must be memory-record/v1",
        '"\\ud800" is an unknown key',
        "validFrom is an impossible date or time",
        "status must be active or disputed or superseded",
        "claim is repeated",
        "recordId is missing",
        "sourceId is missing",
    ]


def test_the_encoder_refuses_what_the_validator_would():
    naive = NOW.replace(tzinfo=None)
    record = replace(RECORD, kind="note", claim="\ud800", quote="", checked_at=naive)
    assert problems(encode_record, record) == [
        "kind must be fact or preference or project_rule",
        "claim contains a lone surrogate",
        "sourceQuoteOrPointer is blank",
        "checkedAt has no time zone",
    ]


def test_the_limit_is_counted_in_bytes():
    room = MAX_RECORD_BYTES - len(BYTES)
    full = replace(RECORD, claim=RECORD.claim + "日" * (room // 3) + "x" * (room % 3))
    data = encode_record(full)
    assert parse_record(data) == full
    too_large = ["the record is 102,401 bytes; the limit is 102,400 bytes"]
    assert problems(parse_record, data + b" ") == too_large
    assert problems(encode_record, replace(full, claim=full.claim + "x")) == too_large
