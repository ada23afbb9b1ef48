"""Checkpoints, scheduled audits, keys and sign-ins."""

import json
import multiprocessing
import time
from base64 import b64decode
from datetime import timedelta

import pytest
from allauth.mfa.totp.internal import auth as totp
from click.testing import CliRunner
from django.db import connection
from django.test import Client

from reviewhub import tasks
from reviewhub.actions.accounts import FAILURES_JOURNALED_PER_HOUR, note_failed_sign_in
from reviewhub.actions.change import site_change
from reviewhub.actions.checkpoints import sign_checkpoint_if_due
from reviewhub.actions.keys import allow_rotation, ask_to_rotate, rotate_in, rotate_key
from reviewhub.cli.main import main
from reviewhub.formats.checkpoint import open_checkpoint
from reviewhub.formats.merkle import verify_consistency
from reviewhub.jobs.audit import audit_if_due, run_audit
from reviewhub.models import Approval, Entry, JournalHead, Membership
from reviewhub.models.journal import Audit, SignedCheckpoint
from reviewhub.queries.actors import COMMAND, SYSTEM
from reviewhub.queries.installation import keys
from reviewhub.storage.keys import KEY_FILE, UnusableKey
from tests.support.audit import assert_audit_passes
from tests.support.keys import own_keys  # noqa: F401
from tests.support.world import PASSWORD, actions, at_once, client_of, token_of


def test_checkpoints_are_signed_when_due_mailed_once_and_proved(world, settings, mailoutbox):
    settings.MAIL_ENABLED = True
    site_auditor = world.site_auditor()
    assert at_once(sign_checkpoint_if_due, sign_checkpoint_if_due) == [None, None]
    world.propose()
    sign_checkpoint_if_due()
    (mail,) = mailoutbox
    assert set(mail.bcc) == {world.auditor.person.email, site_auditor.person.email}
    old = open_checkpoint(mail.attachments[0][1].decode(), keys().public_keys)

    get = client_of(world.auditor).get
    reply = get("/journal/checkpoint.json", {"since": old.size}).json()
    new = open_checkpoint(get("/journal/checkpoint.txt").text, keys().public_keys)
    assert new.size == old.size + 1
    verify_consistency(
        old.size, new.size, [*map(b64decode, reply["consistency"])], old.root, new.root
    )
    assert get("/journal/checkpoint.json", {"since": new.size + 1}).status_code == 400

    settings.CHECKPOINT_EVERY = timedelta(0)
    sign_checkpoint_if_due()
    assert SignedCheckpoint.objects.count() == len(mailoutbox) == 2
    JournalHead.objects.update(peaks=bytes(len(JournalHead.objects.get().peaks)))
    world.propose("Never deploy on a Friday.")
    sign_checkpoint_if_due()
    assert SignedCheckpoint.objects.count() == 2
    audit_if_due()
    assert Audit.objects.get().problem_count


def test_the_journal_page_shows_the_last_scheduled_or_requested_check(world, settings):
    admin, member = client_of(world.admin), client_of(world.owner)
    audit_if_due()
    assert "not been checked yet" in admin.get("/journal/").text
    settings.AUDIT_EVERY = timedelta(0)
    audit_if_due()
    assert "Intact" in member.get("/journal/").text
    settings.AUDIT_EVERY = timedelta(days=1)
    Membership.objects.filter(role="auditor").update(role="owner")
    admin.post("/journal/audit/")
    assert at_once(audit_if_due, audit_if_due) == [None, None]
    assert Audit.objects.count() == 2
    named = f"membership of {world.auditor.id}"
    assert named in admin.get("/journal/").text
    assert "found 1 problem" in member.get("/journal/").text
    assert named not in member.get("/journal/").text


def test_an_audit_neither_blocks_nor_sees_what_is_done_meanwhile(world):
    size = Entry.objects.count()
    results = []
    found = run_audit({}, progress=lambda _: results.extend(at_once(lambda: world.member("owner"))))
    assert results
    assert not any(isinstance(each, Exception) for each in results)
    assert (found.entries, found.problems) == (size, [])


@pytest.mark.usefixtures("own_keys")
def test_the_commands_across_a_key_rotation(world, tmp_path):
    def run(*arguments, code=0):
        result = CliRunner().invoke(main, arguments)
        assert result.exit_code == code, result.output
        return result.stdout

    run("migrate")
    world.stored()
    sign_checkpoint_if_due()
    (saved := tmp_path / "checkpoint").write_bytes(SignedCheckpoint.objects.get().note.encode())
    old = run("key")
    link, address = ask_to_rotate(COMMAND)
    allow_rotation(world.admin, token=token_of(address))
    rotate_key(COMMAND, link)
    new = run("key")
    assert old != new
    assert run("key", "--all") == new + old
    detail = json.loads(Entry.objects.get(action="key.rotated").detail)
    assert detail == {"key": new.strip(), "retired": old.strip()}
    world.stored("Never deploy on a Friday.")
    result = json.loads(run("audit", "--json", "--checkpoint", str(saved)))
    assert (result["ok"], result["signatures"], result["checkpoints"]) == (True, 3, 2)
    Approval.objects.update(approver=world.owner.person)
    assert Approval.objects.first().id in run("audit", code=1)


