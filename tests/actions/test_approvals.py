import hashlib

import pytest

from reviewhub.actions.approvals import approve
from reviewhub.actions.change import CHUNK
from reviewhub.actions.decisions import reject, request_changes
from reviewhub.actions.drafting import Draft
from reviewhub.actions.proposals import edit_proposal
from reviewhub.formats.dsse import open_envelope
from reviewhub.formats.statements import ApprovalStatement, PermissionStatement
from reviewhub.models import Approval, Operation
from reviewhub.queries.installation import keys
from reviewhub.queries.refusals import NotVisible, Refusal, Stale


def writes():
    return Operation.objects.filter(kind="write").count()


def test_the_envelopes_say_who_allowed_which_bytes_for_whom(world):
    revision = world.approve(world.propose())
    approval = Approval.objects.get()
    signed = ApprovalStatement.decode(open_envelope(approval.envelope, keys().public_keys))
    consent = PermissionStatement.decode(
        open_envelope(approval.permission.envelope, keys().public_keys)
    )
    consumers = tuple(world.scope.consumers.order_by("slot").values_list("id", flat=True))

    assert signed.sha256 == hashlib.sha256(revision.content).hexdigest()
    assert (signed.approver_id, signed.signed_in_with) == (world.reviewer.id, "password")
    assert signed.proposer_id == world.contributor.id
    assert signed.source_sha256 == world.source.revisions.get().sha256
    assert (signed.fresh_seconds, signed.local) == (180 * 86_400, True)
    assert signed.permission_id == consent.permission_id
    assert signed.consumers == consent.consumers == consumers
    assert signed.source_id == consent.source_id == world.source.id
    assert signed.scope_id == consent.scope_id == world.scope.id
    assert consent.owner_id == world.owner.id


def test_policy_can_bar_whoever_proposed_or_edited(world):
    world.policy(allow_self_approval=False)
    editor = world.member("reviewer")
    proposal = world.propose(by=world.reviewer)
    edit_proposal(editor, proposal_id=proposal.id, version=1, draft=Draft("New.", "fact", "main"))
    for author in (world.reviewer, editor):
        with pytest.raises(Stale, match="proposed or edited"):
            world.approve(proposal, by=author)
    assert world.approve(proposal, by=world.member("reviewer")).accepted_at


def test_the_write_waits_for_a_second_person_on_the_same_bytes(world):
    world.policy(signatures_required=2)
    proposal, second = world.propose(), world.member("reviewer")
    early = world.open(proposal, second).seen.token()
    first = world.approve(proposal)
    world.approve(proposal)
    assert (Approval.objects.count(), writes()) == (1, 0)

    with pytest.raises(Stale, match="signed first"):
        approve(second, scope_id=world.scope.id, tokens=[early])
    with pytest.raises(Stale, match="frozen"):
        edit_proposal(second, proposal_id=proposal.id, version=1, draft=Draft("A", "fact", "main"))
    with pytest.raises(Stale, match="frozen"):
        request_changes(second, proposal_id=proposal.id, version=1, reason="Reword it.")

    assert world.approve(proposal, second).content == first.content
    assert (Approval.objects.count(), writes()) == (2, 1)


def test_a_first_signature_sent_again_after_a_rejection_is_not_a_success(world):
    world.policy(signatures_required=2)
    proposal = world.propose()
    world.approve(proposal)
    reject(world.member("reviewer"), proposal_id=proposal.id, version=1, reason="No.")
    with pytest.raises(Stale, match="already rejected"):
        world.approve(proposal)


def test_a_role_in_one_scope_signs_nothing_in_another(world):
    other = world.another()
    token = world.open(world.propose(), other.reviewer).seen.token()
    with pytest.raises(NotVisible):
        approve(other.reviewer, scope_id=other.scope.id, tokens=[token])


def test_the_size_of_a_batch(world):
    token = world.open(world.propose()).seen.token()
    for count, sentence in ((0, "at least one"), (CHUNK + 1, "at most")):
        with pytest.raises(Refusal, match=sentence):
            approve(world.reviewer, scope_id=world.scope.id, tokens=[token] * count)
    assert len(approve(world.reviewer, scope_id=world.scope.id, tokens=[token] * CHUNK)) == 1
