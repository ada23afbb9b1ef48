import errno
import os
from io import BytesIO

import pytest

from reviewhub.storage.encryption import Undecryptable, decrypt, encrypting, secret_keys_in
from tests.support.backup_keys import SECRET, TO

CHUNK = 65_536  # of the age format


class Disk(BytesIO):
    def __init__(self, room=10**9):
        super().__init__()
        self.room = room

    def write(self, data):
        if self.tell() + len(data) > self.room:
            raise OSError(errno.ENOSPC, "No space left on device")
        return super().write(data)


def encrypted(data, disk):
    with encrypting(disk, TO) as plain:
        plain.write(data)
    return disk.getvalue()


@pytest.mark.parametrize("size", [10, 200_000, 2_000_000])
def test_a_full_disk_is_reported_wherever_it_fills(size):
    data = os.urandom(size)
    whole, back = encrypted(data, Disk()), Disk()
    decrypt(BytesIO(whole), secret_keys_in(SECRET), back)
    assert back.getvalue() == data
    for room in (0, size // 2, size - 1):
        with pytest.raises(OSError, match="No space"):
            encrypted(data, Disk(room))
        with pytest.raises(OSError, match="No space"):
            decrypt(BytesIO(whole), secret_keys_in(SECRET), Disk(room))


def test_a_changed_or_shortened_file_is_refused():
    whole = encrypted(bytes(CHUNK + 10), Disk())
    flipped = whole[:-1000] + bytes([whole[-1000] ^ 1]) + whole[-999:]
    without_last_chunk = whole[: -10 - 16]
    for bad in (b"", flipped, without_last_chunk, whole + b"x"):
        with pytest.raises(Undecryptable):
            decrypt(BytesIO(bad), secret_keys_in(SECRET), Disk())


def test_the_writers_own_error_comes_through():
    with pytest.raises(ZeroDivisionError), encrypting(Disk(), TO):
        raise ZeroDivisionError
