"""DSSE envelopes around in-toto statements, signed with Ed25519."""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable

from cryptography import exceptions
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from reviewhub.formats.digests import sha256_hex

PAYLOAD_TYPE = "application/vnd.in-toto+json"
MAX_SIGNATURES = 16

_PUBLIC_KEY = re.compile(r"ed25519:([0-9a-f]{64})")


class InvalidSignature(ValueError):
    pass


def pae(payload_type: str, payload: bytes) -> bytes:
    """The pre-authentication encoding: the bytes that are signed."""
    encoded_type = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(encoded_type), encoded_type, len(payload), payload)


def key_id(public_key: Ed25519PublicKey) -> str:
    return sha256_hex(public_key.public_bytes_raw())


def encode_public_key(key: Ed25519PublicKey) -> str:
    return f"ed25519:{key.public_bytes_raw().hex()}"


def decode_public_key(text: str) -> Ed25519PublicKey:
    match = _PUBLIC_KEY.fullmatch(text.strip())
    if not match:
        raise InvalidSignature("A public key is 'ed25519:' and 64 lowercase hexadecimal digits.")
    return Ed25519PublicKey.from_public_bytes(bytes.fromhex(match[1]))


def sign_envelope(payload: bytes, key: Ed25519PrivateKey) -> bytes:
    signature = key.sign(pae(PAYLOAD_TYPE, payload))
    envelope = {
        "payload": b64encode(payload).decode(),
        "payloadType": PAYLOAD_TYPE,
        "signatures": [{"keyid": key_id(key.public_key()), "sig": b64encode(signature).decode()}],
    }
    return json.dumps(envelope, separators=(",", ":")).encode()


def open_envelope(envelope: bytes, keys: Iterable[Ed25519PublicKey]) -> bytes:
    """The payload, if one of the keys signed it. The unsigned `keyid` decides nothing."""
    payload_type, payload, signatures = _parse_envelope(envelope)
    if payload_type != PAYLOAD_TYPE:
        raise InvalidSignature("The envelope does not hold an in-toto statement.")
    if len(signatures) > MAX_SIGNATURES:
        raise InvalidSignature(f"The envelope has more than {MAX_SIGNATURES} signatures.")
    signed = pae(payload_type, payload)
    for key in keys:
        for signature in signatures:
            try:
                key.verify(signature, signed)
            except exceptions.InvalidSignature:
                continue
            return payload
    raise InvalidSignature("No trusted key signed this envelope.")


def _parse_envelope(envelope: bytes) -> tuple[str, bytes, list[bytes]]:
    try:
        fields = json.loads(envelope.decode())
        signatures = [_decode_base64(signature["sig"]) for signature in fields["signatures"]]
        return fields["payloadType"], _decode_base64(fields["payload"]), signatures
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InvalidSignature("This is not a DSSE envelope.") from None


def _decode_base64(text: str) -> bytes:
    # With altchars, both the standard and the URL-safe alphabet are read.
    return b64decode(text, altchars=b"-_", validate=True)
