import hmac

import pytest

from reviewhub.formats.entry import Header, InvalidEntry, detail_hash, seal_detail
from tests.formats.examples import NOW

HEADER = Header(7, NOW, "person", "usr_1", "approve", "ok", "scp_1", "", "apr_1", ("rev_1",), "ab")
BYTES = (
    b'{"action":"approve","actorId":"usr_1","actorType":"person","detailHash":"ab",'
    b'"format":"reviewhub-entry/v1","index":7,"outcome":"ok","recordId":"","related":["rev_1"],'
    b'"scopeId":"scp_1","subjectId":"apr_1","time":"2026-01-31T09:30:00.000000Z"}'
)


def test_the_leaf_bytes_are_fixed():
    assert HEADER.encode() == BYTES
    assert Header.decode(BYTES) == HEADER


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (BYTES.replace(b"/v1", b"/v2"), "format is not"),
        (BYTES.replace(b":7", b':"7"'), "index is not an integer"),
        (BYTES.replace(b".000000", b""), "canonical"),
        (BYTES + b"\n", "canonical"),
        (b"[]", "not a JSON object"),
    ],
)
def test_any_other_header_is_refused(data, problem):
    with pytest.raises(InvalidEntry, match=problem):
        Header.decode(data)


def test_equal_details_cannot_be_matched_by_their_hashes():
    first, second = (seal_detail({"b": 1.0, "a": "é"}) for _ in range(2))
    assert first.data == second.data == '{"a":"é","b":1}'.encode()
    assert first.hash != second.hash
    assert first.hash == hmac.new(first.salt, first.data, "sha256").hexdigest()


def test_bytes_cannot_move_from_the_detail_to_the_salt():
    sealed = seal_detail({"a": 1})
    assert detail_hash(sealed.salt, sealed.data) == sealed.hash
    assert detail_hash(sealed.salt + sealed.data[:1], sealed.data[1:]) != sealed.hash
