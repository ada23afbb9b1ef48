"""What is checked, and what is settled, at the moment that a proposal is accepted."""

import pytest

from reviewhub.actions.acceptance import accept, acknowledge
from reviewhub.actions.drafting import Draft
from reviewhub.actions.holds import apply_remedy
from reviewhub.actions.proposals import propose_rules
from reviewhub.actions.records import dispute, propose_correction
from reviewhub.actions.withdrawals import withdraw_records
from reviewhub.models import Record
from reviewhub.queries.holds import Remedy
from reviewhub.queries.neighbours import PER_KEY
from reviewhub.queries.refusals import Stale
from tests.actions.test_flagging import MYPY, PYRIGHT, settle
from tests.support.changes import open_proposals, revise, sign
from tests.support.world import RULES, actions, open_holds, standing_of, work


def correction(world, revision, claim):
    draft = Draft(claim, revision.kind, revision.proposal.quote)
    return propose_correction(
        world.contributor, record_id=revision.record_id, revision_id=revision.id, draft=draft
    )


def test_an_old_general_rule_is_found_behind_many_sections_that_repeat_it(world):
    def split(text):
        return propose_rules(world.contributor, source_id=world.add_source(text).id).created

    [general] = split("- Keep logs for 30 days.\n")
    sections = "".join(f"## Team {n}\n\n- Keep logs for 30 days.\n\n" for n in range(PER_KEY + 1))
    world.approve(general)
    for repeat in split(sections):
        world.approve(repeat)
    [rival] = split("## Billing\n\n- Keep logs for 60 days.\n")
    assert [each.other.id for each in world.open(rival).contradictions] == [general.id]
    with pytest.raises(Stale, match="contradict"):
        world.approve(rival)


@pytest.mark.parametrize("waits_for", ["owner", "push"])
def test_a_signed_proposal_is_compared_again_when_it_is_accepted(world, waits_for):
    old = world.stored(MYPY, source=world.add_source(MYPY))
    world.edit_store(old, content="Changed outside.")
    world.successor(old, "Types are checked in CI.")
    work()
    staged = RULES.replace("## Code\n\n- Type checking uses MyPy.", f"## Tools\n\n- {PYRIGHT}.")
    if waits_for == "owner":
        waiting = correction(world, world.stored(), PYRIGHT)
    else:
        world.approve(propose_rules(world.contributor, source_id=world.source.id).created[0])
        revise(world, staged, stage=True)
        [waiting] = open_proposals(claim__contains="Pyright")
    [signed] = sign(world, [waiting])

    # Rejecting the update that could not be written brings the first claim back.
    apply_remedy(world.owner, hold_id=open_holds()[0].id, remedy=Remedy.REJECT_UPDATE)
    if waits_for == "owner":
        with pytest.raises(Stale, match="contradict"):
            acknowledge(world.owner, proposal_id=waiting.id)
    else:
        revise(world, staged)
    assert not Record.objects.filter(head=signed).exists()

    settle(world, waiting, "both_hold")
    if waits_for == "owner":
        acknowledge(world.owner, proposal_id=waiting.id)
    else:
        accept(world.reviewer, proposal_id=waiting.id)
    assert Record.objects.filter(head=signed).exists()


def test_only_a_correction_made_after_a_dispute_clears_it(world):
    first = world.stored()
    early = correction(world, first, "Deploy from main alone.")
    dispute(world.contributor, record_id=first.record_id, reason="Wrong branch.")
    second = world.approve(early)
    acknowledge(world.owner, proposal_id=early.id)
    work()
    assert standing_of(second) == "disputed"
    third = world.successor(second, "Deploy from main and nothing else.")
    work()
    assert standing_of(third) == "current"
    assert actions(record_id=first.record_id).count("record.dispute_resolved") == 1


def test_only_a_correction_made_after_a_withdrawal_reinstates(world):
    first = world.stored()
    early = correction(world, first, "Deploy from main alone.")
    world.approve(early)
    withdraw_records(world.owner, scope_id=world.scope.id, record_ids=[first.record_id])
    with pytest.raises(Stale):
        acknowledge(world.owner, proposal_id=early.id)
    work()
    late = correction(world, first, first.proposal.claim)
    back = world.approve(late)
    assert standing_of(first) == "withdrawn"
    acknowledge(world.owner, proposal_id=late.id)
    work()
    assert standing_of(back) == "current"
    assert actions(record_id=first.record_id).count("record.reinstated") == 1
