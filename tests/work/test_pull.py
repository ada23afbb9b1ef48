"""Pulls, the feed, and saved questions."""

from datetime import timedelta

import pytest
from django.utils import timezone

from reviewhub.actions.erasures import erase
from reviewhub.actions.heartbeats import note_missed_heartbeats
from reviewhub.actions.permissions import revoke_permission
from reviewhub.actions.provisioning import revoke_attestation
from reviewhub.actions.pulls import PullRefused, PullUnavailable, begin_pull
from reviewhub.actions.records import dispute, supersede
from reviewhub.actions.renewals import queue_renewals
from reviewhub.actions.sources import set_heartbeat
from reviewhub.actions.withdrawals import withdraw_records, withdraw_scope, withdraw_source
from reviewhub.actions.work import remove_consumer
from reviewhub.jobs.pull import pull
from reviewhub.models import Operation, Revision
from reviewhub.queries.chain import chains_of
from reviewhub.queries.feed import feed
from reviewhub.queries.questions import saved_questions
from reviewhub.queries.refusals import Forbidden
from reviewhub.queries.removal import Target
from reviewhub.queries.selections import Selection
from reviewhub.queries.standing import chosen_records, heads_of
from tests.proof.bundles import exported, verified
from tests.support.audit import assert_audit_passes
from tests.support.changes import revise
from tests.support.clock import Clock
from tests.support.faults import after, status
from tests.support.work import attest_all, permit, puller
from tests.support.world import RULES, actions, client_of, from_another_thread, status_of, work

FRIDAY = "Never deploy on a Friday."


def refusal_of(world, token, **options):
    with pytest.raises(PullRefused) as caught:
        pull(token, selection=Selection(world.scope.id, **options))
    return [(each.record_id, each.reason) for each in caught.value.refused] or str(caught.value)


def test_the_journal_tells_a_pull_consumer_from_an_agent(world):
    puller(world)
    consumer = world.scope.consumers.get(slot="pull")
    journal = client_of(world.owner).get("/journal/").text
    assert f"added pull consumer …{consumer.id[-6:]}" in journal


def test_a_pull_returns_the_approved_bytes_and_leaves_evidence(world):
    revision, token = world.stored(), puller(world)
    everything = Selection(world.scope.id)
    assert refusal_of(world, token) == [(revision.record_id, "consumer")]
    permit(world)
    pulled = pull(token, selection=everything)
    assert [(e.content, e.sha256, e.valid_until) for e in pulled.records] == [
        (revision.content, revision.sha256, revision.expires_at)
    ]
    assert pull(token, selection=Selection(world.scope.id, kind="fact")).records == []
    chain = chains_of(revision.record_id)[0]
    (result,) = verified(exported(world)).records
    assert (chain.state, result.state.name) == ("supplied_only", "SUPPLIED_ONLY")
    assert "attested by an admin, not checked" in chain.links[-2].sentence
    assert "attested by an admin, not checked" in str(result.revisions[0].links)
    assert [each.consumer.name for each in Target.of(revision.record).recipients()] == ["Editor"]
    assert status_of(chain.run.delivery) == "supplied_only"

    world.check(world.run(revision), revision)
    pull(token, selection=everything)
    assert chains_of(revision.record_id)[0].state == "verified"
    assert verified(exported(world)).records[0].state.name == "VERIFIED"

    digest = world.scope.attestations.get().digest
    revoke_attestation(world.admin, scope_id=world.scope.id, digest=digest)
    assert "No admin attests" in refusal_of(world, token)
    attest_all(world)
    world.provider.inject("GET", "/memories/", status(503), times=None)
    with pytest.raises(PullUnavailable):
        pull(token, selection=everything)
    world.provider.reset()
    died = begin_pull(token, everything, ())
    work()
    assert Operation.objects.get(id=died.id).state == "cancelled"
    remove_consumer(world.owner, scope_id=world.scope.id, consumer_id=token.consumer_id)
    with pytest.raises(Forbidden):
        pull(token, selection=everything)
    assert_audit_passes()


def test_a_pull_is_refused_at_each_phase_and_shrinks_only_when_told(world):
    first, second, token = world.stored(), world.stored(FRIDAY), puller(world)
    permit(world)
    ids = [first.record_id, second.record_id]
    late = from_another_thread(
        lambda: withdraw_records(world.owner, scope_id=world.scope.id, record_ids=ids[:1])
    )
    world.provider.inject("GET", "/memories/", after(late))
    assert refusal_of(world, token) == [(ids[0], "withdrawn")]
    assert refusal_of(world, token, record_ids=ids) == [(ids[0], "withdrawn")]
    assert actions(action__in=["delivery.refused", "send.marked"]) == ["delivery.refused"] * 2
    chosen = Selection(world.scope.id, ids)
    pulled = pull(token, selection=chosen, send_without=ids)
    assert ([each.content for each in pulled.records], pulled.left_out) == (
        [second.content],
        ids[:1],
    )
    world.edit_store(second, content="Deploy on Fridays.")
    assert refusal_of(world, token) == [(ids[1], "store_differs")]
    nothing = pull(token, selection=chosen, send_without=ids)
    assert (nothing.records, sorted(nothing.left_out)) == ([], sorted(ids))
    erase(world.owner, first.record, confirmation="erase this record")
    work()
    assert refusal_of(world, token, record_ids=ids) == [(ids[0], "withdrawn")]
    assert pull(token, selection=chosen, send_without=ids).left_out == sorted(ids)
    withdraw_scope(world.owner, scope_id=world.scope.id)
    assert refusal_of(world, token) == "This scope has been withdrawn."
    assert actions()[-1] == "pull.refused"


