"""Home by role, and comments."""

import re

import pytest

from reviewhub.actions import comments
from reviewhub.actions.drafting import Draft
from reviewhub.actions.erasures import erase
from reviewhub.actions.records import propose_correction
from reviewhub.actions.renewals import queue_renewals
from reviewhub.actions.retention import place_legal_hold
from reviewhub.models.comments import Comment
from reviewhub.queries.refusals import Forbidden, Refusal, Stale
from tests.support.audit import assert_audit_passes
from tests.support.clock import Clock
from tests.support.traces import traces
from tests.support.world import actions, client_of, work


def home(user):
    return client_of(user).get("/").text


def needs(user):
    found = re.findall(r"<strong>([\d+]+)</strong><span>([^<]+)", home(user))
    return {label: count for count, label in found}


def test_each_role_sees_what_needs_it(world, monkeypatch):
    revision = world.stored()
    run = world.run(revision)
    world.propose("Never deploy on a Friday.")
    draft = Draft("Deploy from main alone.", "project_rule", "Deploy only from main.")
    change = propose_correction(
        world.contributor, record_id=revision.record_id, revision_id=revision.id, draft=draft
    )
    world.approve(change)

    assert needs(world.reviewer) == {"Proposals to review": "1", "Runs to check": "1"}
    assert needs(world.owner) == {"Changes to acknowledge": "1"}
    assert 'Acknowledge <span class="badge info">1' in client_of(world.owner).get("/scopes/").text
    assert f"/records/{revision.record_id}/withdraw/" in home(world.owner)
    assert "/withdraw/" not in home(world.reviewer)
    assert "Age of the queue. Under a day: 2. 1 to 7 days: 0." in home(world.reviewer)
    assert re.search(r"Spend this month. handbook: \$[\d.]+ of \$20.00", home(world.owner))
    assert "Export evidence" in home(world.auditor)
    assert "This installation" in home(world.admin)
    assert "Deploy" not in home(world.admin)
    page = client_of(world.auditor).get(f"/records/{revision.record_id}/").text
    assert page.partition('id="deliveries"')[2].count(f"/runs/{run.id}/") == 2

    world.check(run, revision)
    assert needs(world.reviewer) == {"Proposals to review": "1"}
    Clock(monkeypatch).day = 170
    assert needs(world.owner)["Records expiring"] == "1"
    assert "In 7 days: 0. 8 to 14 days: 1." in home(world.owner)
    assert "Older: 2." in home(world.owner)
    assert "waited over two weeks" in home(world.owner)


def test_expiries_follow_a_stricter_policy(world):
    revision = world.stored()
    world.policy(fresh_project_rule=world.scope.fresh_project_rule / 60)
    queue_renewals()
    assert "In 7 days: 1." in home(world.owner)
    assert revision.record_id in home(world.reviewer).partition('id="expiring"')[2]


def test_comments_follow_the_record_and_are_erased_with_it(world):
    proposal = world.propose()
    url, client = f"/review/{proposal.id}/comments/", client_of(world.contributor)
    for _ in range(2):
        assert client.post(url, {"text": "Ask <b>Quillwort</b>."}).status_code == 302
    refused = client.post(url, {"text": "x" * 2_001})
    assert (refused.status_code, "x" * 2_001 in refused.text) == (400, True)
    revision = world.approve(proposal)
    work()
    page = client_of(world.auditor).get(f"/records/{revision.record_id}/").text
    assert page.count("Ask &lt;b&gt;Quillwort") == 1
    assert "Add comment" not in page
    assert actions(action="comment.added", record_id=revision.record_id) == ["comment.added"]

    erase(world.owner, revision.record, confirmation="erase this record")
    with pytest.raises(Stale):
        comments.add_comment(world.owner, proposal_id=proposal.id, text="Quillwort again.")
    work(80)
    assert not traces(world, ["Quillwort"])
    assert_audit_passes()


def test_comments_are_limited_and_removed_by_their_author_or_an_owner(world, monkeypatch):
    monkeypatch.setattr(comments, "MAX_COMMENTS", 3)
    proposal = world.propose()
    one, two, three = (
        comments.add_comment(world.contributor, proposal_id=proposal.id, text=text)
        for text in "abc"
    )
    with pytest.raises(Refusal, match="at most 3"):
        comments.add_comment(world.contributor, proposal_id=proposal.id, text="d")
    with pytest.raises(Forbidden):
        comments.remove_comment(world.reviewer, comment_id=one.id)
    comments.remove_comment(world.contributor, comment_id=one.id)
    comments.remove_comment(world.owner, comment_id=two.id)
    place_legal_hold(world.owner, world.scope, reason="A claim is pending.")
    with pytest.raises(Stale, match="legal hold"):
        comments.remove_comment(world.contributor, comment_id=three.id)
    assert list(Comment.objects.all()) == [three]
