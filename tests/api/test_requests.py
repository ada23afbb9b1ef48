"""Proposing, retrying, paging, and requests that are wrong."""

import json
import subprocess
import sys

import pytest

from reviewhub.actions.decisions import reject
from reviewhub.actions.tokens import pause_token
from reviewhub.actions.withdrawals import withdraw_records
from reviewhub.models import Approval, Proposal
from reviewhub.models.tokens import IdempotencyKey
from reviewhub.queries.refusals import Refusal
from tests.support.api import api_of, problem
from tests.support.audit import assert_audit_passes
from tests.support.world import at_once, work

CLAIM = "Deploy only from main."


def test_a_token_proposes_and_cannot_decide(world):
    api, path = api_of(world), f"/scopes/{world.scope.id}/proposals"
    body = {"claim": CLAIM, "quote": CLAIM, "sourceId": world.source.id}
    for extra in ("status", "reviewerId"):
        assert problem(api.post(path, body | {extra: "active"}), 400)["field"] == extra
    first, again = api.post(path, body), api.post(path, body)
    assert (first.status_code, again.status_code) == (201, 200)
    assert again.json() == first.json() | {"created": False}
    proposal = Proposal.objects.get()
    assert (proposal.id, proposal.proposed_by) == (first.json()["id"], api.id)

    problem(api.post(f"/proposals/{proposal.id}/approve"), 404)
    signed = {"decision": "approve", "candidate": world.open(proposal).seen.token()}
    assert api.client.post(f"/review/{proposal.id}/", signed).url.startswith("/accounts/login/")
    assert not Approval.objects.exists()

    reject(world.reviewer, proposal_id=proposal.id, version=1, reason="Too vague.")
    assert problem(api.post(path, body), 409)["proposalId"] == proposal.id
    assert api.get(f"/proposals/{proposal.id}").json()["reason"] == "Too vague."
    assert api_of(world).get(f"/proposals/{proposal.id}").json()["reason"] == ""
    assert api.post(path, {"claim": "Tabs are fine."}).json()["state"] == "needs_evidence"
    assert len(api.get(path, state="needs_evidence").json()["items"]) == 1

    pause_token(world.reviewer, token_id=api.id, paused=True)
    assert "paused" in problem(api.post(path, {"claim": "More."}), 403)["detail"]
    assert_audit_passes()


def test_text_is_refused_in_the_words_of_the_form(world):
    api, path = api_of(world), f"/scopes/{world.scope.id}/proposals"
    with pytest.raises(Refusal) as by_form:
        world.propose("A\0B", CLAIM)
    for evidence in ({}, {"sourceId": world.source.id, "quote": CLAIM}):
        refused = problem(api.post(path, {"claim": "A\0B", **evidence}), 400)
        assert (refused["field"], refused["detail"]) == ("claim", str(by_form.value))

    near = "Never deploy on a Fryday."
    body = {"claim": near, "quote": near, "sourceId": world.source.id}

    wide = {"claim": "\x01" * 4_000, "quote": "\x01" * 16_000, "isPointer": True}
    assert "102,400" in problem(api.post(path, body | wide), 400)["detail"]
    problem(api.post(path, body | {"sourceId": world.another().source.id}), 404)
    assert not Proposal.objects.exists()


def test_every_error_is_a_problem_document(world, settings):
    api, scope = api_of(world), f"/scopes/{world.scope.id}"
    path = f"{scope}/proposals"
    for body in (
        b"",
        b"{",
        b"[]",
        b"\xff",
        b'{"claim": NaN}',
        b'{"claim": 5}',
        b'{"claim": "\\ud800"}',
        b'{"claim": "A", "validFrom": "0001-01-01T00:00:00+14:00"}',
        b"[" * 100_000,
    ):
        problem(api.post(path, body), 400)
    problem(api.post(path, {"claim": "x" * 1_000_000}), 413)
    problem(api.post(f"{scope}/search", {"q": "\0"}), 400)
    problem(api.get("/scopes", name="\0"), 400)
    problem(api.get(path, limit=201), 400)
    for nowhere in ("/nothing", "/", "/scopes/%00", f"/scopes/scp_{'0' * 24}"):
        problem(api.get(nowhere), 404)
    for route, allowed in ((path, {"GET", "POST"}), ("/openapi.json", {"GET"})):
        wrong = api.client.delete(f"/api/v1{route}")
        problem(wrong, 405)
        assert set(wrong["Allow"].split(", ")) == allowed
    problem(api.client.post(f"/api/v1{path}", "{}", "application/json; charset=utf-7"), 415)
    problem(api.client.get("/api/v1/token", headers={"authorization": "Bearer no"}), 401)

    settings.API_REQUESTS_PER_MINUTE = 1
    # Three, in case a new minute begins between two of them.
    refused = [r for r in (api.get("/token") for _ in range(3)) if r.status_code != 200]
    problem(refused[0], 429)
    assert 0 < int(refused[0]["Retry-After"]) <= 60
    assert api_of(world).get("/token").status_code == 200


