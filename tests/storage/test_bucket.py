"""What can go wrong only with S3."""

import hashlib
from contextlib import nullcontext

import pytest

from reviewhub.storage.bucket import Bucket
from reviewhub.storage.files import FileStore, Unavailable, address

FOLDER, DATA = "snapshots/scp_ab12", b"approved bytes"
SHA256 = hashlib.sha256(DATA).hexdigest()


def test_a_store_that_ignores_conditional_put_gets_no_file(s3):
    def drop_condition(request, **_):
        del request.headers["If-None-Match"]

    store = FileStore(s3.backend())
    store.backend.client.meta.events.register("before-sign.s3.PutObject", drop_condition)
    for _ in range(2):
        with pytest.raises(Unavailable, match="ignores If-None-Match"):
            store.freeze(FOLDER, DATA)
    assert DATA not in s3.everything()


@pytest.mark.parametrize("trouble", ["no server", "wrong secret", "no bucket"])
def test_an_outage_is_never_a_missing_file(s3, closed_port, trouble, monkeypatch):
    FileStore(s3.backend()).freeze(FOLDER, DATA)
    monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0)
    broken = {
        "no server": lambda: s3.backend(endpoint=f"http://127.0.0.1:{closed_port}"),
        "wrong secret": lambda: s3.backend(secret="wrong"),
        "no bucket": lambda: Bucket("s3://no-such-bucket", **s3.access),
    }
    store = FileStore(broken[trouble]())
    for attempt in (
        lambda: store.read(FOLDER, SHA256),
        lambda: store.freeze(FOLDER, DATA),
        lambda: store.quarantine(FOLDER, SHA256),
        lambda: store.remove(FOLDER, SHA256),
        lambda: store.remove_folder(FOLDER),
        lambda: store.exists(FOLDER, SHA256),
        lambda: list(store.names()),
        lambda: store.on_disk(address(FOLDER, SHA256)).__enter__(),
    ):
        with pytest.raises(Unavailable) as problem:
            attempt()
        assert SHA256 not in str(problem.value)


def test_a_reply_that_ends_early_is_not_a_damaged_file(s3):
    def lose_the_start(parsed, **_):
        parsed["Body"]._raw_stream.read(5)

    store = FileStore(s3.backend())
    store.freeze(FOLDER, DATA)
    store.backend.client.meta.events.register("after-call.s3.GetObject", lose_the_start)
    with pytest.raises(Unavailable, match="IncompleteRead"):
        store.read(FOLDER, SHA256)


def test_erasure_finds_versions_behind_a_delete_marker_and_on_later_pages(s3):
    store = FileStore(s3.backend())
    store.freeze(FOLDER, DATA)
    for _ in range(4):
        s3.overwrite(address(FOLDER, SHA256), DATA)
    s3.client.delete_object(Bucket=s3.name, Key=f"reviewhub/{address(FOLDER, SHA256)}")
    store.backend.client.meta.events.register(
        "provide-client-params.s3.ListObjectVersions", lambda params, **_: params.update(MaxKeys=2)
    )
    assert s3.everything().count(DATA) == 5
    assert store.remove(FOLDER, SHA256) == 1
    assert SHA256.encode() not in s3.everything()


def test_a_locked_version_stops_the_erasure_until_it_is_released(s3):
    name = f"{s3.name}-locked"
    s3.client.create_bucket(Bucket=name, ObjectLockEnabledForBucket=True)
    store = FileStore(Bucket(f"s3://{name}", **s3.access))
    store.freeze(FOLDER, DATA)
    for status, outcome in (("ON", pytest.raises(Unavailable)), ("OFF", nullcontext())):
        s3.client.put_object_legal_hold(
            Bucket=name, Key=address(FOLDER, SHA256), LegalHold={"Status": status}
        )
        with outcome:
            store.remove(FOLDER, SHA256)
        assert store.exists(FOLDER, SHA256) == (status == "ON")
