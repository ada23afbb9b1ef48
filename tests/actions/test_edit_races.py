from reviewhub.actions.drafting import Draft, Drafter
from reviewhub.actions.proposals import edit_proposal
from reviewhub.actions.triage import assign


def test_an_edit_keeps_an_assignment_made_while_it_was_checked(world, monkeypatch):
    proposal, fill = world.propose(), Drafter.fill

    def assign_meanwhile(*arguments):
        assign(world.owner, proposal_id=proposal.id, assignee_id=world.reviewer.id)
        return fill(*arguments)

    monkeypatch.setattr(Drafter, "fill", assign_meanwhile)
    draft = Draft("Deploy from main alone.", proposal.kind, proposal.quote)
    edit_proposal(world.contributor, proposal_id=proposal.id, version=1, draft=draft)
    proposal.refresh_from_db()
    assert (proposal.claim, proposal.assignee_id) == (draft.claim, world.reviewer.id)
