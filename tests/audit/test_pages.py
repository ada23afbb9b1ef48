import csv
import io
import json
import re
from base64 import b64decode
from datetime import timedelta

import pytest
from django.utils import timezone

from reviewhub.actions.change import scope_change
from reviewhub.actions.members import set_roles
from reviewhub.actions.permissions import revoke_permission
from reviewhub.actions.restores import freeze_scopes, reopen
from reviewhub.actions.sources import Upload, revise_source, set_heartbeat
from reviewhub.actions.tokens import make_token
from reviewhub.formats.merkle import leaf_hash
from reviewhub.models import Entry
from reviewhub.models.restores import Restore
from reviewhub.queries.actors import COMMAND
from reviewhub.queries.history import deliverable_at
from reviewhub.queries.journal import Filter, Reader, search_all
from reviewhub.queries.report import report
from tests.proof import bundles
from tests.support.changes import open_proposals, revise, sign
from tests.support.clock import Clock
from tests.support.world import RULES, actions, client_of, standing_of, work


def listed(user, path="/journal/", **query):
    reply = client_of(user).get(path, query)
    assert reply.status_code == 200
    return [int(each) for each in re.findall(r'<td><a href="/journal/(\d+)/', reply.text)]


def indexes(**filters):
    return list(Entry.objects.filter(**filters).order_by("-index").values_list("index", flat=True))


def exported(user, kind, query=""):
    reply = client_of(user).post(f"/journal/export/?{query}", {"format": kind})
    return b"".join(reply.streaming_content).decode("utf-8-sig")


def test_too_many_scopes_or_people_to_list_are_typed_by_name(world, monkeypatch):
    monkeypatch.setattr("reviewhub.web.journal_forms.MOST_OFFERED", 0)
    world.stored()
    other, mine = world.another(), {"scope_id": world.scope.id}
    signed = indexes(**mine, actor_id=world.reviewer.id)
    for actor in (world.reviewer.person.email, world.reviewer.id):
        assert listed(world.auditor, actor=actor, scope=world.scope.name) == signed != []
    get = client_of(world.auditor).get
    assert world.reviewer.id not in get("/journal/?action=scope.created").text
    assert "Give the exact name" in get("/journal/", {"scope": other.scope.name}).text
    assert "Give the exact email" in get("/journal/", {"actor": other.owner.person.email}).text


def test_filters_lookups_and_what_each_reader_may_learn(world):
    before = timezone.now()
    revision = world.stored()
    after = timezone.now()
    send = world.run(revision).sends.first()
    stranger, mine = world.another().owner, {"scope_id": world.scope.id}
    for query, filters in [
        ({"actor": world.reviewer.id}, {"actor_id": world.reviewer.id}),
        ({"action": "send.marked"}, {"action": "send.marked"}),
        ({"outcome": "pending"}, {"outcome": "pending"}),
        ({"record": revision.record_id}, {"record_id": revision.record_id}),
        (
            {"since": before.isoformat(), "until": after.isoformat()},
            {"time__range": (before, after)},
        ),
        ({"after": 9}, {"index__lt": 9}),
    ]:
        assert listed(world.auditor, **query) == indexes(**mine, **filters) != []
    assert listed(world.admin, scope=world.scope.id) == indexes(**mine)[:50]
    assert listed(stranger, scope=world.scope.id) == []
    everything = search_all(Reader.of(world.admin), Filter())
    assert [line.index for line in everything] == indexes()

    approved = Entry.objects.get(action="approval.signed")
    marked, written = (
        Entry.objects.get(action="send.marked", subject_id=send.id),
        Entry.objects.get(action="write.confirmed"),
    )
    for term, entry, in_header in [
        (approved.subject_id, approved, True),
        (revision.proposal_id, approved, True),
        (leaf_hash(approved.header).hex(), approved, True),
        (f"sha256:{revision.sha256.upper()}", approved, False),
        (send.message_sha256, marked, False),
        (send.session_id, marked, False),
        (revision.record.memory_id, written, False),
    ]:
        assert entry.index in listed(world.contributor, q=term)
        assert listed(stranger, q=term) == []
        assert bool(listed(world.admin, q=term)) == in_header
    assert client_of(world.owner).get("/journal/", {"q": "\0"}).status_code == 400

    page = f"/journal/{marked.index}/"
    for text in (client_of(world.admin).get(page).text, exported(world.admin, "jsonl")):
        for secret in ("Deploy only", "HANDBOOK", revision.sha256, bytes(marked.salt).hex()):
            assert secret not in text
    shown = client_of(world.auditor).get(page).text
    assert "Deploy only" in shown
    assert "lead from the entry to the root" in shown
    assert client_of(stranger).get(page).status_code == 404
    assert client_of(world.admin).get(f"/journal/{10**30}/").status_code == 404
    assert f'href="/records/{revision.record_id}/">Reviewer approved record' in (
        client_of(world.auditor).get("/journal/").text
    )

    both = indexes(action="send.marked")
    assert listed(world.admin, "/journal/recipients/", record=revision.record_id) == both
    assert listed(stranger, "/journal/recipients/", record=revision.record_id) == []
    for term in (send.consumer_id, send.session_id, send.consumer.agent_id):
        assert listed(world.auditor, "/journal/received/", agent=term) == [marked.index]

    with scope_change(world.owner, world.scope.id, None) as change:
        change.log("erasure.blanked", "", related=[str(marked.index)])
    assert marked.index not in listed(world.auditor, q=send.message_sha256)


