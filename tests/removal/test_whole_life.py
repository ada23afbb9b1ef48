"""Erasure of a claim that has been everywhere, of one that has moved, and by a dying worker."""

import logging
import os
import signal
import subprocess
import sys

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from reviewhub.actions.comments import add_comment
from reviewhub.actions.contradictions import resolve
from reviewhub.actions.drafting import Draft
from reviewhub.actions.evidencing import give_evidence
from reviewhub.actions.inbox_sessions import Mount
from reviewhub.actions.moves import prepare_move, sign_move
from reviewhub.actions.records import dispute
from reviewhub.actions.sources import Upload, revise_source
from reviewhub.actions.statements import state
from reviewhub.actions.work import start_work_session
from reviewhub.actions.workspaces import add_workspace
from reviewhub.models import BothHold, Erasure, Mention, Operation, Proposal, Receipt
from reviewhub.queries.mentions import key_of
from reviewhub.queries.selections import Selection
from tests.proof.bundles import exported, verified
from tests.removal.test_erasure import erased, hashes, planted, receipt_of, start
from tests.support.api import api_of, prepare
from tests.support.audit import assert_audit_passes
from tests.support.inbox import Desk
from tests.support.traces import traces
from tests.support.work import employ, make_agent, share_reviewer
from tests.support.world import client_of, reasons, standing_of, work

QUOTE = "Deploy only from main."
MARKER = "zqpelican"
CLAIM = f"The deploy host is `{MARKER}`."


def test_a_claim_that_went_through_everything_leaves_no_trace(world, caplog):
    caplog.set_level(logging.INFO)
    scope_id, other = world.scope.id, world.another()
    api = api_of(prepare(world))
    share_reviewer(world, other)
    agent = make_agent(world)
    consumer = employ(world, agent)
    employ(other, agent)
    rival, foreign = world.stored("The deploy host is `heron`.", QUOTE), other.stored()

    desk = Desk(world)
    desk.write(f"- {CLAIM}\n", f"/{MARKER}.md")
    desk.session(f"Note {CLAIM}", mounts=[Mount(desk.id, writable=True, instructions=CLAIM)])
    desk.read()
    proposal = Proposal.objects.get(claim=CLAIM)
    again = api.post(f"/scopes/{scope_id}/proposals", {"claim": CLAIM}, key=MARKER)
    assert again.json().get("id") == proposal.id, again.text
    file = SimpleUploadedFile(f"{MARKER}.csv", f"claim,kind\n{CLAIM},fact\n{CLAIM},odd\n".encode())
    client_of(world.contributor).post(f"/scopes/{scope_id}/import/", {"file": file})
    source = world.add_source(f"# On {MARKER}\n\n- {CLAIM}\n", f"About {MARKER}")
    draft = Draft(CLAIM, "project_rule", CLAIM)
    give_evidence(world.owner, proposal_id=proposal.id, version=1, source_id=source.id, draft=draft)
    add_comment(world.reviewer, proposal_id=proposal.id, text=f"Why {MARKER}?")
    resolve(
        world.reviewer,
        proposal_id=proposal.id,
        version=2,
        other_id=rival.proposal_id,
        other_version=1,
        how="both_hold",
    )
    assert BothHold.objects.exists()
    first = world.approve(proposal)
    work()
    later = world.propose("The deploy host is `egret`.", QUOTE)
    assert later.flags.filter(code="contradiction").exists()
    assert MARKER in api.post(f"/scopes/{scope_id}/search", {"q": MARKER}).text
    assert MARKER in api.post(f"/scopes/{scope_id}/pulls").text
    sets = [Selection(scope_id), Selection(other.scope.id)]
    start_work_session(world.reviewer, consumer_id=consumer.id, task=f"Use {MARKER}.", sets=sets)
    work()
    assert any(first.content in each and foreign.content in each for each in world.messages())
    staged = Upload(f"# On {MARKER}\n\n- {CLAIM}\n\nSoon.\n".encode())
    revise_source(world.contributor, source_id=source.id, upload=staged, stage=True)
    work()
    dispute(world.contributor, record_id=first.record_id, reason=f"Not {MARKER}")
    words = f"Releases leave {MARKER} at noon."
    correction = state(world.owner, scope_id=scope_id, text=words, replaces_id=first.id)
    second = world.approve(correction, world.maker)
    work()
    assert standing_of(second) == "current"
    assert_audit_passes()
    needles = [
        MARKER,
        *hashes(source),
        *hashes(second.source_revision.source),
    ]
    # The other scope's part of the joined message holds only its own record.
    theirs = other.scope.sends.get().message_sha256
    needles = [each for each in needles if each != theirs]
    assert traces(world, needles)["database"] == set(needles)
    lookups = Mention.objects.filter(key__in=[key_of(each) for each in needles])
    assert lookups.exists()

    erased(world, first.record)

    assert traces(world, needles, caplog.text) == {}
    assert not lookups.exists()
    assert (standing_of(rival), standing_of(foreign), reasons()) == ("current", "current", [])
    assert_audit_passes()
    states = [
        sorted(record.state.name for record in verified(exported(each)).records)
        for each in (world, other)
    ]
    assert states == [["ERASED", "SUPPLIED_ONLY"], ["SUPPLIED_ONLY"]]


