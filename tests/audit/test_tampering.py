"""Every edit made behind the application's back is found and named."""

import re
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone

from reviewhub.actions.change import site_change
from reviewhub.actions.checkpoints import sign_checkpoint_if_due
from reviewhub.actions.permissions import revoke_permission
from reviewhub.actions.retention import place_legal_hold
from reviewhub.actions.tokens import make_token, revoke_token
from reviewhub.formats.entry import Header
from reviewhub.formats.merkle import Frontier, leaf_hash
from reviewhub.models import (
    AnswerCheck,
    ApiToken,
    Approval,
    Entry,
    JournalHead,
    Membership,
    Permission,
    Person,
    Record,
    Revision,
    Scope,
    Source,
)
from reviewhub.models.erasures import LegalHold
from reviewhub.models.journal import Mention, SignedCheckpoint
from reviewhub.queries.actors import SYSTEM
from reviewhub.queries.mentions import key_of
from reviewhub.queries.proofs import Inconsistent, current_checkpoint
from tests.support.audit import assert_audit_passes, audit_problems


@contextmanager
def triggers_off():
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'")
            triggers = dict(cursor.fetchall())
            off, on = [f"DROP TRIGGER {name}" for name in triggers], triggers.values()
        else:
            off, on = ([f"ALTER TABLE reviewhub_entry {x}ABLE TRIGGER USER"] for x in ("DIS", "EN"))
        for statement in off:
            cursor.execute(statement)
        try:
            yield
        finally:
            for statement in on:
                cursor.execute(statement)


@pytest.fixture
def found_after(monkeypatch):
    """Audits inside a transaction that is then undone, so one history serves many edits."""
    monkeypatch.setattr("reviewhub.jobs.audit.snapshot", transaction.atomic)

    def audit(edit, **checkpoints):
        with transaction.atomic():
            with triggers_off():
                edit()
                connection.check_constraints()
            problems = audit_problems(**checkpoints)
            transaction.set_rollback(True)
        return "\n".join(problems)

    return audit


def entry(index):
    return Entry.objects.filter(index=index)


def swap(first, second):
    for old, new in ((first, -1), (second, first), (-1, second)):
        entry(old).update(index=new)


def rewrite(change=lambda header: header, keep=None):
    """As someone who holds the database and the key would: every hash is made to fit."""
    Entry.objects.filter(index__gte=keep or 10**9).delete()
    frontier = Frontier()
    for row in Entry.objects.order_by("index"):
        header = change(Header.decode(row.header))
        row.header, row.actor_id = header.encode(), header.actor_id
        row.nodes = frontier.append(leaf_hash(row.header))
        row.save()
        Mention.objects.get_or_create(entry=row, key=key_of(row.nodes[:32].hex()), in_detail=False)
    JournalHead.objects.update(size=frontier.size, peaks=frontier.peaks)


def test_edits_of_the_journal(world, found_after):
    world.stored()
    assert_audit_passes()
    size, header = Entry.objects.count(), entry(5).get().header
    made = Entry.objects.get(action="proposal.made").index
    for edit, named in [
        (lambda: entry(5).update(header=header.replace(b"done", b"dune")), "Entry 5 was edited"),
        (lambda: entry(5).update(header=b"\xff"), "Entry 5 was edited: it cannot be read"),
        (lambda: entry(5).update(actor_id="system"), "Entry 5 was edited: its columns"),
        (lambda: entry(5).update(time=timezone.now()), "Entry 5 was edited: its columns"),
        (lambda: entry(5).update(detail=b"{}"), "Entry 5 was edited: its detail"),
        (lambda: entry(5).update(salt=None), "Entry 5 was edited"),
        (lambda: entry(5).update(nodes=leaf_hash(header) * 2), "hashes at entry 5 do not match"),
        (lambda: entry(5).delete(), "Entry 5 is missing"),
        (lambda: swap(5, 6), "Entry 5 is out of order: it was written as entry 6"),
        (lambda: Entry.objects.filter(index__gte=size - 2).delete(), f"{size - 2} to {size - 1}"),
        (lambda: entry(made).update(detail=None, salt=None), f"entry {made} was blanked without"),
        (lambda: JournalHead.objects.update(size=3), "head row does not match"),
    ]:
        assert named in found_after(edit)
    with triggers_off():
        assert "trigger journal_delete" in audit_problems()[0]
    assert_audit_passes()


def test_an_erasure_accounts_only_for_the_blanks_that_it_lists_and_may_make(world):
    world.propose()
    made, policy = (Entry.objects.get(action=a).index for a in ("proposal.made", "policy.set"))
    for index, problem in [
        (made, ""),
        (policy, f"entry {policy} is blank, but is of a kind never"),
    ]:
        with site_change(SYSTEM) as change:
            change.log("erasure.blanked", "", related=[str(index)])
        assert f"The detail of entry {index} was erased, yet is not blank." in audit_problems()
        entry(index).update(detail=None, salt=None)
        assert problem in audit_problems()[0] if problem else not audit_problems()


