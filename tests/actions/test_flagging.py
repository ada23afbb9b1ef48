import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from reviewhub.actions.approvals import approve
from reviewhub.actions.contradictions import resolve
from reviewhub.actions.decisions import reject
from reviewhub.actions.drafting import Draft
from reviewhub.actions.proposals import edit_proposal, propose_rules
from reviewhub.actions.records import propose_correction, renew_now
from reviewhub.actions.sources import Upload, revise_source
from reviewhub.actions.withdrawals import withdraw_records
from reviewhub.models import Approval, Proposal, Record
from reviewhub.models.search import ProposalFlag
from reviewhub.queries.neighbours import PER_KEY
from reviewhub.queries.refusals import Forbidden, Refusal, Stale
from tests.support.audit import assert_audit_passes
from tests.support.world import actions, at_once, client_of, work

MYPY, PYRIGHT = "Type checking uses MyPy", "Type checking uses Pyright"


def stated(world, *claims):
    source = world.add_source("\n\n".join(claims))
    return [world.propose(claim, source=source) for claim in claims]


def codes(world, proposal):
    return [flag.code for flag in world.open(proposal).flags]


def sign(world, *proposals, **options):
    tokens = [world.open(each).seen.token() for each in proposals]
    return approve(world.reviewer, scope_id=world.scope.id, tokens=tokens, **options)


def settle(world, proposal, how, by=None):
    shown = world.open(proposal)
    other = shown.neighbours[0].other
    resolve(
        by or world.reviewer,
        proposal_id=proposal.id,
        version=shown.proposal.version,
        other_id=other.id,
        other_version=other.version,
        how=how,
    )


def test_flags_follow_edits_and_keep_a_claim_out_of_a_batch(world):
    quote = "Keep logs for 30 days."
    source = world.add_source(f"# Acme\n\n{quote}\n\nNever:\n\n- Push to main.\n")
    wrong = world.propose("Acme: Keep logs for 60 days.", quote, source=source)
    assert [(f.code, "60" in f.sentence) for f in world.open(wrong).flags] == [("number", True)]
    assert codes(world, world.propose("Push to main.", source=source)) == ["negation"]
    plain = world.propose()
    with pytest.raises(Stale, match="It is flagged"):
        sign(world, plain, wrong)
    assert not Approval.objects.exists()

    draft = Draft(f"Acme: {quote}", "fact", quote)
    edit_proposal(world.reviewer, proposal_id=wrong.id, version=1, draft=draft)
    assert not wrong.flags.exists()
    assert len(sign(world, plain, wrong)) == 2


def test_what_was_accepted_is_not_flagged_again_when_it_is_renewed(world):
    text = f"{MYPY}\n\n{PYRIGHT}\n\nKeep logs for a while.\n"
    source = world.add_source(text)
    first, second = (world.propose(claim, source=source) for claim in (MYPY, PYRIGHT))
    loose = world.propose("Keep logs for 30 days.", "Keep logs for a while.", source=source)
    assert codes(world, loose) == ["number"]
    world.approve(loose), world.approve(first)
    sign(world, second, both_hold=[(second.id, first.id)])
    work()
    upload = Upload(f"{text}\nOne more line.\n".encode())
    revise_source(world.contributor, source_id=source.id, upload=upload)
    work()
    renewals = list(Proposal.objects.filter(decided_at=None, purpose="renewal"))
    assert not ProposalFlag.objects.filter(proposal__in=renewals).exists()
    assert len(sign(world, *renewals)) == 3


@pytest.mark.parametrize("how", ["supersede", "both_hold"])
def test_a_contradiction_is_shown_side_by_side_and_needs_a_resolution(world, how):
    live = world.approve(*stated(world, MYPY))
    work()
    [rival] = stated(world, PYRIGHT)
    assert [flag.code for flag in rival.flags.all()] == ["contradiction"]
    assert "MyPy" not in rival.flags.get().sentence
    with pytest.raises(Stale, match="may contradict"):
        world.approve(rival)
    with pytest.raises(Forbidden):
        settle(world, rival, how, by=world.contributor)

    client = client_of(world.reviewer)
    shown = client.get(f"/review/{rival.id}/").text
    assert "<ins>Pyright</ins>" in shown
    assert "<del>MyPy</del>" in shown
    form = {"how": how, "version": 1, "other_id": live.proposal_id, "other_version": 1}
    assert client.post(f"/review/{rival.id}/resolve/", form).status_code == 302
    assert Record.objects.get().superseded_by_id is None
    world.approve(rival)
    work()
    superseded = Record.objects.get(id=live.record_id).superseded_by_id
    assert superseded == (rival.record_key if how == "supersede" else None)
    logged = {"supersede": "proposal.supersedes", "both_hold": "proposal.both_hold"}[how]
    assert logged in actions(subject_id=rival.id, actor_id=world.reviewer.id)
    assert_audit_passes()