@pytest.mark.usefixtures("own_keys")
def test_a_rotation_that_died_before_its_entry_is_journaled_by_the_next_command(world):
    assert CliRunner().invoke(main, ["migrate"]).exit_code == 0
    for claim in ("Deploy only from main.", "Never deploy on a Friday."):
        with pytest.raises(KeyboardInterrupt), site_change(COMMAND) as change:  # noqa: PT012
            rotate_in(change)
            raise KeyboardInterrupt
        world.stored(claim)
        assert CliRunner().invoke(main, ["audit"]).exit_code == 0
    third, second, first = CliRunner().invoke(main, ["key", "--all"]).stdout.split()
    rotations = Entry.objects.filter(action="key.rotated").order_by("index")
    assert [json.loads(each.detail) for each in rotations] == [
        {"key": second, "retired": first},
        {"key": third, "retired": second},
    ]


@pytest.mark.usefixtures("own_keys")
def test_a_machine_that_missed_a_rotation_signs_nothing_until_it_has_the_key(world, settings):
    file, proposal = settings.KEYS_DIR / KEY_FILE, world.propose()
    old = file.read_bytes()
    with site_change(COMMAND) as change:
        rotate_in(change)
    new, size = file.read_bytes(), Entry.objects.count()
    file.write_bytes(old)
    for refused in (
        lambda: world.approve(proposal),
        sign_checkpoint_if_due,
        tasks.app.tasks["reviewhub.audit_if_due"],
    ):
        with pytest.raises(UnusableKey, match="has been rotated"):
            refused()
    permit = client_of(world.owner).post(
        f"/scopes/{world.scope.id}/permissions/", {"source": "all"}
    )
    assert (permit.status_code, Entry.objects.count()) == (503, size)
    assert not Audit.objects.exists()

    file.write_bytes(new)
    world.approve(proposal)
    assert_audit_passes()


def test_signatures_are_checked_in_other_processes(world, monkeypatch, settings):
    monkeypatch.setattr("reviewhub.jobs.auditing.signatures._WORTH_PROCESSES", 0)
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "reviewhub.settings")
    world.stored()
    Approval.objects.update(approved_at=world.scope.created_at)
    found = run_audit({}, processes=2)
    assert (found.signatures, found.problem_count) == (2, 1)


def test_sign_ins_are_journaled_and_failures_are_bounded(world, settings):
    settings.MFA_TOTP_TOLERANCE = 2  # a code may be worked out just before its period ends
    settings.MFA_TOTP_TOLERANCE = 1
    client, owner = Client(headers={"host": "localhost"}), world.owner
    for password in ("wrong", PASSWORD):
        client.post("/accounts/login/", {"login": owner.person.email, "password": password})
    client.post("/accounts/reauthenticate/", {"password": PASSWORD})
    client.get("/accounts/2fa/totp/activate/")
    value = totp.hotp_value(client.session[totp.SECRET_SESSION_KEY], int(time.time()) // 30)
    client.post("/accounts/2fa/totp/activate/", {"code": totp.format_hotp_value(value)})
    client.post("/accounts/2fa/totp/deactivate/")
    client.post("/accounts/logout/")
    seen = dict.fromkeys(actions(subject_id=owner.id, scope_id=""))
    expected = ["confirmed", "sign_in_failed", "signed_in", "reauthenticated"]
    expected += ["factor_added", "factor_removed", "signed_out"]
    assert list(seen) == [f"account.{each}" for each in expected]
    for number in range(FAILURES_JOURNALED_PER_HOUR + 2):
        note_failed_sign_in(email=f"{number}@example.com", factor="password")
    assert (
        len(actions(action="account.sign_in_failed", subject_id="")) == FAILURES_JOURNALED_PER_HOUR
    )


def append_fifty(start):
    start.wait()
    for _ in range(50):
        with site_change(SYSTEM) as change:
            change.log("link.used", "")


@pytest.mark.postgres
def test_eight_processes_leave_no_gap_and_no_fork(db):
    context = multiprocessing.get_context("fork")
    start = context.Barrier(8)
    connection.close()
    processes = [context.Process(target=append_fifty, args=[start]) for _ in range(8)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * 8
    assert Entry.objects.count() == 400
    assert_audit_passes()
