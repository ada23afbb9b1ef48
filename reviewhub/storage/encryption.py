"""Streams in the age format, to a public key. Only the holder of the secret key can read them."""

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import IO

import pyrage
from pyrage.x25519 import Identity, Recipient


class BadKey(ValueError):
    pass


class Undecryptable(ValueError):
    pass


def new_key_pair() -> tuple[str, str]:
    """The secret key, and its public key."""
    secret = Identity.generate()
    return str(secret), str(secret.to_public())


def public_keys_in(text: str) -> list[Recipient]:
    try:
        return [Recipient.from_str(each) for each in text.replace(",", " ").split() or [""]]
    except pyrage.RecipientError:
        # Not quoted, since the likeliest mistake is the secret key.
        raise BadKey("A public key begins with age1 and has 62 characters.") from None


def secret_keys_in(text: str) -> list[Identity]:
    """Other words are passed over, so a key file may have notes."""
    try:
        found = re.findall(r"AGE-SECRET-KEY-\w+", text)
        return [Identity.from_str(each) for each in found or [""]]
    except pyrage.IdentityError:
        raise BadKey("A secret key begins with AGE-SECRET-KEY-1 and has 74 characters.") from None


class _Watched:
    """pyrage drops the error of its last write, and keeps only the text of the others'."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.error: OSError | None = None

    def write(self, data: bytes) -> int:
        try:
            return self._file.write(data)
        except OSError as error:
            self.error = error
            raise

    def flush(self) -> None:
        """Left to the file's owner."""


@contextmanager
def encrypting(file: IO[bytes], keys: Sequence[Recipient]) -> Iterator[IO[bytes]]:
    """Through a pipe, so that no plain byte reaches a disk."""
    reading, writing = os.pipe()
    watched = _Watched(file)

    def encrypt() -> None:
        with os.fdopen(reading, "rb") as plain:
            pyrage.encrypt_io(plain, watched, list(keys))

    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(encrypt)
        try:
            with os.fdopen(writing, "wb") as plain:
                yield plain
        except BrokenPipeError:
            if not done.exception():
                raise
    if watched.error:
        raise watched.error
    done.result()


def decrypt(file: IO[bytes], keys: Sequence[Identity], into: IO[bytes]) -> None:
    """What was written counts only if this returns."""
    watched = _Watched(into)
    try:
        pyrage.decrypt_io(file, watched, list(keys))
    except (pyrage.DecryptError, OSError) as problem:
        raise watched.error or Undecryptable(str(problem)) from None
    if watched.error:
        raise watched.error
