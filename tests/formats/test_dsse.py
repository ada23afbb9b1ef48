import json
import shlex
from base64 import b64decode

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from securesystemslib.dsse import Envelope
from securesystemslib.signer import CryptoSigner, SSlibKey

from reviewhub.formats.dsse import (
    PAYLOAD_TYPE,
    InvalidSignature,
    decode_public_key,
    encode_public_key,
    key_id,
    open_envelope,
    pae,
    sign_envelope,
)

KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
PUBLIC = KEY.public_key()
OTHER = Ed25519PrivateKey.from_private_bytes(b"\1" * 32).public_key()
PAYLOAD = b"\xfb\xff\xfe" * 3
ENVELOPE = sign_envelope(PAYLOAD, KEY)
[SIGNATURE] = json.loads(ENVELOPE)["signatures"]


def changed(**fields):
    return json.dumps(json.loads(ENVELOPE) | fields).encode()


def test_the_published_vector(shared):
    vector = json.loads((shared / "vectors/dsse.json").read_bytes())
    envelope = vector["envelope"]
    assert pae(envelope["payloadType"], b64decode(envelope["payload"])) == vector["pae"].encode()
    with pytest.raises(InvalidSignature, match="does not hold an in-toto statement"):
        open_envelope(json.dumps(envelope).encode(), [PUBLIC])


def test_securesystemslib_agrees_in_both_directions():
    public = SSlibKey.from_crypto(PUBLIC, keyid=key_id(PUBLIC))
    assert Envelope.from_dict(json.loads(ENVELOPE)).verify([public], 1) == {public.keyid: public}
    theirs = Envelope(PAYLOAD, PAYLOAD_TYPE, {})
    theirs.sign(CryptoSigner(KEY, public))
    assert theirs.to_dict() == json.loads(ENVELOPE)
    assert open_envelope(json.dumps(theirs.to_dict()).encode(), [PUBLIC]) == PAYLOAD


def test_url_safe_base64_and_no_key_id_are_accepted():
    signature = SIGNATURE["sig"].replace("+", "-").replace("/", "_")
    envelope = changed(payload="-__-" * 3, signatures=[{"sig": "AAAA"}, {"sig": signature}])
    assert open_envelope(envelope, iter([OTHER, PUBLIC])) == PAYLOAD


@pytest.mark.parametrize("keys", [[], [OTHER]])
def test_only_a_trusted_key_counts(keys):
    with pytest.raises(InvalidSignature, match="No trusted key"):
        open_envelope(ENVELOPE, keys)


@pytest.mark.parametrize(
    ("envelope", "problem"),
    [
        (changed(payload="AAAA"), "No trusted key"),
        (changed(signatures=[]), "No trusted key"),
        (changed(signatures=[SIGNATURE] * 17), "more than 16"),
        (changed(payloadType="text/plain"), "in-toto"),
        (changed(payload="!"), "not a DSSE"),
        (changed(payload=1), "not a DSSE"),
        (changed(signatures=["x"]), "not a DSSE"),
        *((data, "not a DSSE") for data in (b"", b"[]", b"{}", b"\xff", b"[" * 100_000)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_envelope_is_refused(envelope, problem):
    with pytest.raises(InvalidSignature, match=problem):
        open_envelope(envelope, [PUBLIC])


def test_a_public_key_is_one_shell_word():
    text = encode_public_key(PUBLIC)
    assert shlex.quote(text) == text
    assert decode_public_key(text + "\n") == PUBLIC
    with pytest.raises(InvalidSignature, match="64 lowercase"):
        decode_public_key(text[:-2])