def test_the_feed_tells_of_all_that_makes_a_copy_untrue(world):
    scope_id, source_id, heard = world.scope.id, world.source.id, []
    start = cursor = feed(scope_id).cursor

    def news():
        nonlocal cursor
        work()
        page = feed(scope_id, after=cursor)
        cursor = page.cursor
        heard.extend(page.events)
        return [(each.type, each.cause, each.record_id or each.source_id) for each in page.events]

    revisions = [world.stored(), world.stored(FRIDAY), world.stored("Type checking uses MyPy.")]
    a, b, c = ids = [each.record_id for each in revisions]
    assert news() == [("approved", "stored", each) for each in ids]
    newer = world.successor(revisions[0])
    assert news() == [("replaced", "new_revision", a), ("approved", "stored", a)]
    supersede(world.reviewer, record_id=c, by_record_id=b)
    dispute(world.contributor, record_id=b, reason="Doubtful.")
    assert news() == [("replaced", "superseded", c), ("held", "disputed", b)]
    Revision.objects.filter(id=newer.id).update(expires_at=timezone.now() - timedelta(days=1))
    queue_renewals()
    assert news() == [("held", "expired", a)]
    revise(world, RULES + "\nMore.\n")
    revoke_permission(
        world.owner, scope_id=scope_id, permission_id=world.scope.permissions.get().id
    )
    assert news() == [
        ("held", "source_changed", source_id),
        ("held", "permission_revoked", source_id),
    ]
    erase(world.owner, revisions[1].record, confirmation="erase this record")
    assert ("withdrawn", "erased", b) in news()
    withdraw_source(world.owner, source_id=source_id)
    assert news()[0] == ("withdrawn", "withdrawn", source_id)
    withdraw_scope(world.owner, scope_id=scope_id)
    assert news() == [("withdrawn", "withdrawn", "")]

    paged, page = [], feed(scope_id, after=start, limit=2)
    while page.more:
        paged += page.events
        page = feed(scope_id, after=page.cursor, limit=2)
    assert paged + page.events == heard


def test_the_feed_tells_once_of_a_missed_heartbeat_and_of_its_return(world, monkeypatch):
    set_heartbeat(world.owner, source_id=world.source.id, every=timedelta(days=1))
    clock, cursor = Clock(monkeypatch), feed(world.scope.id).cursor
    for clock.day in (0, 2, 4):
        for _ in range(2):
            note_missed_heartbeats()
        for _ in range(2):
            revise(world, RULES)
    events = feed(world.scope.id, after=cursor).events
    assert [(each.type, each.cause, each.source_id) for each in events] == [
        ("held", "heartbeat_missed", world.source.id),
        ("approved", "heartbeat_resumed", world.source.id),
    ] * 2
    assert_audit_passes()


def test_chosen_records_are_found_by_id_and_only_in_their_scope(world):
    mine, theirs = world.stored(), world.another().stored()
    ids = [mine.record_id, theirs.record_id, *(f"rec_{number}" for number in range(50))]
    heads = heads_of(chosen_records(world.scope.id, ids))
    assert list(heads) == [mine]
    # How SQLite's plan names a walk along the scope's index.
    assert "scope_id=?" not in heads.explain()


def test_a_saved_question_is_asked_again_of_the_new_revision_until_it_is_erased(world):
    revision = world.stored()
    first = world.run(revision, question="Which branch?", question_b="From where?")
    newer = world.successor(revision)
    work()
    assert saved_questions(revision.record_id) == [(first.id, "Which branch?")]
    client = client_of(world.reviewer)
    assert f"/runs/{first.id}/again/" in client.get(f"/records/{revision.record_id}/").text
    client.post(f"/runs/{first.id}/again/", {"record": revision.record_id})
    work()
    asked = [each.rpartition(b"\n")[2] for each in world.messages() if newer.content in each]
    assert sorted(asked) == [b"From where?", b"Which branch?"]
    assert len(saved_questions(revision.record_id)) == 1
    erase(world.owner, revision.record, confirmation="erase this record")
    work()
    assert (
        client.post(f"/runs/{first.id}/again/", {"record": revision.record_id}).status_code == 409
    )