def test_a_key_makes_a_request_happen_once_and_keeps_no_text(world):
    api, path = api_of(world, "read", "push", "deliver"), f"/scopes/{world.scope.id}/sources"
    one, two = ({"title": "pelican.md", "text": f"pelican {n}"} for n in (1, 2))
    problem(api.post(path, {"title": "pelican.md"}, key="pelican"), 400)
    first = api.post(path, one, key="pelican").json()
    assert api.post(path, two).json()["revision"] == 2
    # A late retry must not put the old text back.
    assert api.post(path, one, key="pelican").json() == first
    problem(api.post(path, two, key="pelican"), 409)
    revisions = api.get(f"/sources/{first['sourceId']}/revisions").json()["items"]
    assert [each["number"] for each in revisions] == [1, 2]
    assert api_of(world, "push").post(path, two, key="pelican").json()["outcome"] == "confirmed"

    world.stored()
    job = {
        "consumerId": world.scope.consumers.get(slot="a").id,
        "task": "pelican",
        "sets": [{"scopeId": world.scope.id}],
        "waitSeconds": 0,
    }
    replies = at_once(*[lambda: api.post("/work-sessions", job, key="job")] * 3)
    assert {each.status_code for each in replies} <= {201, 409}
    work()
    replayed = api.post("/work-sessions", job, key="job").json()
    assert list(world.received()) == [replayed["sessionId"]]
    problem(api_of(world).get(f"/work-sessions/{replayed['id']}"), 404)
    api.post(f"/scopes/{world.scope.id}/proposals", {"claim": "pelican"}, key="claim")
    kept = json.dumps(list(IdempotencyKey.objects.values()), default=str)
    assert not any(text in kept for text in ("pelican", CLAIM, api.secret))


def test_lists_page_by_cursor_and_search_passes_the_gate(world, django_assert_max_num_queries):
    claims = [CLAIM, "Never deploy on a Friday.", "Type checking uses MyPy."]
    kept, gone, _ = revisions = [world.stored(claim) for claim in claims]
    api, scope = api_of(world), f"/scopes/{world.scope.id}"
    first = api.get(f"{scope}/records", limit=2).json()
    with django_assert_max_num_queries(8):
        rest = api.get(f"{scope}/records", limit=2, after=first["next"]).json()
    assert [each["id"] for each in first["items"] + rest["items"]] == [
        each.record_id for each in revisions
    ]
    assert rest["next"] is None

    def found():
        records = api.post(f"{scope}/search", {"q": "deploy"}).json()["records"]
        return {each["content"].encode() for each in records}

    assert found() == {kept.content, gone.content}
    one = {"q": "deploy", "limit": 1}
    newest = api.post(f"{scope}/search", one).json()
    older = api.post(f"{scope}/search", one | {"after": newest["next"]}).json()
    paged = [each["recordId"] for each in newest["records"] + older["records"]]
    assert (paged, older["next"]) == ([gone.record_id, kept.record_id], None)
    cursor = api.post(f"{scope}/pulls").json()["cursor"]
    withdraw_records(world.owner, scope_id=world.scope.id, record_ids=[gone.record_id])
    assert found() == {kept.content}
    (event,) = api.get(f"{scope}/feed", after=cursor).json()["events"]
    assert (event["type"], event["recordId"]) == ("withdrawn", gone.record_id)
    refused = problem(api.post(f"{scope}/pulls", {"recordIds": [gone.record_id]}), 409)["refused"]
    assert [(each["recordId"], each["reason"]) for each in refused] == [
        (gone.record_id, "withdrawn")
    ]
    # Only the gate's fresh retrieve can notice this.
    world.edit_store(kept, content="Deploy from anywhere.")
    assert found() == set()
    assert_audit_passes()


def test_commands_and_pages_start_without_ninja_or_mcp():
    script = (
        "import django, sys, reviewhub.cli.main; django.setup();"
        "import reviewhub.web.urls, reviewhub.api.middleware;"
        "sys.exit(bool({'ninja', 'mcp'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
