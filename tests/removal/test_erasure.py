import logging
import secrets
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from reviewhub.actions.approvals import approve
from reviewhub.actions.change import scope_change
from reviewhub.actions.decisions import reject
from reviewhub.actions.drafting import Draft, Drafter, successor_of
from reviewhub.actions.drift import check_now
from reviewhub.actions.erasures import erase
from reviewhub.actions.proposal_rows import save_proposals
from reviewhub.actions.proposals import propose_rules
from reviewhub.actions.retention import (
    erase_overdue,
    place_legal_hold,
    release_legal_hold,
    set_retention,
)
from reviewhub.actions.sources import Upload, revise_source, set_heartbeat
from reviewhub.actions.statements import state
from reviewhub.actions.withdrawals import withdraw_records, withdraw_source
from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.dsse import open_envelope
from reviewhub.formats.erasure import ErasureStatement
from reviewhub.jobs import readback
from reviewhub.jobs.runner import run_operation
from reviewhub.models import Approval, Operation, Proposal, Record, Revision, Send, SourceRevision
from reviewhub.models.erasures import Erasure, LegalHold
from reviewhub.queries.candidates import build_candidates, reviewable
from reviewhub.queries.installation import files, keys, snapshot_folder
from reviewhub.queries.refusals import Refusal
from reviewhub.queries.removal import Target
from tests.support import faults
from tests.support.audit import assert_audit_passes
from tests.support.files import snapshot_path
from tests.support.traces import database_bytes, traces
from tests.support.world import client_of, from_another_thread, reasons, remedy, standing_of, work


def start(world, row):
    return erase(world.owner, row, confirmation=Target.of(row).confirmation)


def receipt_of(erasure):
    erasure.refresh_from_db()
    assert erasure.finished_at, (erasure.step, reasons())
    return ErasureStatement.decode(open_envelope(erasure.envelope, keys().public_keys))


def erased(world, row):
    erasure = start(world, row)
    work()
    return receipt_of(erasure)


def planted(world):
    marker = f"zq{secrets.token_hex(8)}"
    claim = f"The code word is {marker}."
    return marker, claim, world.add_source(f"# Notes\n\n- {claim}\n", f"About {marker}")


def hashes(source):
    revisions = Revision.objects.filter(source_revision__source=source)
    return [
        *source.revisions.values_list("sha256", flat=True),
        *revisions.values_list("sha256", flat=True),
        *Send.objects.exclude(marked_at=None).values_list("message_sha256", flat=True),
        *(sha256_hex(each.envelope) for each in Approval.objects.filter(revision__in=revisions)),
    ]


@pytest.mark.parametrize("kind", ["record", "source", "scope"])
def test_no_byte_of_the_text_or_its_hashes_is_left(world, caplog, kind):
    caplog.set_level(logging.INFO)
    marker, claim, source = planted(world)
    other = world.stored()
    first = world.stored(claim, source=source)
    shared = world.run(first, other, question=f"Is it {marker}?")
    world.check(shared, other)
    changed = f"# Notes\n\n- The code word is still {marker}.\n"
    revise_source(world.contributor, source_id=source.id, upload=Upload(changed.encode()))
    work()
    second = world.approve(Proposal.objects.get(replaces=first), world.member("owner", "reviewer"))
    work()
    world.run(second)
    assert len(world.messages()) == 4
    store_id = first.record.store.provider_id
    memories = world.provider.sdk().beta.memory_stores.memories
    memories.create(store_id, path="/copy.json", content=second.content.decode())
    world.edit_store(first, content=f"Edited {marker}", path="/elsewhere.md")
    world.run(second)
    check_now(world.owner, scope_id=world.scope.id)
    work()
    assert {"store_differs", "foreign_memory"} <= set(reasons())
    snapshot_path(first).chmod(0o600)
    snapshot_path(first).write_text(marker)
    files().quarantine(snapshot_folder(world.scope.id), first.sha256)
    needles = [marker, *hashes(source)]
    before = traces(world, needles)
    assert before["database"] == set(needles)
    for place in ("files", "provider's files", "memories", "versions", "sessions"):
        assert marker in before[place]

    receipt = erased(world, {"record": first.record, "source": source, "scope": world.scope}[kind])

    assert traces(world, needles, caplog.text) == {}
    assert {first.record_id, source.id} <= set(receipt.erased_ids)
    assert receipt.local
    assert "Sessions deleted: 4" in receipt.gone
    if kind != "scope":
        check_now(world.owner, scope_id=world.scope.id)
        work()
    assert not reasons()
    assert_audit_passes()
    owner = client_of(world.owner)
    assert "Message erased" in owner.get(f"/runs/{shared.id}/").text
    for url in (f"/records/{first.record_id}/", f"/sources/{source.id}/"):
        assert "Download the signed receipt" in owner.get(url, follow=True).text
    if kind != "scope":
        assert standing_of(other) == "current"
        assert other.answer_checks.count() == 2
        assert "message erased" in owner.get(f"/records/{other.record_id}/").text.lower()
        with pytest.raises(Refusal, match="erased"):
            world.propose(claim, "Deploy only from main.")