def test_erasure_reaches_both_workspaces_after_a_move(world, monkeypatch):
    marker, claim, source = planted(world)
    revision, model = world.stored(claim, source=source), "claude-haiku-5-5"
    world.run(revision)
    monkeypatch.setenv("ANTHROPIC_API_KEY", world.provider.api_key)
    there = add_workspace(
        world.admin,
        name="Anthropic",
        key_variable="ANTHROPIC_API_KEY",
        provider_id="",
        allowed_models=[model],
    )
    plan = prepare_move(world.admin, scope_id=world.scope.id, workspace=there, model=model)
    sign_move(world.owner, scope_id=world.scope.id, plan_id=plan.id)
    work()
    world.run(revision)
    assert len(set(Receipt.objects.values_list("store__workspace"))) == 2
    needles = [marker, *hashes(source)]

    receipt = erased(world, revision.record)

    assert {"Sessions deleted: 4", "Provider versions redacted: 4"} <= set(receipt.gone)
    assert traces(world, needles) == {}
    assert_audit_passes()


# Kills itself just after the named call, before whatever would commit the call's result.
DYING_WORKER = """
import os, pathlib, pkgutil, signal, sys
import django
from django.conf import settings

database, data, operation, owner, name = sys.argv[1:]
settings.DATABASES["default"]["NAME"], settings.DATA_DIR = database, pathlib.Path(data)
django.setup()
from reviewhub.jobs.runner import run_operation

owner = pkgutil.resolve_name(owner)
real = getattr(owner, name)
setattr(owner, name, lambda *a, **k: (real(*a, **k), os.kill(os.getpid(), signal.SIGKILL)))
run_operation(operation)
"""


def test_erasure_outlives_workers_that_are_killed(world, settings):
    marker, claim, source = planted(world)
    revision = world.stored(claim, source=source)
    world.run(revision)
    needles = [marker, *hashes(source)]
    erasure = start(world, revision.record)
    operation = Operation.objects.filter(kind="erase")
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "reviewhub.settings",
        "REVIEWHUB_DATA": str(settings.KEYS_DIR.parent),
        "REVIEWHUB_LOCAL_URL": world.provider.url,
    }
    for step, *call in [
        ("stores", "reviewhub.jobs.redaction", "delete_memories"),
        ("sessions", "reviewhub.jobs.erase", "delete_sessions_of"),
        ("sources", "reviewhub.actions.purges", "purge_source"),
    ]:
        operation.update(due_at=erasure.requested_at)
        where = [connection.settings_dict["NAME"], settings.DATA_DIR, operation.get().id]
        worker = subprocess.run(
            [sys.executable, "-c", DYING_WORKER, *where, *call], env=environment
        )
        assert (worker.returncode, Erasure.objects.get().step) == (-signal.SIGKILL, step)
        assert_audit_passes()
    work()

    assert set(receipt_of(erasure).erased_ids) == {revision.record_id, source.id}
    assert traces(world, needles) == {}
    assert_audit_passes()
