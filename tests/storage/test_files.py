"""What the store promises, on a volume and in a bucket with and without versioning."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from reviewhub.storage.files import Damaged, FileStore, Missing, Unavailable, address
from reviewhub.storage.volume import Volume
from tests.support.s3 import Place

FOLDER = "snapshots/scp_ab12"
DATA = b"approved\r\nbytes"
SHA256 = hashlib.sha256(DATA).hexdigest()
NAME = address(FOLDER, SHA256)


def on_disk(root):
    return [path for path in root.rglob("*") if path.is_file()]


@pytest.fixture
def volume(tmp_path):
    return FileStore(Volume(tmp_path / "files"))


@pytest.fixture(params=["volume", "bucket", "versioned bucket"])
def place(request, tmp_path):
    if request.param != "volume":
        endpoint = request.getfixturevalue("s3_endpoint")
        return Place(endpoint, versioned=request.param == "versioned bucket")
    root = tmp_path / "files"
    return SimpleNamespace(
        backend=lambda: Volume(root),
        overwrite=lambda name, data: (root / name).write_bytes(data),
        everything=lambda: b"\n".join(bytes(path) + path.read_bytes() for path in on_disk(root)),
    )


@pytest.fixture
def store(place):
    return FileStore(place.backend())


def test_racing_writers_leave_one_file(store, place):
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: store.freeze(FOLDER, DATA), range(16))) == {SHA256}
    assert place.everything().count(DATA) == 1
    assert list(store.names()) == [NAME]
    assert store.read(FOLDER, SHA256) == DATA


def test_a_damaged_file_stays_until_it_is_quarantined(store, place):
    store.freeze(FOLDER, DATA)
    for found in (b"", DATA[:5], b"different"):
        place.overwrite(NAME, found)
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
    kept = sorted(b"".join(store.get(name)) for name in store.names())
    assert kept == [b"", DATA[:5], DATA, b"different"]


def test_remove_takes_every_copy_and_nothing_else(store, place):
    store.freeze(FOLDER, DATA)
    place.overwrite(f"{NAME}.tmp-left-by-a-crash", DATA)
    place.overwrite(NAME, b"partial")
    store.quarantine(FOLDER, SHA256)
    store.freeze(FOLDER, DATA)
    neighbour = address(FOLDER, SHA256[:2] + "0" * 62)
    place.overwrite(neighbour, b"neighbour")

    assert [store.remove(FOLDER, SHA256), store.remove(FOLDER, SHA256)] == [3, 0]
    assert store.remove("never/used", SHA256) == 0
    assert not store.exists(FOLDER, SHA256)
    assert not [each for each in (DATA, b"partial", SHA256.encode()) if each in place.everything()]
    assert list(store.names()) == [neighbour]


def test_removing_a_folder_spares_one_whose_name_is_longer(store, place):
    store.freeze(FOLDER, b"to go")
    store.freeze(f"{FOLDER}3", DATA)
    store.remove_folder(FOLDER)
    store.remove_folder(FOLDER)
    assert list(store.names("snapshots")) == [address(f"{FOLDER}3", SHA256)]
    assert b"to go" not in place.everything()


def test_a_named_file_is_written_once_and_read_in_pieces(store):
    name, pieces = "imports/imp_1/upload", [os.urandom(700_000) for _ in range(4)]
    store.put(name, iter(pieces))
    store.put(name, iter(pieces))
    with pytest.raises(Damaged):
        store.put(name, [b"other"])
    assert b"".join(store.get(name)) == b"".join(pieces)
    with store.on_disk(name) as path, path.open("rb") as one, path.open("rb") as other:
        assert one.read(9) == other.read(9) == pieces[0][:9]
        assert path.read_bytes() == b"".join(pieces)
    with pytest.raises(FileNotFoundError), store.on_disk("imports/imp_2/upload") as path:
        path.read_bytes()


def test_a_deletion_that_does_not_happen_is_noticed(store, monkeypatch):
    store.freeze(FOLDER, DATA)
    monkeypatch.setattr(store.backend, "erase", lambda prefix: None)
    with pytest.raises(Unavailable, match="still there") as problem:
        store.remove(FOLDER, SHA256)
    assert SHA256 not in str(problem.value)


@pytest.mark.skipif(os.name != "posix", reason="POSIX modes")
def test_everything_on_a_volume_is_private(volume):
    volume.freeze(FOLDER, DATA)
    root = volume.backend.root
    modes = [path.stat().st_mode & 0o777 for path in [root, *sorted(root.rglob("*"))]]
    assert modes == [0o700, 0o700, 0o700, 0o700, 0o600]


def test_a_full_disk_leaves_nothing_and_frozen_files_still_serve(volume, fill_disk):
    volume.freeze(FOLDER, DATA)
    fill_disk()
    with pytest.raises(Unavailable, match="No space"):
        volume.freeze(FOLDER, b"other")
    assert volume.freeze(FOLDER, DATA) == SHA256
    assert on_disk(volume.backend.root) == [volume.backend.root / NAME]


@pytest.mark.parametrize("folder", ["", "..", "a/../b", "/a", "a/", "a\\b", "C:", "a\n", "a\0"])
def test_a_bad_folder_is_refused(volume, folder):
    with pytest.raises(ValueError, match="not a storage folder"):
        volume.freeze(folder, DATA)


@pytest.mark.parametrize("name", ["", "a", "../a", "a/..", "a/../b", "/a/b", "a/b\n", "a/.b"])
def test_a_bad_name_is_refused(volume, name):
    with pytest.raises(ValueError, match="not the name"):
        volume.put(name, [DATA])


@pytest.mark.parametrize("sha256", ["", "*", SHA256[:2], SHA256.upper(), f"../{SHA256[3:]}"])
@pytest.mark.parametrize("method", ["read", "quarantine", "remove", "exists"])
def test_a_bad_address_is_refused(volume, method, sha256):
    with pytest.raises(ValueError, match="64 lowercase"):
        getattr(volume, method)(FOLDER, sha256)
