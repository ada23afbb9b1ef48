import pytest

from reviewhub.actions.runs import cancel_run
from reviewhub.actions.withdrawals import withdraw_records, withdraw_scope, withdraw_source
from reviewhub.jobs.runner import run_operation
from reviewhub.models import Entry, Operation, Proposal, Record, Send
from reviewhub.queries.refusals import NotVisible
from tests.support import faults
from tests.support.audit import assert_audit_passes
from tests.support.world import (
    actions,
    client_of,
    from_another_thread,
    reasons,
    standing_of,
    supplied,
    work,
)

QUOTE = "Deploy only from main."


def withdraw(world, *revisions):
    ids = [each.record_id for each in revisions]
    withdraw_records(world.owner, scope_id=world.scope.id, record_ids=ids, reason="Out of date")


@pytest.mark.parametrize("kind", ["records", "source", "scope"])
def test_withdrawal_stops_a_queued_run_and_deletes_the_memories(world, monkeypatch, kind):
    monkeypatch.setattr("reviewhub.actions.withdrawals.CHUNK", 2)
    revisions = [world.stored(f"Rule {number}.", QUOTE) for number in range(2)]
    revisions.append(world.approve(world.propose("Not yet written.", QUOTE)))
    waiting = world.propose()
    world.start_run(*revisions)
    for _ in range(2):
        if kind == "records":
            withdraw(world, *revisions)
        elif kind == "source":
            withdraw_source(world.owner, source_id=world.source.id)
        else:
            withdraw_scope(world.owner, scope_id=world.scope.id)
    assert {standing_of(each) for each in revisions} == {"withdrawn"}
    work()

    assert (world.received(), world.memories()) == ({}, {})
    assert actions().count("delivery.refused") == 3
    entries = Entry.objects.filter(action="record.withdrawn").values_list("record_id", "actor_id")
    actor = world.owner.id if kind == "records" else "system"
    assert sorted(entries) == sorted((each.record_id, actor) for each in revisions)
    assert set(Record.objects.values_list("store", "memory_id")) == {(None, "")}
    assert Proposal.objects.get(id=waiting.id).is_open == (kind == "records")
    assert_audit_passes()


def test_another_scopes_record_stops_the_whole_request(world):
    mine, theirs = world.stored(), world.another().stored()
    with pytest.raises(NotVisible):
        withdraw(world, mine, theirs)
    assert standing_of(mine) == standing_of(theirs) == "current"


@pytest.mark.parametrize("reply", ["kept", "lost"])
def test_a_create_in_flight_is_deleted_once_it_lands(world, reply):
    revision = world.approve(world.propose())

    def fault(request, forward):
        from_another_thread(lambda: (withdraw(world, revision), work(2)))()
        answer = forward()
        return answer if reply == "kept" else None

    world.provider.inject("POST", "/memories$", fault)
    work()
    assert world.provider.count("DELETE", "/memories/") == 1
    assert world.memories() == {}


def test_withdrawal_between_a_and_b_holds_b_and_the_page_follows_a(world):
    revision = world.stored()
    owner, url, pages = client_of(world.owner), f"/records/{revision.record_id}/withdraw/", []
    world.start_run(revision)

    def while_a_leaves():
        owner.post(url, {"reason": ""})
        pages.append(owner.get(url).text)
        owner.post(url, {"interrupt": "1"})
        run_operation(Operation.objects.get(kind="interrupt").id)

    running = faults.rewrite(lambda session: session.update(status="running"))

    def send(request, forward):
        from_another_thread(while_a_leaves)()
        world.provider.inject("GET", request.path.removesuffix("/events") + "$", running)
        return forward()

    world.provider.inject("POST", "/events$", send)
    work()

    assert supplied(world) == [[revision.content]]
    assert reasons() == ["gate_refused"]
    assert "Settling" in pages[0]
    assert "Interrupt 1 running session" in pages[0]
    sent = [
        each.body["events"][0]["type"]
        for each in world.provider.requests
        if each.method == "POST" and each.path.endswith("/events")
    ]
    assert sent == ["user.message", "user.interrupt"]
    after = owner.get(url).text
    assert "Settling" not in after
    assert Send.objects.exclude(marked_at=None).get().session_id in after


def test_cancelling_during_a_session_create_leaves_no_session(world):
    delivery = world.start_run(world.stored())

    def cancel():
        cancel_run(world.reviewer, delivery_id=delivery.id)
        work(2)

    world.provider.inject("POST", "/sessions$", faults.before(from_another_thread(cancel)))
    work()
    assert world.provider.count("POST", "/sessions$") == 1
    assert world.received() == {}


def test_one_failed_retrieve_is_the_only_one_repeated(world):
    revisions = [world.stored(f"Rule {number}.", QUOTE) for number in range(3)]
    world.provider.reset()
    world.provider.inject("GET", "/memories/", faults.status(503))
    world.run(*revisions)
    assert world.provider.count("GET", "/memories/") == 4
    assert [len(records) for records in supplied(world)] == [3, 3]


def test_a_preview_marks_a_count_that_stopped_at_its_limit(world, monkeypatch):
    monkeypatch.setattr("reviewhub.web.removal.SHOWN", 1)
    monkeypatch.setattr("reviewhub.web.removal.MOST_COUNTED", 2)
    owner, url = client_of(world.owner), f"/scopes/{world.scope.id}/erase/"
    world.another().stored()
    world.stored("One.", QUOTE)
    world.stored("Two.", QUOTE)
    assert "<h2>2 records" in owner.get(url).text
    world.stored("Three.", QUOTE)
    text = owner.get(url).text
    assert "<h2>2+ records" in text
    assert "And 1+ more" in text
    assert "2+ proposals and 2+ signed revisions" in text


def test_previews_say_what_is_affected_and_who_received_it(world):
    revision = world.stored()
    session_id = world.run(revision).sends.first().session_id
    owner = client_of(world.owner)
    several = f"/scopes/{world.scope.id}/withdraw/?records={revision.record_id}"
    bases = [
        f"/records/{revision.record_id}",
        f"/sources/{world.source.id}",
        f"/scopes/{world.scope.id}",
    ]
    for url in [several, *(f"{base}/{verb}/" for base in bases for verb in ("withdraw", "erase"))]:
        text = owner.get(url).text
        assert QUOTE in text
        assert session_id in text
    assert "Withdrawn" in owner.post(several, follow=True).text
    assert QUOTE in owner.get(f"/scopes/{world.scope.id}/removal/").text
    assert standing_of(world.stored("Never deploy on a Friday.")) == "current"
