"""`doctor` with each part broken in turn."""

import json
import os
import shutil
import subprocess
from datetime import timedelta

import pytest
from click.testing import CliRunner
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from reviewhub.actions.keys import adopt_keys
from reviewhub.actions.places import mark_places
from reviewhub.actions.withdrawals import withdraw_source
from reviewhub.actions.workers import note_worker_alive
from reviewhub.actions.workspaces import add_workspace
from reviewhub.cli.doctor import doctor
from reviewhub.jobs.doctor.checkup import check_up
from reviewhub.models import Operation, Scope
from reviewhub.models.workers import WorkerHeartbeat
from reviewhub.queries.actors import COMMAND
from reviewhub.queues import THREADS, Queue
from reviewhub.storage.keys import KeyRing
from tests.support.faults import rewrite, status
from tests.support.files import snapshot_path
from tests.support.server import BIN
from tests.support.work import attest_all, employ, make_agent, puller


def troubles(state="failed"):
    """Durability is left out: a database for tests may well run with fsync off."""
    checks = [each for each in check_up() if each.state == state and each.name != "Durability"]
    assert not [each for each in checks if "could not finish" in each.detail]
    assert state == "skipped" or all(each.fix for each in checks)
    return {each.name: each.detail for each in checks}


@pytest.fixture
def world(world):
    note_worker_alive("1@here", THREADS)
    # A slow machine must not make the worker look dead.
    WorkerHeartbeat.objects.update(seen_at=timezone.now() + timedelta(hours=1))
    return world


def test_a_sound_installation_passes_and_is_left_as_it_was(world, settings):
    world.stored()
    before = {path for path in settings.DATA_DIR.rglob("*") if path.is_file()}
    world.provider.reset()
    assert (troubles(), troubles("skipped")) == ({}, {})
    assert {path for path in settings.DATA_DIR.rglob("*") if path.is_file()} == before
    assert {request.method for request in world.provider.requests} == {"GET"}
    shown = CliRunner().invoke(doctor, ["--scope", world.scope.id, "--scope", "scp_\x1b[2J"])
    assert shown.exit_code == 1
    assert "sealed or attested: 2." in shown.stdout
    assert "There is no scope scp_ [2J" in shown.stdout


def test_a_missing_migration_and_a_missing_guard(world):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(
            "DROP TRIGGER journal_update"
            if connection.vendor == "sqlite"
            else "ALTER TABLE reviewhub_entry DISABLE TRIGGER journal_update"
        )
        assert "journal_update" in troubles()["Journal guards"]
        MigrationRecorder(connection).migration_qs.filter(app="reviewhub").delete()
        assert set(troubles()) == {"Migrations"}
        assert {"Workers", "Isolation"} <= set(troubles("skipped"))
        transaction.set_rollback(True)


def test_commits_that_are_not_durable(db, provider):
    sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA synchronous = OFF" if sqlite else "SET synchronous_commit = off")
    found = next(each for each in check_up() if each.name == "Durability")
    connection.close()
    assert (found.state, "synchronous" in found.detail) == ("failed", True)


@pytest.mark.postgres
def test_a_clock_that_is_wrong(db, provider, monkeypatch):
    late = timezone.now() - timedelta(hours=1)
    monkeypatch.setattr(timezone, "now", lambda: late)
    assert "Clock" in troubles()


def test_a_dead_broker_an_unserved_queue_and_a_long_wait(world, settings, closed_port):
    world.approve(world.propose())
    Operation.objects.update(due_at=timezone.now() - timedelta(minutes=5))
    assert "In writes, 1 waiting" in troubles("warning")["Workers"]
    settings.REDIS_URL = f"redis://:hunter2@127.0.0.1:{closed_port}/0"
    settings.CELERY_BROKER_TRANSPORT_OPTIONS = {"global_keyprefix": "tests:"}
    stopped = timezone.now() - timedelta(minutes=5)
    WorkerHeartbeat.objects.filter(queue=Queue.SCHEDULE).update(seen_at=stopped)
    found = troubles()
    assert set(found) == {"Broker", "Workers"}
    assert found["Workers"].endswith("serves: schedule.")
    assert str(closed_port) in found["Broker"]
    assert "hunter2" not in found["Broker"]


