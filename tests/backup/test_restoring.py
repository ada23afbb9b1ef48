"""What a restored installation knows, refuses and finishes."""

import subprocess

import pytest

from reviewhub.actions.accounts import change_account
from reviewhub.actions.erasures import erase
from reviewhub.actions.members import invite, set_roles
from reviewhub.actions.permissions import revoke_permission
from reviewhub.actions.restores import reopen
from reviewhub.actions.retention import erase_overdue, place_legal_hold, set_retention
from reviewhub.actions.tokens import make_token
from reviewhub.actions.withdrawals import withdraw_records, withdraw_source
from reviewhub.jobs.audit import run_audit
from reviewhub.models import ApiToken, Erasure, Operation, Permission, Person, Record, Restore
from reviewhub.queries.access import access_of
from reviewhub.queries.people import usable_links
from reviewhub.queries.proofs import current_checkpoint
from reviewhub.queries.recipients import recipients_of
from reviewhub.queries.refusals import Refusal, Stale
from tests.support.audit import assert_audit_passes
from tests.support.traces import spellings
from tests.support.world import World, client_of, reasons, standing_of, status_of, work


def own_record(world, word):
    claim = f"Always mind the {word}."
    return world.stored(claim, source=world.add_source(f"- {claim}\n"))


def erase_record(world, revision):
    erase(world.owner, revision.record, confirmation="erase this record")


def withdraw(world, revision):
    withdraw_records(world.owner, scope_id=world.scope.id, record_ids=[revision.record_id])


def reopen_scope(world, **options):
    reopen(world.owner, scope_id=world.scope.id, restore_id=Restore.objects.last().id, **options)
    work()


def unfinished():
    return list(Operation.objects.filter(state="pending").values_list("kind", flat=True))


def holds_text(installation, word):
    # By another process: closing a database's file here would drop this one's SQLite locks.
    patterns = [part for form in spellings(word.encode()) for part in (b"-e", form)]
    found = subprocess.run(["grep", "-rlaF", *patterns, installation.data], capture_output=True)
    assert found.returncode in (0, 1), found.stderr
    places = found.stdout.decode().split()
    if url := installation.environment["DATABASE_URL"]:
        dump = subprocess.run(["pg_dump", url], capture_output=True, check=True).stdout
        places += ["PostgreSQL"] * any(form in dump for form in spellings(word.encode()))
    return places


def test_later_erasures_reach_the_restored_provider_and_outlast_a_second_restore(
    db, provider, settings, back_up, move_to
):
    settings.LOCAL_PROVIDER_URL = ""  # so the provider's file is the installation's own
    (settings.DATA_DIR / "started").touch()
    world = World(provider)
    kept, erased, aged = (
        own_record(world, word) for word in ("kingfisher", "oystercatcher", "cormorant")
    )
    world.run(erased)
    claim = "Always mind the albatross."
    unwritten = world.approve(world.propose(claim, source=world.add_source(f"- {claim}\n")))
    Operation.objects.filter(record=unwritten.record_id, state="pending").get()
    backup = back_up()

    erase_record(world, erased)
    erase_record(world, unwritten)
    withdraw_source(world.owner, source_id=aged.source_revision.source_id)
    set_retention(world.owner, scope_id=world.scope.id, days=0)
    erase_overdue()

    first = move_to(backup)
    assert any("local-provider" in place for place in holds_text(first, "oystercatcher"))
    work()
    reopen_scope(world)
    assert holds_text(first, "kingfisher")
    for word in ("oystercatcher", "cormorant", "albatross"):
        assert holds_text(first, word) == []
    assert (unfinished(), reasons(), standing_of(kept)) == ([], [], "current")
    assert_audit_passes()

    withdraw(world, kept)
    _, of_first_restore = current_checkpoint()
    second = move_to(backup)
    work()
    assert standing_of(kept) == "withdrawn"
    for word in ("oystercatcher", "cormorant", "albatross"):
        assert holds_text(second, word) == []
    found = run_audit({"kept.txt": of_first_restore})
    (problem,) = found.problems
    assert "were lost in the restore" in problem


