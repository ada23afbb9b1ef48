import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from reviewhub.formats.dsse import open_envelope, sign_envelope
from reviewhub.storage.keys import KEY_FILE, KeyRing, MissingKey, UnusableKey


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "keys"


def test_loading_never_makes_a_key(folder):
    with pytest.raises(MissingKey, match="Restore it from a backup"):
        KeyRing.load(folder)
    assert not folder.exists()


def test_one_of_several_racing_creators_wins(folder):
    with ThreadPoolExecutor(8) as pool:
        attempts = [pool.submit(KeyRing.create, folder) for _ in range(8)]
    [winner] = [a for a in attempts if not isinstance(a.exception(), FileExistsError)]
    assert winner.result().public_keys == KeyRing.load(folder).public_keys
    assert [path.name for path in folder.iterdir()] == [KEY_FILE]


def test_rotation_keeps_signatures_and_secrets_but_not_the_private_key(folder):
    ring = KeyRing.create(folder)
    first, secret = ring.signing_key, ring.secret("fingerprints")
    envelope = sign_envelope(b"{}", first)
    os.link(folder / KEY_FILE, folder / f"{KEY_FILE}.tmp-crash")
    KeyRing.load(folder).rotate()
    second = ring.signing_key
    ring.rotate()

    assert ring.public_keys == tuple(k.public_key() for k in (ring.signing_key, second, first))
    assert len({key.public_bytes_raw() for key in ring.public_keys}) == 3
    assert open_envelope(envelope, ring.public_keys) == b"{}"
    assert ring.secret("fingerprints") == secret
    [remaining] = folder.iterdir()
    assert first.private_bytes_raw().hex() not in remaining.read_text()


def test_secrets_differ_by_purpose_and_installation(tmp_path):
    rings = [KeyRing.create(tmp_path / name) for name in "ab"]
    secrets = {ring.secret(purpose) for ring in rings for purpose in ("django", "fingerprints")}
    assert [len(secret) for secret in secrets] == [32] * 4


def test_a_failed_rotation_changes_nothing(folder, fill_disk):
    ring = KeyRing.create(folder)
    before = ring.public_keys
    fill_disk()
    with pytest.raises(OSError, match="No space"):
        ring.rotate()
    assert ring.public_keys == before
    assert [path.name for path in folder.iterdir()] == [KEY_FILE]


def test_only_one_rotation_runs_at_a_time(folder):
    ring = KeyRing.create(folder)
    (folder / f"{KEY_FILE}.next").touch()
    with pytest.raises(UnusableKey, match="Another key rotation"):
        ring.rotate()
    assert len(ring.public_keys) == 1


@pytest.mark.skipif(os.name != "posix", reason="POSIX modes")
@pytest.mark.parametrize("mode", [0o640, 0o604, 0o620])
def test_a_key_open_to_others_is_refused(folder, mode):
    KeyRing.create(folder)
    (folder / KEY_FILE).chmod(mode)
    with pytest.raises(UnusableKey, match="open to other users"):
        KeyRing.load(folder)


@pytest.mark.parametrize("content", ["", "[]", "{}", '{"masterSecret": ""}'])
def test_a_damaged_key_is_refused_and_never_replaced(folder, content):
    KeyRing.create(folder)
    (folder / KEY_FILE).write_text(content)
    with pytest.raises(UnusableKey, match="damaged"):
        KeyRing.load(folder)
    with pytest.raises(FileExistsError, match="already holds keys"):
        KeyRing.create(folder)
    assert (folder / KEY_FILE).read_text() == content
