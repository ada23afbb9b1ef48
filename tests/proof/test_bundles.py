import json
import os
import subprocess

import pytest
from click.testing import CliRunner
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from selectolax.lexbor import LexborHTMLParser

from reviewhub.actions import permissions
from reviewhub.actions.change import scope_change
from reviewhub.actions.erasures import Target, erase
from reviewhub.actions.provisioning import replace_agent
from reviewhub.actions.withdrawals import mark_records_withdrawn, mark_withdrawn, withdraw_records
from reviewhub.cli.bundles import verify
from reviewhub.formats.dsse import encode_public_key, sign_envelope
from reviewhub.jobs.connections import local_api_key
from reviewhub.jobs.pull import pull
from reviewhub.models import Record, Scope, Source
from reviewhub.models.scopes import Extension
from reviewhub.queries.chain import chains_of, full_exercise
from reviewhub.queries.evidence import Evidence
from reviewhub.queries.installation import keys
from reviewhub.queries.refusals import Stale
from reviewhub.queries.selections import Selection
from reviewhub.queries.sources import consumers_of
from tests.proof.bundles import checked, exported, payload_of, resigned, verified, zipped
from tests.support.authenticator import SoftPasskey
from tests.support.server import BIN
from tests.support.work import permit, puller
from tests.support.world import actions, client_of, work

RULE = "Deploy only from main."


def agreed_states(world):
    """By revision, once the scope's bundle, each record's bundle and the page all agree."""
    findings = verified(exported(world))
    assert findings.tampered == []
    states = {}
    for record in findings.records:
        assert verified(exported(world, record.record_id)).records == [record]
        chains = chains_of(record.record_id)
        assert record.full_exercise == full_exercise(chains)
        for each, page in zip(record.revisions, reversed(chains), strict=True):
            assert each.local == page.is_local
            states[each.revision_id] = (each.state, each.gap and each.gap.name)
            assert states[each.revision_id] == (page.state, page.gap and page.gap.name)
    return states


def test_each_state_is_derived_and_agrees_with_the_page(world):
    good, supplied, wrong, unsent, held = (world.stored(f"Rule {n}", RULE) for n in range(5))
    run = world.run(good, supplied, wrong)
    world.check(run, good)
    world.check(run, wrong, b=False)
    world.edit_store(held, content="changed")
    world.run(held)
    unwritten = world.approve(world.propose("Unwritten", RULE))
    assert agreed_states(world) == {
        good.id: ("verified", None),
        supplied.id: ("supplied_only", "Two checked answers"),
        wrong.id: ("incomplete", "Two checked answers"),
        unsent.id: ("incomplete", "Two isolated sessions"),
        held.id: ("incomplete", "Write and read-back"),
        unwritten.id: ("incomplete", "Write and read-back"),
    }
    world.policy(require_passkey=True)
    assert set(agreed_states(world).values()) == {("incomplete", "Approval")}


def test_the_full_exercise_needs_both_revisions_verified(world):
    first = checked(world, world.stored())
    second = world.successor(first)
    work()
    [record] = verified(exported(world)).records
    assert (record.state, record.full_exercise) == ("incomplete", False)
    checked(world, second)
    [record] = verified(exported(world)).records
    assert (record.state, record.full_exercise) == ("verified", True)
    assert set(agreed_states(world).values()) == {("verified", None)}

    withdraw_records(world.owner, scope_id=world.scope.id, record_ids=[first.record_id])
    work()
    [record] = verified(exported(world, first.record_id)).records
    assert (record.state, record.notes) == ("verified", ["withdrawn", "full exercise complete"])


@pytest.mark.parametrize("model", [Record, Source, Scope])
def test_a_send_after_a_withdrawal_is_tampering_and_one_before_it_is_not(world, model):
    revision = checked(world, world.stored())
    with scope_change(world.owner, world.scope.id, None) as change:
        if model is Record:
            mark_records_withdrawn(change, Record.objects.all())
        else:
            mark_withdrawn(change, model, world.source.id if model is Source else world.scope.id)
    assert verified(exported(world)).tampered == []
    model.objects.update(withdrawn_at=None)
    world.run(revision)
    for files in (exported(world), exported(world, revision.record_id)):
        [problem] = verified(files).tampered
        assert f"It sends {revision.record_id} after its withdrawal." in problem


def test_a_pinned_reviewer_must_have_signed_every_approval(world):
    plain = world.stored()
    passkey, other = SoftPasskey(world.reviewer), SoftPasskey(world.reviewer)
    [signed] = passkey.approve(world, world.propose("Signed", RULE))
    one = exported(world, signed.record_id)
    assert verified(one, other.key, passkey.key).tampered == []
    assert "No pinned reviewer" in verified(one, other.key).tampered[0]
    records = verified(exported(world), passkey.key).records
    assert [each.record_id for each in records if each.state == "tampered"] == [plain.record_id]
    world.policy(require_passkey=True)
    passkey.approve(world, plain.proposal)
    assert verified(exported(world), passkey.key).tampered == []


def test_the_download_is_journaled_and_its_report_keeps_text_as_text(world):
    claim = "<script>alert(1)</script> \u202e <img src=x>"
    checked(world, world.stored(claim, RULE))
    reply = client_of(world.auditor).post(f"/scopes/{world.scope.id}/export/")
    assert b"".join(reply.streaming_content).startswith(b"PK")
    assert actions(action="bundle.exported", actor_id=world.auditor.id)
    files = exported(world)
    report = LexborHTMLParser(files["report.html"].decode())
    assert not report.css("script, img, link, [src], [href]")
    for text in (
        "<script>alert(1)</script>",
        "U+202E",
        "Local evidence",
        "1 verified",
        "Reviewer (usr_",
    ):
        assert text in report.body.text()
    assert not any(local_api_key().encode() in data for data in files.values())


