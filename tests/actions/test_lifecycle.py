from datetime import timedelta

import pytest

from reviewhub.actions import records
from reviewhub.actions.acceptance import acknowledge
from reviewhub.actions.accounts import change_account
from reviewhub.actions.decisions import reject
from reviewhub.actions.drafting import Draft
from reviewhub.actions.members import appoint_owner, transfer_ownership
from reviewhub.actions.renewals import queue_renewals
from reviewhub.actions.withdrawals import withdraw_records
from reviewhub.models import Entry, Proposal
from reviewhub.models.records import Dispute
from reviewhub.queries.refusals import Forbidden, Refusal, Stale
from tests.support.clock import Clock
from tests.support.world import client_of, standing_of, supplied, work

CLAIM, OTHER = "Deploy only from main.", "Never deploy on a Friday."


def correct(world, revision, claim):
    draft = Draft(claim, "project_rule", CLAIM)
    return records.propose_correction(
        world.contributor, record_id=revision.record_id, revision_id=revision.id, draft=draft
    )


def scheduled():
    """After a pass of the scheduler: the open renewals, and the journaled expiries."""
    queue_renewals()
    renewals = Proposal.objects.filter(purpose="renewal", decided_at=None)
    expiries = Entry.objects.filter(action="record.expired", actor_id="system").order_by("index")
    return {each.replaces_id: each for each in renewals}, [each.subject_id for each in expiries]


def test_a_renewal_is_queued_once_ahead_of_time_and_an_expiry_is_journaled_once(
    world, monkeypatch, django_assert_num_queries
):
    clock, kept, dropped = Clock(monkeypatch), world.stored(), world.stored(OTHER)
    clock.day = 165
    with django_assert_num_queries(3):
        queue_renewals()
    clock.day = 167
    renewals, expired = scheduled()
    assert (set(renewals), expired, standing_of(kept)) == ({kept.id, dropped.id}, [], "current")
    assert records.renew_now(world.contributor, record_id=kept.record_id) == renewals[kept.id]
    renewed = world.approve(renewals[kept.id])
    reject(world.reviewer, proposal_id=renewals[dropped.id].id, version=1, reason="Let it lapse.")
    work()
    for clock.day in (181, 190):
        assert scheduled() == ({}, [dropped.id])
    assert (standing_of(renewed), standing_of(dropped)) == ("current", "expired")
    assert records.renew_now(world.contributor, record_id=dropped.record_id).is_open


def test_renewals_follow_the_policy_both_ways(world, monkeypatch):
    clock, rule = Clock(monkeypatch), world.stored()
    world.stored(OTHER, kind="fact")
    clock.day = 20
    for days in (10, 5):
        world.policy(fresh_project_rule=timedelta(days=days))
        renewals, expired = scheduled()
        assert (list(renewals), expired) == ([rule.id], [rule.id])
    world.policy(fresh_project_rule=timedelta(days=30))
    assert (scheduled()[1], standing_of(rule)) == ([rule.id], "current")
    clock.day = 31
    assert scheduled()[1] == [rule.id, rule.id]


def test_a_dispute_holds_until_it_is_read_and_dismissed_or_corrected(world):
    revision = world.stored()
    record = {"record_id": revision.record_id}
    with pytest.raises(Forbidden):
        records.dispute(world.auditor, **record, reason="No.")
    with pytest.raises(Refusal):
        records.dispute(world.contributor, **record, reason=" ")
    for reason in ("Wrong branch.", "Wrong branch.", "And out of date."):
        records.dispute(world.contributor, **record, reason=reason)
    first, second = Dispute.objects.order_by("id")
    world.run(revision)
    assert world.messages() == []
    with pytest.raises(Stale):
        records.dismiss_dispute(world.reviewer, **record, dispute_id=first.id, reason="Checked.")
    records.dismiss_dispute(world.reviewer, **record, dispute_id=second.id, reason="Checked.")
    assert standing_of(revision) == "current"

    renewal = records.renew_now(world.contributor, **record)
    records.dispute(world.contributor, **record, reason="Still wrong.")
    renewed = world.approve(renewal)
    assert standing_of(renewed) == "disputed"
    corrected = world.approve(correct(world, renewed, "Deploy from main alone."))
    assert standing_of(corrected) == "unacknowledged"
    listed = client_of(world.auditor).get(f"/scopes/{world.scope.id}/?standing=unacknowledged")
    assert [row["id"] for row in listed.context["page"].rows] == [corrected.id]
    acknowledge(world.owner, proposal_id=corrected.proposal_id)
    world.run(corrected)
    assert supplied(world) == [[corrected.content]] * 2


def test_superseding_makes_no_cycle_and_a_withdrawn_record_returns_through_review(world):
    old, new, foreign = world.stored(OTHER), world.stored(), world.another().stored()
    renewal = records.renew_now(world.contributor, record_id=old.record_id)
    records.supersede(world.reviewer, record_id=old.record_id, by_record_id=new.record_id)
    for other in (old, new, foreign):
        with pytest.raises(Refusal):
            records.supersede(world.reviewer, record_id=new.record_id, by_record_id=other.record_id)
    renewal.refresh_from_db()
    assert (standing_of(old), renewal.state) == ("superseded", "closed")

    with pytest.raises(Refusal, match="Nothing was changed"):
        correct(world, new, CLAIM)
    withdraw_records(world.owner, scope_id=world.scope.id, record_ids=[new.record_id])
    work()
    back = world.approve(correct(world, new, CLAIM))
    assert standing_of(back) != "current"
    acknowledge(world.owner, proposal_id=back.proposal_id)
    world.run()
    assert supplied(world) == [[back.content]] * 2


def test_ownership_passes_on_and_an_admin_steps_in_only_openly(world):
    revision, heir, scope = world.stored(), world.contributor, {"scope_id": world.scope.id}
    url = f"/scopes/{world.scope.id}/"
    with pytest.raises(Refusal):
        transfer_ownership(world.owner, **scope, person_id=world.admin.id)
    transfer_ownership(world.owner, **scope, person_id=heir.id)
    assert client_of(world.owner).get(url).status_code == 404
    assert standing_of(revision) == "current"

    with pytest.raises(Stale):
        appoint_owner(world.admin, **scope, email=world.reviewer.person.email)
    change_account(world.admin, person_id=heir.id, admin=False, auditor=False, active=False)
    with pytest.raises(Refusal, match="active member"):
        appoint_owner(world.admin, **scope, email=world.admin.person.email)
    appoint_owner(world.admin, **scope, email=world.reviewer.person.email)
    assert client_of(world.reviewer).get(url).context["can"]["own"]
    assert "A site admin appointed" in client_of(world.auditor).get(url).text
    assert client_of(world.admin).get(url).status_code == 404