def test_a_restore_catches_up_with_a_provider_that_is_ahead(world, back_up, move_to):
    kept, withdrawn, erased, sent = (own_record(world, w) for w in ("ant", "bee", "cat", "dog"))
    updated = world.stored()
    token = make_token(world.owner, scope_id=world.scope.id, name="CI").token
    invite(world.owner, scope_id=world.scope.id, email="late@example.com", roles=["reviewer"])
    _, before = current_checkpoint()
    unsent = world.start_run(kept)
    backup = back_up()

    work()
    world.run(sent)
    world.successor(updated)
    newer = own_record(world, "elk")
    withdraw(world, withdrawn)
    erase_record(world, erased)
    place_legal_hold(world.owner, withdrawn.record, reason="Litigation")
    permission = Permission.objects.get(source=sent.source_revision.source_id)
    revoke_permission(world.owner, scope_id=world.scope.id, permission_id=permission.id)
    set_roles(world.owner, scope_id=world.scope.id, person_id=world.auditor.id, roles=[])
    gone = world.contributor.id
    change_account(world.admin, person_id=gone, admin=False, auditor=False, active=False)
    work()
    old, after = current_checkpoint()
    messages = len(world.messages())

    move_to(backup)
    with pytest.raises(Stale, match="still being checked"):
        reopen_scope(world)
    work()

    assert unfinished() == []
    assert sorted(reasons()) == ["foreign_memory", "store_differs"]
    assert not Record.objects.filter(id=newer.record_id).exists()
    assert [standing_of(each) for each in (kept, withdrawn, sent, updated)] == [
        *("frozen", "withdrawn", "unpermitted", "held")
    ]
    # The record, and the source that nothing else cited.
    finished = Erasure.objects.exclude(finished_at=None).values_list("kind", flat=True)
    assert sorted(finished) == ["record", "source"]
    assert world.scope.legal_holds.get().target_id == withdrawn.record_id
    assert not access_of(world.auditor, world.scope.id).rights
    assert not Person.objects.get(id=gone).is_active
    assert ApiToken.objects.get(id=token.id).revoked_at
    assert not usable_links().exists()
    assert (status_of(unsent), len(world.messages())) == ("cancelled", messages)
    assert len(recipients_of([sent.record_id])[sent.record_id]) == 2

    owner = client_of(world.owner)
    for way_out in (
        lambda: world.start_run(kept),
        lambda: make_token(world.owner, scope_id=world.scope.id, name="CI"),
    ):
        with pytest.raises(Refusal, match="frozen"):
            way_out()
    for export in (f"/records/{kept.record_id}/export/", "/journal/export/"):
        assert "frozen after a restore" in owner.post(export, {"format": "csv"}).text
    address = f"/restored/{world.scope.id}/"
    assert "Reopen</button>" in owner.get(address).text
    assert "Reopen</button>" not in client_of(world.reviewer).get(address).text
    for send in world.scope.sends.filter(stop_reason="found"):
        assert "Found at the provider" in owner.get(f"/deliveries/{send.delivery_id}/").text

    # A session that only the provider knew of is erased with its record.
    assert any(b"dog" in message for message in world.messages())
    erase_record(world, sent)
    work()
    assert not any(b"dog" in message for message in world.messages())

    owner.post(address, {"restore": Restore.objects.get().id})
    assert status_of(world.run(kept)) == "unchecked"
    assert current_checkpoint()[0].origin != old.origin
    found = run_audit({"before.txt": before, "after.txt": after})
    (problem,) = found.problems
    assert (problem.startswith("The journal does not extend"), found.checkpoints) == (True, 2)
    assert "after.txt" in problem


def test_without_the_log_nothing_is_stored_again_and_the_owner_is_told(world, back_up, move_to):
    unwritten = world.approve(world.propose())
    backup = back_up()
    work()
    erase_record(world, unwritten)
    work()

    assert "not complete" in move_to(backup, with_log=False).said
    waiting = world.approve(world.propose("Never deploy on a Friday."))
    work(rounds=3)
    assert (world.memories(), unfinished()) == ({}, ["write"])
    with pytest.raises(Refusal, match="Confirm"):
        reopen_scope(world)

    owner, address = client_of(world.owner), f"/restored/{world.scope.id}/"
    assert address in owner.get(f"/scopes/{world.scope.id}/").text
    assert "list of later removals was lost" in owner.get(address).text
    owner.post(address, {"restore": Restore.objects.get().id, "checked": "on"})
    work()
    assert list(world.memories()) == [f"/records/{waiting.record_id}.json"]
    assert reasons() == ["outcome_unknown"]
    assert_audit_passes()