def test_approval_cannot_outrun_the_check(world):
    first, second = stated(world, MYPY, PYRIGHT)
    with pytest.raises(Stale, match="may contradict another proposal"):
        sign(world, first, second)
    tokens = [world.open(each).seen.token() for each in (first, second)]
    results = at_once(
        *(
            lambda token=token: approve(world.reviewer, scope_id=world.scope.id, tokens=[token])
            for token in tokens
        )
    )
    assert sorted(type(each).__name__ for each in results) == ["Stale", "list"]
    assert Approval.objects.count() == 1


def test_a_claim_that_waits_for_a_second_signature_counts_until_it_is_rejected(world):
    world.policy(signatures_required=2)
    first, second = stated(world, MYPY, PYRIGHT)
    world.approve(first)
    assert [each.other.id for each in world.open(second).contradictions] == [first.id]
    with pytest.raises(Refusal, match="Only a live record"):
        settle(world, second, "supersede")
    reject(world.reviewer, proposal_id=first.id, version=1, reason="Out of date.")
    assert world.open(second).neighbours == []


def test_a_resolution_ends_with_an_edit_and_outdates_pages_that_did_not_show_it(world):
    world.approve(*stated(world, MYPY))
    source = world.add_source(f"{PYRIGHT}\n\nType checking uses Pyre")
    rival = world.propose(PYRIGHT, source=source)
    settle(world, rival, "both_hold")
    assert codes(world, rival) == []
    draft = Draft("Type checking uses Pyre", "fact", "Type checking uses Pyre")
    edit_proposal(world.contributor, proposal_id=rival.id, version=1, draft=draft)
    assert codes(world, rival) == ["contradiction"]
    earlier = world.open(rival).seen.token()
    settle(world, rival, "supersede")
    with pytest.raises(Stale, match="after you opened"):
        approve(world.reviewer, scope_id=world.scope.id, tokens=[earlier])


def test_what_is_no_contradiction(world):
    source = world.add_source(f"{MYPY}\n\n{PYRIGHT}")
    live = world.stored(MYPY, source=source)
    assert world.open(renew_now(world.reviewer, record_id=live.record_id)).neighbours == []
    draft = Draft(PYRIGHT, "project_rule", PYRIGHT)
    own = propose_correction(
        world.reviewer, record_id=live.record_id, revision_id=live.id, draft=draft
    )
    assert world.open(own).neighbours == []
    assert not own.flags.exists()

    elsewhere = world.another()
    assert elsewhere.open(*stated(elsewhere, PYRIGHT)).neighbours == []
    withdraw_records(world.owner, scope_id=world.scope.id, record_ids=[live.record_id])
    assert world.open(*stated(world, "Type checking uses Pyre")).neighbours == []
    world.approve(*stated(world, "Billing uses Postgres"))
    assert world.open(*stated(world, "Search uses Redis")).neighbours == []


def test_duplicates_are_flagged_and_related_claims_are_only_shown(world):
    friday = "本番環境へのデプロイは金曜日に禁止"
    sign(world, *stated(world, "Logs are kept for 30 days.", friday))
    twin, monday = stated(world, "logs are kept for thirty days", friday.replace("金", "月"))
    assert codes(world, twin) == ["duplicate"]
    assert not world.open(twin).blocker
    [near] = world.open(monday).neighbours
    assert (near.relation.kind, codes(world, monday)) == ("related", [])
    assert [[p.text for p in side if p.op != "same"] for side in near.sides] == [["月"], ["金"]]


def test_a_crowd_of_similar_claims_hides_no_record_and_adds_no_query(world):
    def split(text):
        return propose_rules(world.contributor, source_id=world.add_source(text).id).created

    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert [each.other.id for each in world.open(rival).contradictions] == [live.id]
        return len(captured)

    [live] = split("## Billing\n\n- Keep logs for 30 days.\n")
    world.approve(live)
    [rival] = split("## Billing\n\n- Keep logs for 31 days.\n")
    before, crowd = queries(), range(3 * PER_KEY)
    sign(world, *split("".join(f"## Team {n}\n\n- Keep logs for 9 days.\n\n" for n in crowd)))
    split("## Billing\n\n" + "".join(f"- Keep logs for {n + 40} days.\n" for n in crowd))
    assert queries() == before
