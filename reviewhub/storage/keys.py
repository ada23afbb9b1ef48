"""The installation's signing key, its retired public keys and its master secret."""

import hmac
import json
import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from reviewhub.formats.dsse import decode_public_key, encode_public_key
from reviewhub.storage.durable import sync_folder, write_once, write_synced
from reviewhub.storage.files import StorageError

KEY_FILE = "keyring.json"
_SECRET_BYTES = 32


class MissingKey(StorageError):
    pass


class UnusableKey(StorageError):
    """The key file is there, but damaged, open to other users or being rotated."""


@dataclass(frozen=True)
class Keys:
    master_secret: bytes = field(repr=False)
    signing_key: Ed25519PrivateKey
    retired: tuple[Ed25519PublicKey, ...]

    @property
    def public_keys(self) -> tuple[Ed25519PublicKey, ...]:
        return (self.signing_key.public_key(), *self.retired)

    @property
    def id(self) -> str:
        """Names the installation, and outlasts a rotation of the signing key."""
        return f"key_{self.secret('installation id').hex()[:24]}"

    def secret(self, purpose: str) -> bytes:
        return hmac.digest(self.master_secret, purpose.encode(), "sha256")

    def encode(self) -> bytes:
        fields = {
            "masterSecret": self.master_secret.hex(),
            "signingKey": self.signing_key.private_bytes_raw().hex(),
            "retired": [encode_public_key(key) for key in self.retired],
        }
        return json.dumps(fields, indent=2).encode()

    @classmethod
    def decode(cls, data: bytes) -> Self:
        fields = json.loads(data)
        master_secret = bytes.fromhex(fields["masterSecret"])
        if len(master_secret) != _SECRET_BYTES:
            raise ValueError("The master secret has the wrong length.")
        signing_key = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(fields["signingKey"]))
        return cls(master_secret, signing_key, tuple(map(decode_public_key, fields["retired"])))


class KeyRing:
    """Safe to keep for the life of a process: it follows a rotation made by another one."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / KEY_FILE
        self._cached: tuple[bytes, Keys] | None = None

    @classmethod
    def create(cls, folder: Path) -> Self:
        """Raise FileExistsError if there are keys already. Of racing callers, one succeeds."""
        keys = Keys(secrets.token_bytes(_SECRET_BYTES), Ed25519PrivateKey.generate(), ())
        try:
            write_once(folder / KEY_FILE, keys.encode())
        except FileExistsError:
            raise FileExistsError(f"{folder} already holds keys; they were kept.") from None
        return cls.load(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        ring = cls(folder)
        ring._current()
        return ring

    @property
    def current(self) -> Keys:
        return self._current()

    @property
    def signing_key(self) -> Ed25519PrivateKey:
        return self._current().signing_key

    @property
    def public_keys(self) -> tuple[Ed25519PublicKey, ...]:
        """The current key, then the retired ones from newest to oldest."""
        return self._current().public_keys

    def secret(self, purpose: str) -> bytes:
        """32 bytes for this purpose alone. Rotation does not change them."""
        return self._current().secret(purpose)

    def rotate(self) -> None:
        """Sign with a new key from now on, and keep only the public half of the old one."""
        # The next file is also the lock, so that two rotations cannot lose one another's key.
        pending = self._path.with_name(f"{KEY_FILE}.next")
        try:
            pending.touch(mode=0o600, exist_ok=False)
        except FileExistsError:
            raise UnusableKey(
                f"Another key rotation is running. If it has died, delete {pending}."
            ) from None
        try:
            old = self._current()
            new = Keys(old.master_secret, Ed25519PrivateKey.generate(), old.public_keys)
            with pending.open("wb") as file:
                write_synced(file, new.encode())
            pending.replace(self._path)
        except BaseException:
            pending.unlink(missing_ok=True)
            raise
        # A crash in `create` can leave a second name for the old private key.
        for leftover in self._path.parent.glob(f"{KEY_FILE}.tmp-*"):
            leftover.unlink(missing_ok=True)
        sync_folder(self._path.parent)

    def _current(self) -> Keys:
        data = self._read()
        cached = self._cached
        if cached is None or cached[0] != data:
            try:
                cached = self._cached = (data, Keys.decode(data))
            except (ValueError, KeyError, TypeError, AttributeError):
                raise UnusableKey(f"{self._path} is damaged. Restore it from a backup.") from None
        return cached[1]

    def _read(self) -> bytes:
        try:
            with self._path.open("rb") as file:
                if os.name == "posix" and os.fstat(file.fileno()).st_mode & 0o077:
                    raise UnusableKey(
                        f"{self._path} is open to other users. Set its mode to 600 with chmod."
                    )
                return file.read()
        except FileNotFoundError:
            raise MissingKey(
                f"There is no signing key at {self._path}. Restore it from a backup: "
                "a new key cannot verify earlier approvals."
            ) from None
