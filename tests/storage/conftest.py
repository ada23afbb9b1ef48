import errno
import os
import stat

import pytest


@pytest.fixture
def fill_disk(monkeypatch):
    """Call it to make every later sync of a file fail as on a full disk."""
    fsync = os.fsync

    def failing(descriptor):
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    return lambda: monkeypatch.setattr(os, "fsync", failing)