def test_exported_text_stays_text_and_the_export_is_journaled(world):
    reasons = ["=1+1", "- use tabs", "@team", " +1", 'a "quote"\nand a line']
    with scope_change(world.owner, world.scope.id, None) as change:
        for reason in reasons:
            change.log("proposal.rejected", "", reason=reason)
    query = "action=proposal.rejected"
    rows = list(csv.DictReader(io.StringIO(exported(world.auditor, "csv", query))))
    assert [row["note"] for row in rows[::-1]] == [*(f"'{r}" for r in reasons[:4]), reasons[4]]
    lines = [json.loads(line) for line in exported(world.owner, "jsonl", query).splitlines()]
    assert [line["detail"]["reason"] for line in lines[::-1]] == reasons
    assert b64decode(lines[0]["leaf"]) == Entry.objects.get(index=lines[0]["index"]).header
    assert actions(scope_id=world.scope.id)[-2:] == ["journal.exported"] * 2
    assert client_of(world.reviewer).post("/journal/export/", {"format": "csv"}).status_code == 403


def test_the_replay_agrees_with_what_the_gate_said_at_each_moment(world):
    revisions, moments = [], []

    def note():
        moments.append((timezone.now(), {each.id: standing_of(each) for each in revisions}))

    def replayed(moment):
        rows = deliverable_at(Reader.of(world.auditor), world.scope.id, moment, 50, 10**9)
        return {row.line.subject_id: row.standing for row in rows}

    note()
    revisions += [world.stored(), world.approve(world.propose("Never deploy on a Friday."))]
    note()
    work()
    later = timezone.now() + timedelta(days=1)
    revisions += [world.successor(revisions[0])]
    revisions += [held := world.stored("Type checking uses MyPy.")]
    revisions += [world.stored("Later, deploy from main.", "Deploy only", valid_from=later)]
    world.edit_store(held, content="changed")
    world.run(held)
    note()
    assert replayed(later + timedelta(days=1))[revisions[-1].id] == "current"
    permission = world.source.permissions.get()
    revoke_permission(world.owner, scope_id=world.scope.id, permission_id=permission.id)
    note()
    world.policy(fresh_project_rule=timedelta(0))
    note()
    assert len({standing for _, standings in moments for standing in standings.values()}) == 7
    for moment, standings in moments:
        assert replayed(moment) == standings


def standing_then(world, revision, moment):
    rows = deliverable_at(Reader.of(world.owner), world.scope.id, moment, 10, 10**9)
    return next(row.standing for row in rows if row.line.subject_id == revision.id)