@pytest.mark.parametrize("moment", ["create", "lost reply", "freeze", "session", "message"])
def test_erasure_waits_for_what_is_in_flight(world, monkeypatch, moment):
    marker, claim, source = planted(world)
    revision = world.approve(world.propose(claim, source=source))
    steps = []

    def erase_now():
        erasure = start(world, revision.record)
        work(3)
        steps.append(Erasure.objects.get(id=erasure.id).step)

    def freeze_late():
        monkeypatch.undo()
        erase_now()
        return files()

    meanwhile = from_another_thread(erase_now)
    if moment in ("session", "message"):
        work()
        world.start_run(revision)
        path = "/sessions$" if moment == "session" else "/events$"
        world.provider.inject("POST", path, faults.before(meanwhile))
    elif moment == "freeze":
        monkeypatch.setattr(readback, "files", freeze_late)
    elif moment == "create":
        world.provider.inject("POST", "/memories$", faults.before(meanwhile))
    else:
        world.provider.inject(
            "POST", "/memories$", lambda _, send: meanwhile() or (send() and None)
        )
    needles = [marker, *hashes(source)]
    work()

    assert steps == [Erasure.Step.AWAIT_WRITERS]
    receipt_of(Erasure.objects.get())
    assert traces(world, needles) == {}
    assert world.received() == {}


def test_every_page_is_followed_through_an_outage(world, monkeypatch):
    source = world.add_source("".join(f"- Always use tool number {n}.\n" for n in range(150)))
    propose_rules(world.contributor, source_id=source.id)
    opened = [(each, timezone.now()) for each in reviewable().order_by("id")]
    tokens = [each.seen.token() for each in build_candidates(world.reviewer, world.scope, opened)]
    first, *_ = approve(world.reviewer, scope_id=world.scope.id, tokens=tokens)
    work()
    first = Revision.objects.get(id=first.id)
    for number in range(119):
        world.edit_store(first, content=f"tool number {number}")
    monkeypatch.setattr("reviewhub.provider.versions.PAGE_SIZE", 20)
    monkeypatch.setattr("reviewhub.provider.memories.PAGE_SIZE", 20)
    world.provider.inject("POST", "/redact$", faults.status(503), skip=100, times=None)
    erasure = start(world, source)
    run_operation(Operation.objects.get(kind="erase").id)
    assert "Step 3 of" in client_of(world.owner).get(f"/erasures/{erasure.id}/").text
    assert Revision.objects.count() == 150

    world.provider.reset()
    work()
    assert "Provider versions redacted: 419" in receipt_of(erasure).gone
    assert world.provider.count("POST", "/redact$") == 319
    assert traces(world, ["tool number"]) == {}


@pytest.mark.parametrize("path", ["memory_stores", "sessions"])
def test_a_404_counts_only_while_the_key_reaches_the_workspace(world, path):
    revision = world.stored()
    world.run(revision)

    def lose_the_workspace(request, forward):
        world.provider.inject("GET", ".", faults.status(404), times=None)
        return faults.status(404)(request, forward)

    world.provider.inject("GET", path, lose_the_workspace, times=None)
    erasure = start(world, revision.record)
    work()
    assert reasons() == ["provider_refused"]
    assert len(world.messages()) == 2
    world.provider.reset()
    remedy(world, "provider_refused", "retry")
    receipt_of(erasure)
    assert world.messages() == []


def test_a_redaction_counts_only_once_it_is_read_back(world):
    revision = world.stored()
    world.provider.inject("POST", "/redact$", faults.status(404), times=None)
    erasure = start(world, revision.record)
    work(3)
    assert Erasure.objects.get().step == Erasure.Step.STORES
    world.provider.reset()
    work()
    assert "Provider versions redacted: 2" in receipt_of(erasure).gone


def test_a_proposal_goes_alone_and_a_shared_source_stays(world):
    revision = world.stored()
    rejected = world.propose("Deploy zqmarker only.", "Deploy only from main.")
    reject(world.reviewer, proposal_id=rejected.id, version=1, reason="No zqmarker")
    update = world.propose("Deploy zqupdate.", "Deploy only from main.")
    Proposal.objects.filter(id=update.id).update(replaces=revision, record_key=revision.record_id)
    update.refresh_from_db()
    with pytest.raises(Refusal, match="erase this proposal"):
        erase(world.owner, rejected, confirmation="yes")

    receipt = erased(world, rejected)
    assert traces(world, ["zqmarker"]) == {}
    assert any(world.source.id in limit for limit in receipt.out_of_reach)
    assert erased(world, update).erased_ids == (update.id,)
    assert list(Proposal.objects.all()) == [revision.proposal]
    assert standing_of(revision) == "current"
    assert client_of(world.owner).get(f"/review/{rejected.id}/erase/").status_code == 302