def test_files_that_are_damaged_elsewhere_or_unwritable(world, settings, tmp_path):
    revision = world.stored()
    snapshot_path(revision).write_bytes(b"other")
    assert f"{revision.id} (damaged)" in troubles()["Stored files"]
    settings.FILES = str(tmp_path / "unmounted")
    assert set(troubles()) == {"File store", "Removal log"}
    assert not (tmp_path / "unmounted").exists()
    mark_places()
    assert troubles()["Stored files"].startswith("2 of 2")
    (tmp_path / "file").touch()
    settings.FILES = str(tmp_path / "file")
    assert set(troubles()) == {"File store", "Removal log"}


def test_a_bucket_that_works_and_then_does_not(s3, world, settings):
    world.stored()
    assert troubles() == {}
    assert b"checks/" not in s3.everything()
    settings.S3 = s3.access | {"secret": "wrong"}
    assert "SignatureDoesNotMatch" in troubles()["File store"]


def test_each_consumer_that_is_not_isolated_is_named(world):
    agents = world.provider.sdk().beta.agents
    agent = make_agent(world, skills=[{"type": "anthropic", "skill_id": "xlsx"}])
    employ(world, agent)
    puller(world)
    attest_all(world)
    assert troubles() == {}

    world.scope.attestations.filter(summary__contains="pull").delete()
    agents.update(agent["id"], tools=[{"type": "agent_toolset_20260401"}])
    found = troubles()
    assert set(found) == {
        f"Isolation of {name} in {world.scope.id}" for name in ("Coder", "Editor")
    }

    def open_network(environment):
        environment["config"]["networking"] = {"type": "unrestricted"}

    world.provider.inject("GET", "/environments/", rewrite(open_network))
    assert "unrestricted" in troubles()[f"Isolation of Agent A in {world.scope.id}"]
    world.provider.inject("GET", "/agents/", status(404))
    assert set(troubles()) == {f"Isolation of {world.scope.id}"}


def test_a_workspace_without_its_key(world):
    add_workspace(
        world.admin,
        name="Team",
        key_variable="ANTHROPIC_API_KEY",
        provider_id="",
        allowed_models=[],
    )
    assert "ANTHROPIC_API_KEY is not set" in troubles()["Workspace Team"]


def run(folder, **environment):
    """In a process of its own, on SQLite, since it is the start-up that must survive."""
    environment = {
        "PATH": os.environ["PATH"],
        "REVIEWHUB_DATA": str(folder),
        "REVIEWHUB_ANTHROPIC_URL": "",
        **environment,
    }
    done = subprocess.run(
        [BIN / "reviewhub", "doctor", "--json"], env=environment, capture_output=True, text=True
    )
    assert "Traceback" not in done.stderr
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"]) == (1, False)
    return {each["name"]: each["state"] for each in report["checks"]}


def test_it_reports_when_nothing_can_start_and_creates_nothing(tmp_path, closed_port):
    folder = tmp_path / "data"
    found = run(folder, DATABASE_URL=f"postgres://nobody@127.0.0.1:{closed_port}/none")
    assert (found["Keys"], found["Database"], found["Broker"]) == ("failed", "failed", "ok")
    assert not folder.exists()
    assert run(folder, REVIEWHUB_FILES="relative") == {"Settings": "failed"}


def test_lost_keys_and_then_other_keys(world, settings, tmp_path, monkeypatch):
    settings.KEYS_DIR = tmp_path / "keys"
    assert set(troubles()) == {"Keys"}
    other = KeyRing.create(settings.KEYS_DIR)
    with monkeypatch.context() as started_elsewhere:
        started_elsewhere.setattr("reviewhub.actions.keys.keys", lambda: other)
        adopt_keys(COMMAND)
    assert set(troubles()) == {"Keys and journal"}


def test_a_removal_log_that_has_been_lost(world, settings):
    withdraw_source(world.owner, source_id=world.source.id)
    assert (troubles(), set(troubles("warning"))) == ({}, {"Removal log"})
    shutil.rmtree(settings.DATA_DIR / "removals")
    assert "not mounted" in troubles()["Removal log"]
    mark_places()
    assert "It is missing" in troubles()["Removal log"]


def test_an_unfinished_restore_and_a_scope_that_is_still_frozen(world, settings, tmp_path):
    settings.RESTORE_MARKER = tmp_path / "restoring"
    settings.RESTORE_MARKER.touch()
    Scope.objects.update(frozen_at=timezone.now())
    assert set(troubles()) == {"Restore"}
    assert world.scope.id in troubles("warning")["Frozen scopes"]
