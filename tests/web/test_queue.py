"""Filters, turns, assignment, acting on all that match, and the document's margin."""

import re
import socket
from html import unescape

import pytest

from reviewhub.actions import triage
from reviewhub.actions.accounts import change_account
from reviewhub.actions.drafting import Draft
from reviewhub.actions.evidence import propose_unsourced
from reviewhub.actions.members import set_roles
from reviewhub.actions.permissions import grant_permission
from reviewhub.actions.proposals import edit_proposal
from reviewhub.actions.tokens import make_token
from reviewhub.actions.work import add_pull_consumer
from reviewhub.cache import SharedCache
from reviewhub.models import Approval, Entry, Proposal
from reviewhub.models.tokens import ApiToken
from reviewhub.queries import documents
from reviewhub.queries.actors import Token
from reviewhub.web import batches, queue, turns
from tests.support.audit import assert_audit_passes
from tests.support.world import at_once, client_of

WORDS = ["amber", "birch", "cedar", "delta", "ember", "fjord", "grove"]


def several(world, count, **options):
    source = world.add_source("\n".join(f"- {word}" for word in WORDS))
    return [world.propose(word, source=source, **options) for word in WORDS[:count]]


def listed(client, query=""):
    return [row["id"] for row in client.get(f"/review/{query}").context["rows"]]


def handed(client, query=""):
    return client.get(f"/review/next/{query}").url.split("/")[2]


def field(response, name):
    return re.search(f'name="{name}" value="([^"]+)"', response.text)[1]


def test_each_filter_narrows_the_queue_and_pages_keep_it(world, monkeypatch):
    a, b, c = several(world, 3)
    fact = world.propose("Type checking uses MyPy.", kind="fact", by=world.owner)
    flagged = world.propose("Deploy only from 3 branches.", "Deploy only from main.")
    triage.assign(world.owner, proposal_id=b.id, assignee_id=world.reviewer.id)
    elsewhere = world.another()
    elsewhere.propose()
    client = client_of(world.reviewer)
    expected = {
        "kind=nonsense&scope=x": [a, b, c, fact, flagged],
        f"scope={elsewhere.scope.id}": [],
        f"source={world.source.id}&sort=newest": [flagged, fact],
        "kind=fact": [fact],
        "purpose=update": [],
        f"proposer={world.owner.id}": [fact],
        "flags=flagged": [flagged],
        "flags=clean&assignee=nobody": [a, c, fact],
        "assignee=me": [b],
    }
    for query, proposals in expected.items():
        assert listed(client, f"?{query}") == [each.id for each in proposals], query
    monkeypatch.setattr(queue, "PAGE_SIZE", 2)
    following = client.get("/review/?sort=newest&flags=clean").context["page"].next
    assert listed(client, following) == [b.id, a.id]


def test_the_filter_is_carried_through_skip_previous_edit_and_decisions(world):
    a, b, c = several(world, 3, kind="fact")
    world.propose()
    client, query = client_of(world.reviewer), "?kind=fact&sort=newest"

    def press(response, key):
        address = re.search(f'href="([^"]+)" data-key="{key}', response.text)[1]
        return client.get(unescape(address), follow=True)

    def at(response):
        return response.wsgi_request.get_full_path()

    first = client.get(f"/review/next/{query}", follow=True)
    second = press(first, "j")
    assert at(first) == at(press(second, "k")) == f"/review/{c.id}/{query}"
    typed = {"claim": "birch", "quote": "birch", "kind": "fact", "version": 1}
    second = client.post(at(press(second, "e")), typed, follow=True)
    decision = {"decision": "approve", "candidate": field(second, "candidate")}
    third = client.post(at(second), decision, follow=True)
    assert at(third) == f"/review/{a.id}/{query}"
    assert [str(each) for each in third.context["messages"]] == ["Signed."]
    assert Approval.objects.get().revision.proposal == b
    assert at(press(third, "j")) == at(first)


