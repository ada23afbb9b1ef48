import json
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from django.utils import timezone
from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey

from reviewhub.actions import passkeys
from reviewhub.actions.approvals import approve, ask_for_touch
from reviewhub.formats.dsse import InvalidSignature, key_id, open_envelope
from reviewhub.formats.passkeys import open_assertion
from reviewhub.models import Approval, Entry, Proposal, Revision
from reviewhub.queries.gate import check_database
from reviewhub.queries.installation import keys
from reviewhub.queries.queue import waiting_for
from reviewhub.queries.refusals import Refusal
from tests.support.authenticator import SoftPasskey
from tests.support.changes import approve_rules, revise
from tests.support.world import RULES, actions, client_of, work

FRIDAY = "Never deploy on a Friday."


def gate(world, revision):
    [verdict] = check_database(
        scope=world.scope,
        revisions=Revision.objects.filter(id=revision.id),
        caller_id=world.reviewer.id,
        consumer_ids=[each.id for each in world.scope.consumers.all()],
        now=timezone.now(),
    )
    return verdict.reason


def test_one_touch_signs_a_batch_and_each_approval_verifies_alone(world):
    passkey, trusted = SoftPasskey(world.reviewer), keys().public_keys
    passkey.approve(world, world.propose(), world.propose(FRIDAY), world.propose("MyPy"))
    approvals = list(Approval.objects.order_by("id"))
    payloads = [open_envelope(each.envelope, trusted) for each in approvals]
    assert len({json.loads(each.assertion)["signature"] for each in approvals}) == 1
    for approval, payload, other in zip(
        approvals, payloads, payloads[1:] + payloads[:1], strict=True
    ):
        signer = open_assertion(approval.assertion, payload, world.reviewer.id, trusted)
        assert str(signer) == passkey.key
        with pytest.raises(InvalidSignature):
            open_assertion(approval.assertion, other, world.reviewer.id, trusted)
        with pytest.raises(InvalidSignature, match="someone else"):
            open_assertion(approval.assertion, payload, world.owner.id, trusted)
        predicate = json.loads(other)["predicate"]
        assert predicate["nonce"].encode() not in approval.assertion
        assert predicate["sha256"].encode() not in approval.assertion

    independent = SSlibKey.from_crypto(trusted[0], keyid=key_id(trusted[0]))
    envelope = Envelope.from_dict(json.loads(approvals[0].envelope))
    assert list(envelope.verify([independent], 1)) == [independent.keyid]


def test_every_wrong_answer_is_refused_and_the_right_one_counts_once(world, monkeypatch):
    user, passkey, stranger = world.reviewer, SoftPasskey(world.reviewer), SoftPasskey(world.owner)
    decision = passkey.decision(world, world.propose())
    other = passkey.decision(world, world.propose(FRIDAY))
    asked, again = ask_for_touch(user, **decision), ask_for_touch(user, **decision)
    right = passkey.answer(asked)
    wrong = [
        ("You have a passkey", ""),
        ("cannot be read", "[" * 10_000),
        ("cannot be read", passkey.answer(asked | {"ticket": asked["ticket"] + "x"})),
        ("too long", passkey.answer(asked, padding="x" * 10_000)),
        ("another decision", passkey.answer(ask_for_touch(user, **other))),
        ("other statements", passkey.answer(asked | {"ticket": again["ticket"]})),
        ("other statements", passkey.answer(asked, type="webauthn.create")),
        ("not one of yours", stranger.answer(asked)),
        ("PIN", passkey.answer(asked, flags=0x01)),
        ("PIN", passkey.answer(asked, flags=0x04)),
        ("another site", passkey.answer(asked, rp_id="example.com")),
        ("another site", passkey.answer(asked, origin="https://example.com")),
        ("another site", passkey.answer(asked, crossOrigin=True)),
        ("work only at", passkey.answer(asked, origin="http://localhost:1")),
        ("is wrong", passkey.answer(asked, private=ec.generate_private_key(ec.SECP256R1()))),
    ]
    for reason, answer in wrong:
        with pytest.raises(Refusal, match=reason):
            approve(user, **decision, passkey=answer)
    with monkeypatch.context() as patch:
        patch.setattr(passkeys, "TOUCH_LIFETIME", timedelta(0))
        with pytest.raises(Refusal, match="too late"):
            approve(user, **decision, passkey=right)
    assert not Approval.objects.exists()

    assert approve(user, **decision, passkey=right) == approve(user, **decision, passkey=right)
    with pytest.raises(Refusal, match="another decision"):
        approve(user, **other, passkey=right)
    assert actions(action="approval.signed") == ["approval.signed"]


def test_the_gate_holds_an_old_approval_until_it_meets_the_stricter_policy(world):
    revision = world.stored()
    proposal, client = revision.proposal, client_of(world.reviewer)
    world.policy(require_passkey=True)
    assert gate(world, revision) == "signatures"
    shown = client.get(f"/review/{proposal.id}/").text
    assert "Add a passkey" in shown
    assert 'name="passkey"' not in shown
    with pytest.raises(Refusal, match="needs a passkey"):
        world.approve(proposal)

    passkey = SoftPasskey(world.reviewer)
    assert 'name="passkey"' in client.get(f"/review/{proposal.id}/").text
    passkey.approve(world, proposal)
    assert gate(world, revision) == ""
    assert actions(action__startswith="approval.") == ["approval.signed", "approval.passkey_added"]

    world.policy(signatures_required=2)
    assert gate(world, revision) == "signatures"
    SoftPasskey(world.member("reviewer")).approve(world, proposal)
    passkeys.remove_passkey(world.reviewer, credential_id=passkey.id)
    assert gate(world, revision) == ""
    assert json.loads(Entry.objects.get(action="passkey.removed").detail) == {"key": passkey.key}

    first, second = Approval.objects.order_by("id")
    Approval.objects.filter(id=first.id).update(assertion=second.assertion)
    assert gate(world, revision) == "signatures"


@pytest.mark.parametrize("fully_signed", [False, True])
def test_a_signer_is_offered_what_now_needs_their_passkey(world, fully_signed):
    if fully_signed:
        approve_rules(world)
        revise(world, RULES + "- Invoices go out monthly.\n", stage=True)
        proposal = Proposal.objects.exclude(stage="").get(purpose="new")
    else:
        world.policy(signatures_required=2)
        proposal = world.propose()
    world.approve(proposal)
    assert proposal not in waiting_for(world.reviewer)
    world.policy(require_passkey=True)
    assert proposal in waiting_for(world.reviewer)
    SoftPasskey(world.reviewer).approve(world, proposal)
    assert proposal not in waiting_for(world.reviewer)


def test_a_self_approval_stops_counting_when_the_policy_forbids_it(world):
    revision = world.stored(by=world.reviewer)
    world.policy(allow_self_approval=False)
    assert gate(world, revision) == "signatures"
    with pytest.raises(Refusal, match="what you proposed"):
        world.approve(world.propose(FRIDAY, by=world.reviewer))
    world.approve(revision.proposal, by=world.member("reviewer"))
    work()
    assert gate(world, revision) == ""