def test_the_command_needs_only_the_file_and_the_key(world, tmp_path):
    checked(world, world.stored())
    home = tmp_path / "auditor"
    home.mkdir()
    (home / "b.zip").write_bytes(zipped(exported(world)).getvalue())
    (home / "key").write_text(encode_public_key(keys().public_keys[0]) + "\n")
    (home / "empty").touch()
    stranger = encode_public_key(Ed25519PrivateKey.generate().public_key())

    def run(*arguments):
        env = {"PATH": os.defpath, "HOME": str(home), "REVIEWHUB_DATA": str(home / "data")}
        command = [BIN / "reviewhub", "verify", "b.zip", *arguments]
        done = subprocess.run(command, cwd=home, env=env, capture_output=True, text=True)
        return done.returncode, done.stdout

    code, text = run("--key", stranger, "--key", "key")
    assert code == 0
    assert "5.7. [ok] Two checked answers" in text
    assert "Local evidence" in text
    code, text = run("--key", stranger, "--json")
    assert (code, json.loads(text)["tampered"][0][:14]) == (1, "manifest.json:")
    assert run("--key", "key", "--reviewer-key", "empty")[0] == 1
    assert sorted(each.name for each in home.iterdir()) == ["b.zip", "empty", "key"]


def erased(world, row):
    erasure = erase(world.owner, row, confirmation=Target.of(row).confirmation)
    work(100)
    erasure.refresh_from_db()
    assert erasure.finished_at
    return erasure


def test_erasure_leaves_the_rest_of_a_batch_and_of_a_message_verifiable(world, tmp_path):
    passkey, secret = SoftPasskey(world.reviewer), "The pelican flies."
    source = world.add_source(secret)
    gone, kept = passkey.approve(world, world.propose(secret, source=source), world.propose())
    work()
    world.check(world.run(gone, kept), kept)
    receipt = erased(world, gone.record).envelope

    for files in (exported(world), exported(world, kept.record_id)):
        findings = verified(files, passkey.key)
        assert findings.tampered == []
        [revision] = findings.records[-1].revisions
        assert (revision.state, revision.message_erased) == ("verified", True)
        for trace in (b"pelican", gone.sha256.encode()):
            assert not any(trace in data for data in files.values())
    assert chains_of(kept.record_id)[0].state == "verified"
    assert verified(exported(world, gone.record_id)).counts["erased"] == 1

    file, key = tmp_path / "receipt.json", encode_public_key(keys().public_keys[0])
    file.write_bytes(receipt)
    result = CliRunner().invoke(verify, [str(file), "--key", key])
    assert (result.exit_code, f"Erased: {gone.record_id}" in result.output) == (0, True)
    file.write_bytes(sign_envelope(payload_of(receipt), Ed25519PrivateKey.generate()))
    assert CliRunner().invoke(verify, [str(file), "--key", key]).exit_code == 1

    erased(world, world.scope)
    findings = verified(exported(world))
    assert (findings.tampered, findings.counts["erased"]) == ([], 2)


def test_an_export_shows_one_moment_and_gives_way_to_an_erasure(world, monkeypatch):
    first, meanwhile = world.stored(), []
    read_files = Evidence.files

    def files(evidence):
        meanwhile.pop()()
        return read_files(evidence)

    monkeypatch.setattr(Evidence, "files", files)
    world.policy(signatures_required=2)
    meanwhile.append(lambda: world.approve(first.proposal, by=world.member("reviewer")))
    [record] = verified(exported(world)).records
    assert (record.state, record.revisions[0].gap.name) == ("incomplete", "Approval")
    meanwhile.append(lambda: erased(world, first.record))
    with pytest.raises(Stale, match="erasure"):
        exported(world)


def test_a_new_agent_needs_the_owners_extension_in_the_bundle(world):
    revision, scope_id = world.stored(), world.scope.id
    replace_agent(
        world.admin, scope_id=scope_id, consumer_id=consumers_of(scope_id)[0].id, agent=None
    )
    work()
    permit(world)
    checked(world, revision)
    assert agreed_states(world) == {revision.id: ("verified", None)}
    files = exported(world)
    del files[f"permissions/{Extension.objects.get().id}.json"]
    assert "No approval or extension" in verified(resigned(files)).tampered[0]


@pytest.mark.parametrize(
    ("bound", "problem"), [(1, "No approval or extension"), (10**6, "does not extend approvals")]
)
def test_an_extension_covers_only_what_the_journal_held_below_its_bound(
    world, monkeypatch, bound, problem
):
    revision, token = world.stored(), puller(world)
    with scope_change(world.owner, world.scope.id, None) as change:
        extension = Extension(scope=world.scope)
        extension.envelope = permissions._sign(
            change, world.owner, extension.id, [token.consumer_id], extends_below=bound
        )
        extension.save()
    permissions.grant_permission(world.owner, scope_id=world.scope.id, source_id=None)
    # A faulty gate lets it out.
    reached = {revision.approvals.get().id: (token.consumer_id,)}
    monkeypatch.setattr("reviewhub.queries.gate.extended_consumers", lambda *_: reached)
    pull(token, selection=Selection(world.scope.id))
    assert problem in verified(exported(world)).tampered[0]
    permit(world)
    assert problem in verified(exported(world)).tampered[0]
