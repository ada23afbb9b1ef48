import base64
import json

import pytest

from reviewhub.actions.erasures import erase
from reviewhub.actions.inbox import pause_inbox
from reviewhub.formats.digests import sha256_hex
from reviewhub.jobs.stores import create_memory
from reviewhub.models import Proposal
from reviewhub.queries.access import Right
from reviewhub.queries.inbox import left_in_inboxes
from reviewhub.queries.removal import Target
from reviewhub.queries.stores import open_store
from tests.inbox.test_dreams import step
from tests.support.audit import assert_audit_passes
from tests.support.faults import drop_after_commit
from tests.support.traces import traces
from tests.support.world import work

MARKER = "zanzibarquokka"
SECRET, OTHER = f"The gate code is {MARKER}.", "Parking is free."


def erased(world, row):
    erasure = erase(world.owner, row, confirmation=Target.of(row).confirmation)
    work()
    erasure.refresh_from_db()
    assert erasure.finished_at
    return erasure


@pytest.mark.parametrize("target", ["proposal", "scope"])
@pytest.mark.parametrize("steps", [2, 3], ids=["dreaming", "dreamt"])
def test_erasure_reaches_the_inbox_its_dreams_and_their_sessions(desk, world, target, steps):
    bystander = desk.session(f"Remember: {OTHER}")
    dream = desk.dream(desk.session(f"Remember: {SECRET}").session_id)
    for _ in range(steps):
        step(dream)
    needles = [MARKER, sha256_hex(desk.texts()["/notes.md"].encode())]
    assert {"memories", "versions", "sessions", "database"} <= traces(world, needles).keys()
    world.provider.inject("POST", "/redact$", drop_after_commit())

    erased(world, world.scope if target == "scope" else Proposal.objects.get(claim=SECRET))
    assert traces(world, needles) == {}
    sessions = [each.id for each in desk.api.sessions.list()]
    if target == "scope":
        assert (desk.texts(), desk.texts(dream.output), sessions) == ({}, {}, [])
    else:
        assert desk.texts() == desk.texts(dream.output) == {"/notes.md": f"- {OTHER}\n"}
        assert sessions == [bystander.session_id]
        desk.write(SECRET, "/again.md")
        desk.read()
        assert desk.claims() == [OTHER]
    assert_audit_passes()


def test_the_agents_wording_is_found_after_an_edit(desk, world):
    content = f"# Site\n\n- {SECRET}\n- {OTHER}\n".encode()
    opened = open_store(world.owner, world.scope.workspace_id, desk.store.provider_id, Right.OWN)
    create_memory(opened, path="/notes.md", content=content)
    desk.read()
    reworded = Proposal.objects.get(claim__contains=MARKER)
    Proposal.objects.filter(id=reworded.id).update(claim="There is a code.", fingerprint="0" * 64)
    erased(world, Proposal.objects.get(id=reworded.id))
    assert traces(world, [MARKER, sha256_hex(content)]) == {}
    assert desk.texts() == {"/notes.md": f"# Site\n\n- {OTHER}\n"}


def test_what_would_destroy_other_claims_is_named_on_the_receipt(desk, world):
    desk.write(f"- {SECRET}\n")
    desk.read()
    pause_inbox(world.owner, store_id=desk.id, paused=True)
    unread = desk.write(f"- {SECRET}\n- Lunch is at noon.\n").memory_version_id
    head = desk.write(f"- {SECRET}\n- {OTHER}\n").memory_version_id
    desk.api.memory_stores.archive(desk.store.provider_id)
    erasure = erased(world, Proposal.objects.get())
    versions = desk.api.memory_stores.memory_versions.list(desk.store.provider_id)
    assert [each.id for each in versions if not each.redacted_at] == [head, unread]
    left = left_in_inboxes(erasure)
    assert [sentence.split()[1] for sentence in left] == sorted([head, unread])
    payload = base64.b64decode(json.loads(bytes(erasure.envelope))["payload"]).decode()
    assert all(sentence in payload for sentence in left)
