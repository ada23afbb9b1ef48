"""A passkey in software, which can also answer wrongly."""

import hashlib
import json
import secrets

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from django.conf import settings
from fido2 import cbor
from fido2.cose import ES256

from reviewhub.actions.approvals import approve, ask_for_touch
from reviewhub.actions.passkeys import enrol_passkey
from reviewhub.formats.passkeys import to_base64url


class SoftPasskey:
    def __init__(self, user):
        self.user, self.id = user, secrets.token_bytes(16)
        self.private = ec.generate_private_key(ec.SECP256R1())
        cose = cbor.encode(ES256.from_cryptography_key(self.private.public_key()))
        self.key = enrol_passkey(user, credential_id=self.id, cose_key=cose).key

    def answer(self, asked, *, flags=0x05, rp_id=None, private=None, **client):
        options = asked["publicKey"]
        usual = {
            "type": "webauthn.get",
            "challenge": options["challenge"],
            "origin": settings.PUBLIC_URL,
        }
        client_data = json.dumps(usual | client).encode()
        site = hashlib.sha256((rp_id or options["rpId"]).encode()).digest()
        data = site + bytes([flags]) + bytes(4)
        signed = data + hashlib.sha256(client_data).digest()
        signature = (private or self.private).sign(signed, ec.ECDSA(hashes.SHA256()))
        return json.dumps(
            {
                "ticket": asked["ticket"],
                "credentialId": to_base64url(self.id),
                "authenticatorData": to_base64url(data),
                "clientData": to_base64url(client_data),
                "signature": to_base64url(signature),
            }
        )

    def decision(self, world, *proposals):
        tokens = [world.open(each, self.user).seen.token() for each in proposals]
        return {"scope_id": world.scope.id, "tokens": tokens}

    def approve(self, world, *proposals):
        decision = self.decision(world, *proposals)
        answer = self.answer(ask_for_touch(self.user, **decision))
        return approve(self.user, **decision, passkey=answer)
