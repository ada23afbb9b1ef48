"""Journal checkpoints: C2SP tlog-checkpoint text in a C2SP signed note."""

import hashlib
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import dataclass

from cryptography import exceptions
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from reviewhub.formats.dsse import MAX_SIGNATURES, InvalidSignature

_ED25519 = b"\x01"
_FORBIDDEN = re.compile("[\x00-\x09\x0b-\x1f\ud800-\udfff]")
_SIGNATURE_LINE = re.compile(
    r"— ([^\s+]+) ((?:[A-Za-z0-9+/]{4})+(?:[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{2}==)?)"
)
# Origin, size, a 32-byte root, and any extension lines.
_BODY = re.compile(r"([^\s+]+)\n(0|[1-9][0-9]{0,18})\n([A-Za-z0-9+/]{43}=)\n(?:[^\n]+\n)*")


class InvalidCheckpoint(InvalidSignature):
    pass


@dataclass(frozen=True)
class Checkpoint:
    origin: str
    size: int
    root: bytes


def sign_checkpoint(checkpoint: Checkpoint, key: Ed25519PrivateKey) -> str:
    """The origin is also the key's name, so it can hold no space and no plus sign."""
    body = f"{checkpoint.origin}\n{checkpoint.size}\n{b64encode(checkpoint.root).decode()}\n"
    if _FORBIDDEN.search(body) or _parse_body(body) != checkpoint:
        raise InvalidCheckpoint("The checkpoint's origin contains a control character.")
    signature = _note_key_id(checkpoint.origin, key.public_key()) + key.sign(body.encode())
    return f"{body}\n— {checkpoint.origin} {b64encode(signature).decode()}\n"


def open_checkpoint(text: str, keys: Iterable[Ed25519PublicKey]) -> Checkpoint:
    """The checkpoint, if one of the keys signed it. The caller checks that it is the right log."""
    origin = text.partition("\n")[0]
    return _parse_body(open_note(text, origin, keys))


def open_note(note: str, key_name: str, keys: Iterable[Ed25519PublicKey]) -> str:
    """The text of a signed note. Signatures of other keys, such as witnesses, are ignored."""
    if _FORBIDDEN.search(note):
        raise InvalidCheckpoint("The note contains a control character, such as a CR line ending.")
    text, blank_line, signatures = note.rpartition("\n\n")
    if not blank_line or not signatures.endswith("\n"):
        raise InvalidCheckpoint("A signed note is text, a blank line and whole signature lines.")
    if signatures.count("\n") > MAX_SIGNATURES:
        raise InvalidCheckpoint(f"The note has more than {MAX_SIGNATURES} signatures.")
    text += "\n"
    trusted = {_note_key_id(key_name, key): key for key in keys}
    verified = False
    for line in signatures.removesuffix("\n").split("\n"):
        match = _SIGNATURE_LINE.fullmatch(line)
        if not match:
            raise InvalidCheckpoint("The note has a malformed signature line.")
        signature = b64decode(match[2])
        if match[1] == key_name and signature[:4] in trusted:
            try:
                trusted[signature[:4]].verify(signature[4:], text.encode())
            except exceptions.InvalidSignature:
                raise InvalidCheckpoint("The note's signature does not match its text.") from None
            verified = True
    if not verified:
        raise InvalidCheckpoint("No trusted key signed this note.")
    return text


def _note_key_id(name: str, key: Ed25519PublicKey) -> bytes:
    return hashlib.sha256(name.encode() + b"\n" + _ED25519 + key.public_bytes_raw()).digest()[:4]


def _parse_body(body: str) -> Checkpoint:
    match = _BODY.fullmatch(body)
    if not match:
        raise InvalidCheckpoint(
            "A checkpoint is an origin without spaces or plus signs, a size and a 32-byte root."
        )
    return Checkpoint(match[1], int(match[2]), b64decode(match[3]))
