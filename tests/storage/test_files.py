import hashlib
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from reviewhub.storage.files import Damaged, FileStore, Missing

FOLDER = "snapshots/scp_ab12"
DATA = b"approved\r\nbytes"
SHA256 = hashlib.sha256(DATA).hexdigest()


@pytest.fixture
def store(tmp_path):
    return FileStore(tmp_path / "files")


def files(store):
    return [path for path in store.root.rglob("*") if path.is_file()]


def test_racing_writers_leave_one_file(store):
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: store.freeze(FOLDER, DATA), range(16))) == {SHA256}
    assert files(store) == [store.root / FOLDER / SHA256[:2] / SHA256]
    assert store.read(FOLDER, SHA256) == DATA


@pytest.mark.skipif(os.name != "posix", reason="POSIX modes")
def test_everything_is_private(store):
    store.freeze(FOLDER, DATA)
    modes = [path.stat().st_mode & 0o777 for path in [store.root, *sorted(store.root.rglob("*"))]]
    assert modes == [0o700, 0o700, 0o700, 0o700, 0o600]


def test_a_full_disk_leaves_nothing_and_frozen_files_still_serve(store, fill_disk):
    store.freeze(FOLDER, DATA)
    fill_disk()
    with pytest.raises(OSError, match="No space"):
        store.freeze(FOLDER, b"other")
    assert store.freeze(FOLDER, DATA) == SHA256
    assert files(store) == [store.path(FOLDER, SHA256)]


@pytest.mark.parametrize("found", [b"", DATA[:5], b"different"])
def test_a_damaged_file_stays_until_it_is_quarantined(store, found):
    store.freeze(FOLDER, DATA)
    store.path(FOLDER, SHA256).write_bytes(found)
    for attempt in (lambda: store.freeze(FOLDER, DATA), lambda: store.read(FOLDER, SHA256)):
        with pytest.raises(Damaged) as damage:
            attempt()
        assert damage.value.found == found

    store.quarantine(FOLDER, SHA256)
    store.quarantine(FOLDER, SHA256)
    with pytest.raises(Missing):
        store.read(FOLDER, SHA256)
    assert store.exists(FOLDER, SHA256)

    store.freeze(FOLDER, DATA)
    store.quarantine(FOLDER, SHA256)
    assert store.read(FOLDER, SHA256) == DATA
    assert {path.read_bytes() for path in files(store)} == {DATA, found}


def test_remove_takes_every_copy_and_nothing_else(store, monkeypatch):
    with monkeypatch.context() as crash:
        crash.setattr("pathlib.Path.unlink", lambda *_, **__: None)
        store.freeze(FOLDER, DATA)
    store.path(FOLDER, SHA256).write_bytes(b"partial")
    store.quarantine(FOLDER, SHA256)
    store.freeze(FOLDER, DATA)
    assert len(files(store)) == 3
    neighbour = store.path(FOLDER, SHA256[:2] + "0" * 62)
    neighbour.touch()
    store.freeze("snapshots/scp_other", DATA)

    store.remove(FOLDER, SHA256)
    store.remove(FOLDER, SHA256)
    store.remove("never/used", SHA256)
    assert not store.exists(FOLDER, SHA256)
    assert set(files(store)) == {neighbour, store.path("snapshots/scp_other", SHA256)}


@pytest.mark.parametrize("folder", ["", "..", "a/../b", "/a", "a/", "a\\b", "C:", "a\n", "a\0"])
def test_a_bad_folder_is_refused(store, folder):
    with pytest.raises(ValueError, match="not a storage folder"):
        store.freeze(folder, DATA)


@pytest.mark.parametrize("sha256", ["", "*", SHA256[:2], SHA256.upper(), f"../{SHA256[3:]}"])
@pytest.mark.parametrize("method", ["read", "quarantine", "remove", "exists"])
def test_a_bad_address_is_refused(store, method, sha256):
    with pytest.raises(ValueError, match="64 lowercase"):
        getattr(store, method)(FOLDER, sha256)
