import secrets
from datetime import UTC, datetime

import pytest

from reviewhub.actions.decisions import request_changes
from reviewhub.actions.erasures import erase
from reviewhub.actions.evidence import propose_unsourced
from reviewhub.actions.proposals import Repeated
from reviewhub.actions.withdrawals import withdraw_scope
from reviewhub.models import Proposal, Revision, Source
from reviewhub.queries.refusals import Refusal
from tests.support.audit import assert_audit_passes
from tests.support.traces import traces
from tests.support.world import client_of, work


def bare(world, claim="We never deploy on Fridays.", **fields):
    return propose_unsourced(
        world.contributor, scope_id=world.scope.id, claim=claim, kind="fact", **fields
    )


def url(proposal, source=None):
    return f"/review/{proposal.id}/evidence/" + (f"?source={source.id}" if source else "")


def passage(proposal, quote):
    return {"version": 1, "claim": proposal.claim, "kind": "fact", "quote": quote}


def test_it_cannot_be_approved_even_with_a_true_quote(world):
    proposal = bare(world, quote="Never deploy on a Friday.")
    with pytest.raises(Refusal, match="needs evidence"):
        world.approve(proposal)
    with pytest.raises(Refusal, match="needs evidence"):
        request_changes(world.reviewer, proposal_id=proposal.id, version=1, reason="Why?")
    with pytest.raises(Repeated):
        bare(world)
    assert not Revision.objects.exists()


def test_the_closest_passage_is_offered_and_a_person_chooses(world):
    world.add_source("Lunch is at noon.")
    proposal, client = bare(world), client_of(world.reviewer)
    shown = client.get(f"/review/{proposal.id}/", follow=True)
    assert shown.context["found"] == "Never deploy on a Friday."
    assert Proposal.objects.get().source_revision is None

    quote = "Never deploy on a Friday."
    assert (
        client.post(url(proposal, world.another().source), passage(proposal, quote)).status_code
        == 409
    )
    refused = client.post(url(proposal, world.source), passage(proposal, "Never on Mondays at all"))
    assert "The quote is not in the source" in refused.text
    client.post(url(proposal, world.source), passage(proposal, quote))
    revision = world.approve(proposal)
    assert (revision.proposal.quote, revision.proposal.edited_by) == (quote, [world.reviewer.id])
    assert revision.proposal.valid_from == revision.source_revision.effective_at
    assert_audit_passes()


def test_an_owners_statement_is_the_source_and_is_erased_with_the_claim(world):
    marker, since = f"zq{secrets.token_hex(8)}", datetime(2025, 1, 2, tzinfo=UTC)
    proposal = bare(world, f"Customer likes {marker}.", valid_from=since)
    stated = {"version": 1, "statement": f"I like {marker}."}
    assert client_of(world.reviewer).post(url(proposal), stated).status_code == 403
    client_of(world.owner).post(url(proposal), stated)
    client_of(world.owner).post(url(proposal), stated)
    assert Source.objects.count() == 2

    revision = world.approve(proposal)
    assert revision.source_revision.added_by == world.owner.id
    assert (revision.proposal.quote, revision.proposal.valid_from) == (stated["statement"], since)
    work()
    erase(world.owner, revision.record, confirmation="erase this record")
    work()
    assert traces(world, [marker]) == {}
    with pytest.raises(Repeated, match="erased"):
        bare(world, proposal.claim)
    assert_audit_passes()


def test_every_page_copes_while_it_is_open_rejected_and_closed(world):
    everyone = client_of(world.member("owner", "reviewer"))
    stored, rejected, waiting = world.stored(), bare(world), bare(world, "Deploy only from trunk.")
    sent = everyone.post(url(rejected), {"version": 1, "reason": "Hearsay."})
    assert sent.url == url(waiting)
    scope = world.scope.id
    pages = [
        *("/", "/review/", "/review/next/", "/search/?q=deploy", f"/journal/?scope={scope}"),
        *(f"/review/?scope={scope}&state={state}" for state in Proposal.State.values),
        *(f"/scopes/{scope}/{tail}" for tail in ("", "withdraw/", "erase/", "removal/")),
        *(f"/records/{stored.record_id}/", f"/sources/{world.source.id}/erase/"),
        *(
            f"/review/{each.id}/{tail}"
            for each in (rejected, waiting)
            for tail in ("", "edit/", "evidence/", "erase/")
        ),
    ]
    for _ in range(2):
        statuses = {page: everyone.get(page, follow=True).status_code for page in pages}
        assert statuses == dict.fromkeys(pages, 200)
        withdraw_scope(world.owner, scope_id=scope)
        work()
    assert Proposal.objects.get(id=waiting.id).state == "closed"
    with pytest.raises(Refusal, match="withdrawn"):
        bare(world, "Too late.")
    assert_audit_passes()