def test_next_never_hands_two_people_the_same_proposal(world, monkeypatch):
    ids = [each.id for each in several(world, 3)]
    *clients, late = [client_of(world.member("reviewer")) for _ in range(4)]
    got = at_once(*(lambda client=client: handed(client) for client in clients))
    assert sorted(got) == ids
    assert "open on their screens" in late.get("/review/next/", follow=True).text
    assert "may be deciding it" in late.get(f"/review/{ids[0]}/").text

    # Moving on gives a turn up, and so does waiting.
    fourth = world.propose()
    assert handed(clients[0], f"?after={ids[-1]}") == fourth.id
    monkeypatch.setattr(turns, "TURN_SECONDS", 0)
    assert handed(clients[1], f"?after={got[1]}") == got[0]
    assert handed(late) in got[:2]


def test_reviewing_goes_on_without_redis(world, monkeypatch):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = f"redis://127.0.0.1:{unanswered.getsockname()[1]}"
        monkeypatch.setattr(turns, "cache", SharedCache(url, {}))
        assert world.propose().id == handed(client_of(world.reviewer))


def test_an_assignment_stands_until_its_reviewer_leaves(world):
    a, b = several(world, 2)
    colleague, client = world.member("reviewer"), client_of(world.reviewer)
    url = f"/review/{a.id}/assign/"
    assert client.post(url, {"assignee": world.auditor.id}).status_code == 400
    client.post(url, {"assignee": colleague.id})
    assert handed(client) == b.id
    assert handed(client, f"?assignee={colleague.id}") == a.id
    set_roles(world.owner, scope_id=world.scope.id, person_id=colleague.id, roles=["auditor"])
    assert handed(client) == a.id

    shown = client.get("/review/matching/")
    counted = {name: field(shown, name) for name in ("last", "count")}
    client.post("/review/matching/", {**counted, "act": "assign", "assignee": world.reviewer.id})
    assert listed(client, "?assignee=me") == [a.id, b.id]
    assert Entry.objects.filter(action="proposal.assigned").count() == 3
    assert_audit_passes()


def test_rejecting_all_takes_only_what_was_counted(world, monkeypatch):
    monkeypatch.setattr(triage, "CHUNK", 2)
    kept = world.propose()
    junk = several(world, 5, kind="fact")
    foreign = world.another().propose(kind="fact")
    client, url = client_of(world.reviewer), "/review/matching/?kind=fact"
    shown = client.get(url)
    typed = {"act": "reject", "last": field(shown, "last"), "count": field(shown, "count")}
    late = world.propose("Never deploy on a Friday.", kind="fact")
    assert client.post(url, typed).status_code == 400

    def make(kind, version):
        draft = Draft(kept.claim, kind, kept.quote)
        edit_proposal(world.contributor, proposal_id=kept.id, version=version, draft=draft)

    make("fact", 1)
    assert client.post(url, {**typed, "reason": "Junk."}).status_code == 409
    make("preference", 2)
    assert (
        "5 proposals rejected" in client.post(url, {**typed, "reason": "Junk."}, follow=True).text
    )
    assert set(Proposal.objects.filter(state="pending")) == {kept, foreign, late}
    entries = Entry.objects.filter(action="proposal.rejected", actor_id=world.reviewer.id)
    assert sorted(entries.values_list("subject_id", flat=True)) == [each.id for each in junk]
    assert_audit_passes()


def test_a_long_queue_is_cleared_from_the_oldest_unless_all_is_asked_for(world, monkeypatch):
    monkeypatch.setattr("reviewhub.web.triage.AT_ONCE", 2)
    junk, client = several(world, 5), client_of(world.reviewer)

    def reject(url):
        shown = client.get(url)
        counted = {name: field(shown, name) for name in ("last", "count")}
        client.post(url, {**counted, "act": "reject", "reason": "Junk."})
        return shown.text

    shown = reject("/review/matching/")
    assert "The oldest 2 matching" in shown
    assert "Reject these 2" in shown
    assert 'href="?all=1"' in shown
    assert listed(client) == [each.id for each in junk[2:]]
    assert "Reject all 3" in reject("/review/matching/?all=1")
    assert listed(client) == []


