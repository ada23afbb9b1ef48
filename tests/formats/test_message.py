import hashlib
import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewhub.formats import message as message_format
from reviewhub.formats.message import (
    MAX_MESSAGE_BYTES,
    InvalidMessage,
    MessageTooLarge,
    Supplied,
    build_message,
    read_message,
)
from reviewhub.formats.record import encode_record, parse_record
from tests.formats.examples import RECORD, claims, seeded, texts

SUPPLIED = Supplied("rec_1", "src_1", "apr_1", b"{}")


def test_the_documented_example_is_exact():
    manual = (Path(__file__).parents[2] / "docs/formats.md").read_text(encoding="utf-8")
    example = re.search(r"```text\n(Reviewed data.*?)\n```", manual, re.DOTALL)[1]
    assert build_message([SUPPLIED], "Why?") == example.encode()
    sha256 = hashlib.sha256(b"{}").hexdigest()
    hashed = f"Record: rec_1\nSource: src_1\nApproval: apr_1\nSHA-256: {sha256}"
    boundary = hashlib.sha256(f"{hashed}\n\n{{}}\nQuestion:\nWhy?".encode()).hexdigest()[:16]
    assert f"Boundary: {boundary}\n" in example


@seeded
@given(st.lists(claims, max_size=3), texts, st.sampled_from(["Question", "Task"]))
def test_claims_round_trip_through_record_and_message(claims, prompt, label):
    records = [
        replace(SUPPLIED, content=encode_record(replace(RECORD, claim=claim))) for claim in claims
    ]
    message = build_message(records, prompt, label=label)
    assert message.endswith(f"\n{label}:\n{prompt}".encode())
    assert read_message(message) == records
    assert [parse_record(record.content).claim for record in read_message(message)] == claims


def test_a_whole_message_inside_a_record_or_prompt_opens_no_block():
    inner = build_message([SUPPLIED], "Why?")
    records = [replace(SUPPLIED, content=inner)]
    assert read_message(build_message(records, inner.decode())) == records


def test_a_boundary_that_occurs_in_the_content_is_passed_over(monkeypatch):
    monkeypatch.setattr(message_format, "_BOUNDARY_CHARS", 2)
    taken = " ".join(f"{number:02x}" for number in range(255))
    assert b"\nBoundary: ff\n" in build_message([], taken)


def test_no_byte_can_change_unnoticed():
    message = build_message([SUPPLIED, SUPPLIED], "Why?")
    for position in range(len(message)):
        for bit in (0x01, 0x80):
            changed = bytearray(message)
            changed[position] ^= bit
            with pytest.raises(InvalidMessage):
                read_message(bytes(changed))


def test_changed_content_is_named():
    with pytest.raises(InvalidMessage, match="'rec_1' does not match its SHA-256"):
        read_message(build_message([SUPPLIED], "Why?").replace(b"{}", b"[]"))


@pytest.mark.parametrize(
    ("record", "prompt", "problem"),
    [
        (replace(SUPPLIED, source_id="a\nApproval: b"), "Why?", "ID must be"),
        (replace(SUPPLIED, content=b"\xff"), "Why?", "not UTF-8"),
        (SUPPLIED, "\ud800", "lone surrogate"),
    ],
    ids=["id", "content", "prompt"],
)
def test_unsendable_input_is_refused(record, prompt, problem):
    with pytest.raises(InvalidMessage, match=problem):
        build_message([record], prompt)


def test_the_size_limit_is_exact():
    prompt = "x" * (MAX_MESSAGE_BYTES - len(build_message([SUPPLIED], "")))
    assert read_message(build_message([SUPPLIED], prompt)) == [SUPPLIED]
    with pytest.raises(MessageTooLarge, match="1,000,001 bytes"):
        build_message([SUPPLIED], prompt + "x")
