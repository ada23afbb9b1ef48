"""A decision counts only for what the page showed."""

import re
from datetime import timedelta

import pytest

from reviewhub.actions.decisions import reject, request_changes
from reviewhub.actions.drafting import Draft
from reviewhub.actions.permissions import grant_permission, revoke_permission
from reviewhub.actions.proposals import edit_proposal
from reviewhub.models import Approval, Operation, Source
from reviewhub.queries import candidates
from tests.support.world import actions, at_once, client_of


def opened(user, proposal):
    """Opens the review page, and returns a function that sends its form."""
    client, url = client_of(user), f"/review/{proposal.id}/"
    token = re.search(r'name="candidate" value="([^"]+)"', client.get(url).text)[1]
    return lambda **typed: client.post(url, {"decision": "approve", "candidate": token, **typed})


def edit(world, proposal):
    draft = Draft("Deploy from main alone.", "fact", proposal.quote)
    edit_proposal(world.contributor, proposal_id=proposal.id, version=1, draft=draft)


def revoke(world, proposal):
    permission = world.scope.permissions.get()
    revoke_permission(world.owner, scope_id=world.scope.id, permission_id=permission.id)


def by_another(decide):
    return lambda w, p: decide(w.member("reviewer"), proposal_id=p.id, version=1, reason="No.")


CAUSES = {
    "was edited after": edit,
    "policy changed": lambda w, p: w.policy(fresh_fact=timedelta(days=1)),
    "has not given permission": revoke,
    "permission changed": lambda w, p: grant_permission(
        w.owner, scope_id=w.scope.id, source_id=None
    ),
    "newer revision": lambda w, p: Source.objects.update(head_number=2),
    "has been withdrawn": lambda w, p: Source.objects.update(withdrawn_at=p.proposed_at),
    "Reviewer has already rejected": by_another(reject),
    "Another decision was made": by_another(request_changes),
}


@pytest.mark.parametrize("sentence", CAUSES)
def test_a_stale_page_says_what_changed_and_keeps_the_note(world, sentence):
    proposal = world.propose()
    send = opened(world.reviewer, proposal)
    CAUSES[sentence](world, proposal)
    journal = actions()

    response = send(reason="Half a thought")

    assert response.status_code == 409
    assert sentence in response.text
    assert "Half a thought" in response.text
    assert not Approval.objects.exists()
    assert actions() == journal


def test_a_page_left_open_expires(world, monkeypatch):
    send = opened(world.reviewer, world.propose())
    monkeypatch.setattr(candidates, "TOKEN_LIFETIME", timedelta(0))
    assert "more than two hours" in send().text
    assert not Approval.objects.exists()


def test_a_token_serves_one_reviewer_and_one_proposal(world):
    first, second = world.propose(), world.propose("Never deploy on a Friday.")
    token = world.open(first).seen.token()
    assert opened(world.reviewer, second)(candidate=token).status_code == 409
    assert opened(world.member("reviewer"), first)(candidate=token).status_code == 409
    assert opened(world.reviewer, first)(candidate=token + "x").status_code == 409
    assert not Approval.objects.exists()


def test_a_double_click_signs_once_and_leaves_the_next_proposal(world):
    first, _ = world.propose(), world.propose("Never deploy on a Friday.")
    send = opened(world.reviewer, first)
    assert [each.status_code for each in at_once(send, send)] == [302, 302]
    assert Approval.objects.get().revision.proposal == first
    assert Operation.objects.filter(kind="write").count() == 1


def test_of_two_reviewers_at_once_one_signs_and_the_other_is_told(world):
    proposal = world.propose()
    sends = [opened(user, proposal) for user in (world.reviewer, world.member("reviewer"))]
    won, lost = sorted(at_once(*sends), key=lambda each: each.status_code)
    assert (won.status_code, lost.status_code) == (302, 409)
    assert "has already approved" in lost.text
    assert Approval.objects.count() == Operation.objects.filter(kind="write").count() == 1


def test_a_pointer_needs_confirming(world):
    send = opened(world.reviewer, world.propose("A claim.", "page 4", is_pointer=True))
    assert "Confirm that you checked it" in send().text
    assert not Approval.objects.exists()
    assert send(pointer_checked="on").status_code == 302
    assert Approval.objects.count() == 1


def test_a_batch_is_all_or_nothing_and_keeps_the_unchanged_ticks(world):
    proposals = [world.propose(), world.propose("Never deploy on a Friday.")]
    ticks = [f"{each.id} {world.open(each).seen.token()}" for each in proposals]
    edit(world, proposals[1])
    url = f"/review/batch/{world.scope.id}/"
    response = client_of(world.reviewer).post(url, {"candidate": ticks})
    assert response.status_code == 409
    assert response.context["ticked"] == {proposals[0].id}
    assert not Approval.objects.exists()


@pytest.mark.parametrize("day", ["0001-01-01", "9999-12-31"])
def test_the_first_and_last_day_can_be_reviewed(world, day):
    typed = {"claim": "A claim.", "quote": "MyPy", "kind": "fact", "valid_from": day}
    page = client_of(world.reviewer).post(f"/sources/{world.source.id}/", typed, follow=True)
    assert f"{day}T00:00:00Z" in page.text


def test_a_charset_that_can_spell_nul_or_a_surrogate_is_refused(world):
    client = client_of(world.owner)
    for query in ("%2BAAA-", "%2B2AA-"):
        response = client.get(f"/scopes/?after={query}", CONTENT_TYPE="text/plain; charset=utf-7")
        assert response.status_code == 400
