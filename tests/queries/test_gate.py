from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from reviewhub.actions.members import set_roles
from reviewhub.actions.permissions import revoke_permission
from reviewhub.actions.records import dispute
from reviewhub.actions.sources import Upload, revise_source
from reviewhub.actions.withdrawals import withdraw_records, withdraw_scope, withdraw_source
from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.record import record_path
from reviewhub.models import Approval, Consumer, Permission, Record, Revision, Source
from reviewhub.provider.shapes import Memory
from reviewhub.queries.gate import check_retrieved
from tests.support.faults import before
from tests.support.world import actions, from_another_thread, open_holds, reasons, work

PAST = timezone.now() - timedelta(days=1)
FUTURE = PAST + timedelta(days=9)


def setting(model, **columns):
    return lambda world: model.objects.update(**columns)


def demote(world):
    set_roles(world.owner, scope_id=world.scope.id, person_id=world.reviewer.id, roles=["auditor"])


def revoke(world):
    revoke_permission(
        world.owner, scope_id=world.scope.id, permission_id=Permission.objects.get().id
    )


def withdraw(world):
    withdraw_records(world.owner, scope_id=world.scope.id, record_ids=[Record.objects.get().id])


def doubt(world):
    dispute(world.contributor, record_id=Record.objects.get().id, reason="Out of date.")


def revise(world):
    revise_source(world.contributor, source_id=world.source.id, upload=Upload(b"Other rules."))


CHANGES = {
    "caller demoted": (demote, "caller"),
    "permission revoked": (revoke, "unpermitted"),
    "permission unsigned": (setting(Permission, envelope=b"{}"), "consumer"),
    "consumer removed": (setting(Consumer, removed_at=PAST), "consumer"),
    "approval unsigned": (setting(Approval, envelope=b"{}"), "signatures"),
    "other bytes": (setting(Revision, content=b"{}"), "signatures"),
    "policy stricter": (lambda world: world.policy(signatures_required=2), "signatures"),
    "record withdrawn": (withdraw, "withdrawn"),
    "source withdrawn": (lambda w: withdraw_source(w.owner, source_id=w.source.id), "withdrawn"),
    "scope withdrawn": (lambda w: withdraw_scope(w.owner, scope_id=w.scope.id), "withdrawn"),
    "disputed": (doubt, "disputed"),
    "superseded": (setting(Revision, status="superseded"), "superseded"),
    "not the head": (setting(Record, head=None), "replaced"),
    "not valid yet": (setting(Revision, valid_from=FUTURE), "not_yet_valid"),
    "source changed": (revise, "source_changed"),
    "source silent": (setting(Source, heartbeat_due_at=PAST), "source_silent"),
    "signed limit": (setting(Revision, expires_at=PAST), "expired"),
    "today's limit": (lambda world: world.policy(fresh_project_rule=timedelta(0)), "expired"),
}


@pytest.mark.parametrize("phase", ["first", "last"])
@pytest.mark.parametrize("case", CHANGES)
def test_a_change_before_either_database_phase_sends_nothing(world, case, phase):
    change, reason = CHANGES[case]
    world.start_run(world.stored())
    world.provider.reset()
    if phase == "first":
        change(world)
    else:
        fault = before(from_another_thread(lambda: change(world)))
        world.provider.inject("GET", "/environments/", fault)
    work()
    assert world.provider.count("POST", "/events$") == 0
    # A withdrawal reads the memory once, to see that it is gone.
    reads = (phase == "last") + (reason == "withdrawn")
    assert world.provider.count("GET", "/memories/") == reads
    assert {held.found["refused"][0]["reason"] for held in open_holds()} == {reason}
    assert "delivery.refused" in actions()
    assert world.received() == {}


@pytest.mark.parametrize("edit", ["byte", "path", "deletion"])
def test_a_changed_store_sends_nothing(world, edit):
    revision = world.stored()
    edits = {"byte": {"content": revision.content.decode() + " "}, "path": {"path": "/x.json"}}
    world.edit_store(revision, **edits.get(edit, {}))
    world.run(revision)
    assert reasons() == ["store_differs", "gate_refused"]
    assert world.messages() == []


def test_each_part_of_a_retrieval_is_compared(world):
    revision = world.stored()
    path = record_path(revision.record_id)
    right = Memory(
        id="m",
        store_id="s",
        version_id="v",
        path=path,
        sha256=revision.sha256,
        content=revision.content,
    )

    def problem(**wrong):
        return check_retrieved(revision, replace(right, **wrong), store_id="s", memory_id="m")

    assert problem() == ""
    for key in ("id", "store_id", "path", "sha256"):
        assert problem(**{key: "other"})
    assert problem(content=right.content + b" ")
    named = (revision.record_id, revision.scope_id, revision.source_revision.sha256, '"claim"')
    for name in named:
        revision.content = right.content.replace(name.encode(), name[:-1].encode() + b"x")
        revision.sha256 = sha256_hex(revision.content)
        assert "record" in problem(content=revision.content, sha256=revision.sha256)