def test_a_log_rewritten_with_the_real_key_fails_against_a_saved_checkpoint(world, found_after):
    world.propose()
    sign_checkpoint_if_due()
    saved, size = SignedCheckpoint.objects.get().note, Entry.objects.count()

    def blame_the_owner(header):
        blamed = header.action == "proposal.made"
        return replace(header, actor_id=world.owner.id) if blamed else header

    def covering_tracks(**how):
        rewrite(**how)
        with pytest.raises(Inconsistent):
            current_checkpoint()
        SignedCheckpoint.objects.all().delete()
        note = current_checkpoint()[1]
        SignedCheckpoint.objects.create(size=1, note=note, signed_at=timezone.now())

    assert "the stored checkpoint" in found_after(lambda: rewrite(blame_the_owner))
    for how, named in [
        ({"change": blame_the_owner}, f"rewritten: its first {size} entries"),
        ({"keep": size - 1}, f"truncated: the checkpoint in saved covers {size} entries"),
    ]:
        assert found_after(lambda how=how: covering_tracks(**how)) == ""
        assert named in found_after(lambda how=how: covering_tracks(**how), saved=saved)
    assert "another log" in found_after(lambda: JournalHead.objects.update(origin="x"), saved=saved)
    forged = saved.replace(f"\n{size}\n", "\n1\n")
    assert "Cannot trust the checkpoint in saved" in audit_problems(saved=forged)[0]
    assert not audit_problems(saved=saved)


def test_edits_of_a_token(world, found_after):
    token = make_token(world.owner, scope_id=world.scope.id, name="Agent").token
    revoke_token(world.owner, token_id=token.id)
    row, other = ApiToken.objects.filter(id=token.id), world.another().scope
    assert_audit_passes()
    for edit, named in [
        (lambda: row.update(rights=["withdraw"]), f"rights of token {token.id} differs"),
        (lambda: row.update(revoked_at=None), f"revocation of token {token.id} is in journal"),
        (lambda: token.grants.create(scope=other), f"{token.id} in scope {other.id} is in the"),
    ]:
        assert named in found_after(edit)


def test_edits_of_the_tables(world, found_after):
    first = world.stored()
    world.check(world.run(first), first, b=False)
    second, other = world.successor(first), world.stored("Never deploy on a Friday.")
    revoked = world.add_source("- More.").permissions.get()
    revoke_permission(world.owner, scope_id=world.scope.id, permission_id=revoked.id)
    with site_change(SYSTEM) as change:
        Record.objects.filter(id=other.record_id).update(withdrawn_at=change.now)
        change.log("record.withdrawn", other.record_id, record_id=other.record_id)
    place_legal_hold(world.owner, world.source, reason="A dispute.")
    assert_audit_passes()
    now, approval, scope = timezone.now(), second.approvals.get(), world.scope.id
    approvals, record = Approval.objects.filter(id=approval.id), first.record_id
    revisions, records = Revision.objects.filter(id=first.id), Record.objects.filter(id=record)
    permissions = Permission.objects.filter(id=revoked.id)
    roles = Membership.objects.filter(person=world.auditor.person)
    role = f"membership of {world.auditor.id} in scope {scope}"

    def delete_approval():
        second.receipts.all().delete()
        approvals.delete()

    def add_approval():
        copy = approvals.get()
        copy.id, copy.approver = "apr_forged", world.owner.person
        copy.save(force_insert=True)

    for edit, named in [
        (lambda: approvals.update(approver=world.owner.person), f"Approval {approval.id} differs"),
        (lambda: approvals.update(approved_at=now), f"{approval.id} was not signed .* its time"),
        (lambda: approvals.update(envelope=b"{}"), f"{approval.id} has no valid signature"),
        (lambda: approvals.update(assertion=b"{}"), f"passkey signature of approval {approval.id}"),
        (delete_approval, f"Approval {approval.id} is in .* not in the database"),
        (add_approval, "Approval apr_forged is in the database, but not in the journal"),
        (lambda: revisions.update(content=other.content), f"content of revision {first.id}"),
        (lambda: revisions.update(expires_at=F("expires_at") + timedelta(1)), "the expiry of"),
        (lambda: revisions.update(status="disputed"), f"the status of revision {first.id}"),
        (lambda: records.update(head=first), f"head revision of record {record} differs"),
        (lambda: records.update(withdrawn_at=now), f"withdrawal of {record} is in the database"),
        (lambda: Record.objects.update(withdrawn_at=None), f"withdrawal of {other.record_id}"),
        (lambda: records.update(disputed_at=now), f"dispute of record {record}"),
        (lambda: records.update(superseded_by=other.record), f"supersession of record {record}"),
        (lambda: Source.objects.update(withdrawn_at=now), f"withdrawal of {world.source.id}"),
        (lambda: Source.objects.update(head_number=2), f"of source {world.source.id}"),
        (lambda: Scope.objects.update(withdrawn_at=now), f"withdrawal of {scope}"),
        (lambda: permissions.update(revoked_at=None), f"revocation of permission {revoked.id}"),
        (lambda: permissions.update(source=None), f"{revoked.id} was not signed .* its source"),
        (lambda: permissions.delete(), f"Permission {revoked.id} is in journal entry"),
        (lambda: roles.update(role="owner"), f"{role} differs"),
        (lambda: roles.update(ends_at=now), f"{role} differs"),
        (lambda: LegalHold.objects.all().delete(), f"legal hold on {world.source.id}"),
        (lambda: roles.delete(), f"{role} is in journal entry"),
        (lambda: roles.update(person=world.admin.person), f"membership of {world.admin.id}"),
        (lambda: Person.objects.update(is_admin=True), f"site role or status of {world.owner.id}"),
        (lambda: Scope.objects.update(allow_self_approval=False), f"policy of scope {scope}"),
        (lambda: AnswerCheck.objects.update(supported=True), f"check .* {first.id} differs"),
        (lambda: AnswerCheck.objects.all().delete(), "answer check .* not in the database"),
    ]:
        assert re.search(named, found_after(edit)), named
