"""The product's work with its files in a versioned bucket."""

import secrets
from contextlib import contextmanager

import pytest

from reviewhub.actions.erasures import erase
from reviewhub.models import Operation
from reviewhub.queries.installation import files, snapshot_folder
from reviewhub.queries.removal import Target
from reviewhub.storage.files import address
from tests.imports.test_import_pages import Upload, claims
from tests.support.audit import assert_audit_passes
from tests.support.world import client_of, reasons, remedy, standing_of, supplied, work


@pytest.fixture
def world(s3, world, settings):
    yield world
    assert not (settings.DATA_DIR / "files").exists()


@pytest.fixture
def outage(s3, settings, closed_port, monkeypatch):
    monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0)

    @contextmanager
    def during():
        settings.S3 = s3.access | {"endpoint": f"http://127.0.0.1:{closed_port}"}
        yield
        work(12)
        waiting = Operation.objects.filter(state=Operation.State.PENDING)
        assert (reasons(), waiting.exists()) == ([], True)
        settings.S3 = s3.access
        work()

    return during


def start_erasure(world, row):
    return erase(world.owner, row, confirmation=Target.of(row).confirmation)


def original_of(world):
    url = f"/sources/{world.source.id}/revisions/{world.source.revisions.get().id}/original/"
    return client_of(world.owner).get(url)


@pytest.mark.parametrize("kind", ["record", "scope"])
def test_the_main_job_and_then_an_erasure(s3, world, kind):
    claim = f"The code word is zq{secrets.token_hex(8)}."
    source = world.add_source(f"- {claim}\n")
    revision = world.stored(claim, source=source)
    s3.overwrite(address(snapshot_folder(world.scope.id), revision.sha256), f"No. {claim}".encode())
    delivery = world.run(revision)
    assert supplied(world) == []
    remedy(world, "snapshot_damaged", "quarantine")
    remedy(world, "gate_refused", "retry")
    assert supplied(world) == [[revision.content]] * 2
    world.check(delivery, revision)
    assert original_of(world).getvalue().startswith(b"# Handbook")
    Upload(world, f"claim\n{claim}\n")
    needles = [claim, revision.sha256, source.revisions.get().sha256]
    assert all(needle.encode() in s3.everything() for needle in needles)

    erasure = start_erasure(world, revision.record if kind == "record" else world.scope)
    work()

    erasure.refresh_from_db()
    assert erasure.finished_at
    assert not [needle for needle in needles if needle.encode() in s3.everything()]
    assert_audit_passes()


def test_an_outage_only_delays_writes_runs_imports_and_erasures(s3, world, outage):
    with outage():
        revision = world.approve(world.propose())
        assert original_of(world).status_code == 503
    assert standing_of(revision) == "current"

    with outage():
        world.start_run(revision)
    assert supplied(world) == [[revision.content]] * 2

    upload = Upload(world, "claim\nBuilds are cached.\n")
    with outage():
        upload.post(confirm=upload.row.operation_id)
    assert "Builds are cached." in claims(world)
    assert not any(files().names("imports"))

    erasure = start_erasure(world, revision.record)
    with outage():
        work()
        erasure.refresh_from_db()
        assert not erasure.finished_at
    erasure.refresh_from_db()
    assert erasure.finished_at
    assert revision.sha256.encode() not in s3.everything()