def test_rejecting_a_tokens_junk_offers_to_pause_it(world):
    make_token(world.owner, scope_id=world.scope.id, name="Agent")
    token = Token(ApiToken.objects.get().id)
    junk = propose_unsourced(token, scope_id=world.scope.id, claim="Junk.", kind="fact")
    client = client_of(world.reviewer)
    assert client.get(f"/review/{junk.id}/").url == f"/review/{junk.id}/evidence/"
    query = f"?state=needs_evidence&proposer={token.id}"
    assert listed(client, query) == [junk.id]
    typed = {"act": "reject", "last": junk.id, "count": 1, "reason": "Junk."}
    offer = client.post(f"/review/matching/{query}", typed, follow=True)
    [(_, address)] = offer.context["offers"]
    stranger = client_of(world.another().reviewer)
    assert not stranger.get(offer.wsgi_request.get_full_path()).context["offers"]
    client.post(address)
    assert ApiToken.objects.get().paused_at


@pytest.mark.parametrize("whole", [True, False])
def test_a_document_marks_exactly_the_quotes_and_says_what_it_folds(world, monkeypatch, whole):
    text = "# Title 🚀\n" + "filler\n" * 2000 + "one two three four\nfive\n" + "x" * 9000 + " six"
    source = world.add_source(text)
    for quote in ("two three", "one two", "six", "five"):
        world.propose(quote, source=source)
    world.propose("A claim.", "page 4", source=source, is_pointer=True)
    if not whole:
        monkeypatch.setattr(documents, "WHOLE_CHARS", 1000)
    shown = client_of(world.reviewer).get(f"/review/batch/{world.scope.id}/?source={source.id}")
    [document] = shown.context["documents"]
    beside = [
        ("".join(run for run, marked in p.runs if marked), [c.proposal.quote for c in p.candidates])
        for p in document.passages
        if p.candidates
    ]
    assert beside == [
        ("one two three", ["one two", "two three"]),
        ("five", ["five"]),
        ("six", ["six"]),
        ("", ["page 4"]),
    ]
    visible = "".join(run for passage in document.passages for run, _ in passage.runs)
    folded = sum(passage.folded for passage in document.passages)
    if whole:
        assert visible.replace("\n", "") == text.replace("\n", "")
    else:
        assert len(visible) < 3000
        assert len(text) - 10 < len(visible) + folded <= len(text)


def test_a_long_source_is_signed_by_part_and_a_flagged_claim_cannot_ride_along(world, monkeypatch):
    monkeypatch.setattr(batches, "CHUNK", 3)
    flagged = world.propose("Deploy only from 3 branches.", "Deploy only from main.")
    several(world, 4)
    client, url = client_of(world.reviewer), f"/review/batch/{world.scope.id}/"
    shown = client.get(url)
    every = re.findall(r'name="candidate" value="([^"]+)"', shown.text)
    assert client.post(url, {"candidate": every}).status_code in (400, 409)
    assert not Approval.objects.exists()
    for signed in (2, 4):
        ticks = re.findall(r'name="candidate" value="([^"]+)" id="\w+" data-tick>', shown.text)
        typed = {"candidate": ticks, "last": field(shown, "last")}
        shown = client.post(shown.wsgi_request.get_full_path(), typed, follow=True)
        assert Approval.objects.count() == signed
    assert shown.context["proposal"] == flagged


def test_the_review_page_names_every_consumer_that_would_receive_it(world):
    change_account(world.admin, person_id=world.owner.id, admin=True, auditor=False, active=True)
    world.owner.person.refresh_from_db()
    add_pull_consumer(world.owner, scope_id=world.scope.id, name="Helpdesk")
    grant_permission(world.owner, scope_id=world.scope.id, source_id=world.source.id)
    shown = client_of(world.reviewer).get(f"/review/{world.propose().id}/")
    assert "pull consumer <bdi>Helpdesk" in shown.text
