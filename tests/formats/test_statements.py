import hashlib
import json
from dataclasses import dataclass, replace

import pytest
import rfc8785
from hypothesis import given
from hypothesis import strategies as st

from reviewhub.formats.statements import (
    ApprovalStatement,
    InvalidStatement,
    PermissionStatement,
    Statement,
)
from tests.formats.examples import NOW, seeded, texts

APPROVAL = ApprovalStatement(
    approval_id="apr_1",
    record_id="rec_1",
    revision_id="rev_1",
    sha256="a" * 64,
    scope_id="scp_1",
    approver_id="usr_1",
    signed_in_with="password",
    permission_id="prm_1",
    source_id="src_1",
    source_revision_id="srv_1",
    source_sha256="b" * 64,
    workspace_id="wsp_1",
    local=True,
    consumers=("con_a", "con_b"),
    fresh_seconds=60,
    replaces_sha256=None,
    pointer_confirmed=False,
    proposer_id="usr_2",
    signatures_required=1,
    approved_at=NOW.replace(microsecond=5),
    nonce="n",
)
PERMISSION = PermissionStatement(
    "prm_1", "scp_1", "usr_1", "password", None, "wsp_1", ("con_a",), None, NOW, "n"
)


def test_an_approval_is_an_in_toto_statement_about_the_record():
    document = json.loads(APPROVAL.encode())
    predicate = document.pop("predicate")
    assert document == {
        "_type": "https://in-toto.io/Statement/v1",
        "predicateType": "urn:reviewhub:approval:v1",
        "subject": [{"name": "/records/rec_1.json", "digest": {"sha256": "a" * 64}}],
    }
    assert predicate["approvedAt"] == "2026-01-31T09:30:00.000005Z"
    assert predicate["replacesSha256"] is None


@pytest.mark.parametrize(("source_id", "name"), [(None, "scp_1"), ("src_1", "src_1")])
def test_a_permission_is_about_an_id(source_id, name):
    permission = replace(PERMISSION, source_id=source_id)
    digest = {"sha256": hashlib.sha256(name.encode()).hexdigest()}
    assert json.loads(permission.encode())["subject"] == [{"name": name, "digest": digest}]
    assert PermissionStatement.decode(permission.encode()) == permission


@seeded
@given(texts, st.lists(texts, max_size=3).map(tuple), st.integers(1 - 2**53, 2**53 - 1))
def test_statements_are_rfc_8785_and_round_trip(nonce, consumers, seconds):
    statement = replace(APPROVAL, nonce=nonce, consumers=consumers, fresh_seconds=seconds)
    payload = statement.encode()
    assert payload == rfc8785.dumps(json.loads(payload))
    assert ApprovalStatement.decode(payload) == statement


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        (b"approval:v1", b"permission:v1", "another predicate type"),
        (b"Statement/v1", b"Statement/v2", "not the canonical"),
        (b"/records/rec_1", b"/records/rec_2", "not the canonical"),
        (b'"nonce":"n",', b'"nonce":"m","nonce":"n",', "not the canonical"),
        (b'"nonce":"n",', b'"nonce":"n","other":1,', "not the canonical"),
        (b'"nonce":"n",', b'"nonce": "n",', "not the canonical"),
        (b'"nonce":"n",', b"", "nonce is missing"),
        (b'"nonce":"n"', b'"nonce":"\\ud800"', "surrogates"),
        (b'"local":true', b'"local":1', "local is not true or false"),
        (b":60", b":true", "freshSeconds is not an integer"),
        (b":60", b":60.0", "freshSeconds is not an integer"),
        (b'["con_a","con_b"]', b'"con_a"', "consumers is not an array"),
        (b'"con_b"', b"null", "consumers is not a string"),
        (b'"predicate"', b'"other"', "no predicate"),
        pytest.param(b":60", b":" + b"[" * 100_000, "not JSON", id="nesting"),
    ],
)
def test_any_other_payload_is_refused(old, new, problem):
    with pytest.raises(InvalidStatement, match=problem):
        ApprovalStatement.decode(APPROVAL.encode().replace(old, new))


@pytest.mark.parametrize(
    "change",
    [
        {"sha256": "abc"},
        {"approver_id": 1},
        {"fresh_seconds": 2**53},
        {"approved_at": NOW.replace(tzinfo=None)},
    ],
)
def test_what_could_not_be_read_is_never_written(change):
    with pytest.raises(InvalidStatement, match="Cannot write"):
        replace(APPROVAL, **change).encode()


def test_a_new_statement_is_a_dataclass():
    @dataclass(frozen=True)
    class Step:
        item_count: int

    @dataclass(frozen=True)
    class Receipt(Statement):
        PREDICATE_TYPE = "urn:example:receipt:v1"
        steps: tuple[Step, ...]

        def subject(self):
            return "receipt", "c" * 64

    receipt = Receipt((Step(2),))
    assert b'"predicate":{"steps":[{"itemCount":2}]}' in receipt.encode()
    assert Receipt.decode(receipt.encode()) == receipt