def test_the_past_shows_a_retired_record_as_not_deliverable(world):
    world.stored()
    revise(world, "Nothing of it is left.")
    (retired,) = sign(world, open_proposals(purpose="retirement"))
    work()
    assert standing_then(world, retired, timezone.now()) == standing_of(retired) == "superseded"


def test_the_past_shows_the_freeze_after_a_restore(world):
    revision, seen = world.stored(), {}
    seen[timezone.now()] = standing_of(revision)
    now = timezone.now()
    restore = Restore.objects.create(backup_at=now, restored_at=now, log_complete=True)
    freeze_scopes(COMMAND, restore)
    work()
    seen[timezone.now()] = standing_of(revision)
    reopen(world.owner, scope_id=world.scope.id, restore_id=restore.id)
    seen[timezone.now()] = standing_of(revision)
    assert list(seen.values()) == ["current", "frozen", "current"]
    assert {moment: standing_then(world, revision, moment) for moment in seen} == seen


@pytest.mark.parametrize("role", ["auditor", "admin"])
def test_the_report(world, role):
    both = world.member("reviewer", "contributor")
    set_roles(world.owner, scope_id=world.scope.id, person_id=world.member("owner").id, roles=[])
    since = timezone.now()
    world.approve(world.propose("Never deploy on a Friday.", by=both), by=both)
    revision = world.stored()
    world.edit_store(revision, content="changed")
    world.run(revision)
    make_token(world.owner, scope_id=world.scope.id, name="Agent")
    bundles.exported(world)
    exported(world.owner, "csv")
    user = getattr(world, role)
    made = report(Reader.of(user), world.scope.id, since, timezone.now())
    assert sorted(made.approvers) == [("Reviewer", 1, 0), ("Reviewer", 1, 1)]
    assert [section.count for section in made.sections] == [1, 0, 2, 1, 1, 2, 0]
    if role == "auditor":
        roles = ["auditor", "contributor", "contributor, reviewer", "owner", "reviewer"]
        assert sorted(stint.roles for stint in made.access) == roles
    assert "Who had access" in client_of(user).get("/journal/report/").text


def test_a_report_that_leaves_approvals_out_says_so(world, monkeypatch):
    monkeypatch.setattr("reviewhub.queries.report.MOST_APPROVALS", 2)
    client = client_of(world.owner)
    for claim in ("One.", "Two."):
        world.approve(world.propose(claim, "Deploy only from main."))
    assert "Incomplete" not in client.get("/journal/report/").text
    world.approve(world.propose("Three.", "Deploy only from main."))
    second = Entry.objects.filter(action="approval.signed").order_by("index")[1]
    part, whole = (client.get(f"/journal/report/{query}").text for query in ("", "?all=1"))
    assert f"newest 2 approvals, from entry {second.index} " in part
    assert "<strong>2+</strong><span>Approvals" in part
    assert "<strong>3</strong><span>Approvals" in whole
    assert "Incomplete" not in whole


def test_the_past_shows_a_missed_heartbeat(world, monkeypatch):
    revision, clock, seen = world.stored(), Clock(monkeypatch), {}

    def every(days):
        interval = timedelta(days=days) if days else None
        set_heartbeat(world.owner, source_id=world.source.id, every=interval)

    def push():
        revise_source(world.owner, source_id=world.source.id, upload=Upload(RULES.encode()))

    steps = {5: lambda: every(2), 8: lambda: every(3), 9: push, 13: lambda: every(0)}
    for clock.day in range(5, 14):
        steps.get(clock.day, lambda: None)()
        seen[timezone.now()] = standing_of(revision)
    assert list(seen.values()).count("source_silent") == 3
    for moment, standing in seen.items():
        assert standing_then(world, revision, moment) == standing


def test_the_command_line_has_a_capital_only_at_the_start_of_a_sentence(world):
    world.propose(by=COMMAND)
    client = client_of(world.reviewer)
    assert "by the command line" in client.get("/review/").text
    assert "The command line made proposal" in client.get("/journal/").text