def test_retention_erases_what_is_overdue_unless_on_legal_hold(world):
    kept, due, fresh = (world.stored(f"Rule {n}.", "Deploy only from main.") for n in range(3))
    source = world.add_source("- Another rule.\n")
    withdraw_source(world.owner, source_id=source.id)
    ids = [each.record_id for each in (kept, due, fresh)]
    withdraw_records(world.owner, scope_id=world.scope.id, record_ids=ids)
    long_ago = timezone.now() - timedelta(days=31)
    Record.objects.filter(id__in=ids[:2]).update(withdrawn_at=long_ago)
    world.scope.sources.filter(id=source.id).update(withdrawn_at=long_ago)
    for row in (world.scope, world.source, kept.record):
        LegalHold.objects.exclude(target_id=row.id).delete()
        place_legal_hold(world.owner, row, reason="A dispute in court")
        for covered in (kept.record, kept.proposal, world.source, world.scope):
            with pytest.raises(Refusal, match="legal hold"):
                start(world, covered)
        erase_overdue()
        work()
        assert Revision.objects.filter(id=due.id).exists() == (row != kept.record)
    assert not SourceRevision.objects.filter(source=source).exists()

    assert set(Revision.objects.all()) == {kept, fresh}
    release_legal_hold(world.owner, hold_id=LegalHold.objects.get().id)
    erase_overdue()
    work()
    assert set(Revision.objects.all()) == {fresh}


def test_retention_spares_a_record_that_has_moved_to_another_source(world):
    set_retention(world.owner, scope_id=world.scope.id, days=0)
    old = world.stored()
    newer = world.add_source(old.proposal.quote).revisions.get()
    draft = Draft(old.proposal.claim, old.kind, old.proposal.quote)
    update = Drafter(newer).fill(successor_of(old, Proposal.Purpose.UPDATE), draft)
    with scope_change(world.contributor, world.scope.id, None) as change:
        save_proposals(change, [update])
    head = world.approve(update)
    withdraw_source(world.owner, source_id=world.source.id)
    work()

    erase_overdue()
    work()
    assert standing_of(head) == "current"

    withdraw_source(world.owner, source_id=newer.source_id)
    erase_overdue()
    work()
    assert not Revision.objects.exists()


def test_retention_keeps_a_live_document_but_not_a_statement(world):
    set_retention(world.owner, scope_id=world.scope.id, days=0)
    set_heartbeat(world.owner, source_id=world.source.id, every=timedelta(days=1))
    stated = state(world.owner, scope_id=world.scope.id, text="I like zqoolong.")
    ids = [world.stored().record_id, world.approve(stated).record_id]
    work()
    withdraw_records(world.owner, scope_id=world.scope.id, record_ids=ids)
    erase_overdue()
    work()

    receipt = receipt_of(Erasure.objects.get())
    assert set(receipt.erased_ids) == {*ids, stated.cited.source_id}
    assert any(world.source.id in limit for limit in receipt.out_of_reach)
    assert traces(world, ["zqoolong"]) == {}
    world.source.refresh_from_db()
    assert world.source.heartbeat_due_at
    assert standing_of(world.stored("Never deploy on a Friday.")) == "current"
    assert_audit_passes()


def test_a_half_signed_copy_of_the_claim_goes_too_and_the_preview_names_its_source(world):
    marker, claim, source = planted(world)
    world.policy(signatures_required=2)
    first = world.propose(claim, source=source)
    world.approve(first)
    withdraw_source(world.owner, source_id=source.id)
    work()
    world.policy(signatures_required=1)
    record = world.approve(state(world.owner, scope_id=world.scope.id, text=claim)).record
    work()
    preview = client_of(world.owner).get(f"/records/{record.id}/erase/").text
    assert "2 proposals and 2 signed revisions" in preview
    assert "2 sources erased too" in preview

    erased(world, record)

    assert traces(world, [marker]) == {}
    with pytest.raises(Refusal, match="erased"):
        world.propose(claim, "Deploy only from main.")
    assert_audit_passes()


def test_a_reader_of_old_pages_delays_the_receipt_on_sqlite(world):
    marker, claim, source = planted(world)
    erasure = start(world, world.stored(claim, source=source).record)
    if connection.vendor == "sqlite":
        with closing(sqlite3.connect(connection.settings_dict["NAME"])) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM reviewhub_proposal").fetchall()
            work(2)
            assert Erasure.objects.get().step == Erasure.Step.FLUSH
            assert marker.encode() in database_bytes()
    work()
    receipt_of(erasure)
    assert marker.encode() not in database_bytes()
