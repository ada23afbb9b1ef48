import json
from base64 import b64decode, b64encode

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from reviewhub.formats.checkpoint import (
    Checkpoint,
    InvalidCheckpoint,
    open_checkpoint,
    open_note,
    sign_checkpoint,
)

KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
OTHER = Ed25519PrivateKey.from_private_bytes(b"\1" * 32)
CHECKPOINT = Checkpoint("example.com/log", 12, bytes(32))
BODY = f"example.com/log\n12\n{'A' * 43}=\n"
NOTE = sign_checkpoint(CHECKPOINT, KEY)
WITNESS = f"— example.com/witness {b64encode(bytes(76)).decode()}\n"


def signed(body):
    key_id = b64decode(NOTE.split()[-1])[:4]
    return f"{body}\n— example.com/log {b64encode(key_id + KEY.sign(body.encode())).decode()}\n"


def test_the_published_note(shared):
    vector = json.loads((shared / "vectors/signed-note.json").read_bytes())
    name, _, encoded = vector["vkey"].split("+", 2)
    key = Ed25519PublicKey.from_public_bytes(b64decode(encoded)[1:])
    assert open_note(vector["note"], name, [key]) == "This is an example message.\n"


def test_the_text_is_fixed():
    assert signed(BODY) == NOTE


@pytest.mark.parametrize("note", [NOTE, NOTE + WITNESS, signed(BODY + "extension\n")])
def test_witnesses_and_extensions_are_passed_over(note):
    assert open_checkpoint(note, [OTHER.public_key(), KEY.public_key()]) == CHECKPOINT


@pytest.mark.parametrize(
    ("note", "problem"),
    [
        (NOTE.replace("\n12\n", "\n11\n"), "does not match"),
        (NOTE.replace("/log", "/other"), "No trusted key"),
        (sign_checkpoint(CHECKPOINT, OTHER), "No trusted key"),
        (NOTE.replace("\n", "\r\n"), "control character"),
        (NOTE[:-1], "whole signature lines"),
        (BODY, "whole signature lines"),
        (NOTE + "— name A\n", "malformed"),
        (NOTE + WITNESS * 16, "more than 16"),
        (signed(BODY.replace("12", "012")), "a size"),
        (signed(BODY.replace("AAAA", "", 1)), "32-byte root"),
    ],
    ids=range(10),
)
def test_a_bad_checkpoint_is_refused(note, problem):
    with pytest.raises(InvalidCheckpoint, match=problem):
        open_checkpoint(note, [KEY.public_key()])


@pytest.mark.parametrize("origin", ["", "a b", "a+b", "a\x01", BODY + "a"])
def test_an_origin_that_could_not_be_read_is_never_signed(origin):
    with pytest.raises(InvalidCheckpoint, match="origin"):
        sign_checkpoint(Checkpoint(origin, 1, bytes(32)), KEY)
