import json
from collections import Counter
from datetime import timedelta
from io import BytesIO

import pytest
from click.testing import CliRunner
from django.utils import timezone
from pypdf import PdfWriter

from reviewhub.actions.acceptance import accept, acknowledge
from reviewhub.actions.change import scope_change
from reviewhub.actions.decisions import reject
from reviewhub.actions.drafting import Draft, Drafter, successor_of
from reviewhub.actions.permissions import grant_permission, revoke_permission
from reviewhub.actions.proposal_rows import save_proposals
from reviewhub.actions.proposals import Repeated, propose, propose_rules
from reviewhub.actions.sources import add_source, discard_stage
from reviewhub.cli.main import main
from reviewhub.jobs import reconcile as job
from reviewhub.jobs.runner import run_operation
from reviewhub.models import Approval, Proposal, Record, Revision, Source
from reviewhub.models.erasures import ErasedFingerprint
from reviewhub.queries.queue import waiting_for, waiting_for_owner
from reviewhub.queries.refusals import Forbidden, Refusal, Stale
from tests.support.changes import approve_rules, open_proposals, revise, sign, standings, ticks
from tests.support.world import RULES, actions, client_of, standing_of, work

PYRIGHT = RULES.replace("MyPy", "Pyright")
NO_FRIDAY = RULES.replace("- Never deploy on a Friday.\n", "")


def purposes(**filters):
    return Counter(each.purpose for each in open_proposals(**filters))


def only(**filters):
    [proposal] = open_proposals(**filters)
    return proposal


def test_the_graphiti_revisions(world, shared):
    first, second = (
        (shared / f"samples/graphiti-claude-md.r{n}.txt").read_bytes().decode() for n in (1, 2)
    )
    source = world.add_source(first)
    approve_rules(world, source)
    revise(world, second, source)

    updates = open_proposals(purpose="update")
    assert len(updates) == 2
    for update in updates:
        assert "mypy" in update.replaces.proposal.claim.lower()
        assert "pyright" in update.claim.lower()
    assert "typeCheckingMode" in only(purpose="new").claim
    assert purposes() == {"update": 2, "new": 1, "renewal": Record.objects.count() - 2}
    assert only(quote__contains="Follow discovered procedures").purpose == "renewal"
    lints = open_proposals(quote__contains="make lint")
    assert sorted(each.purpose for each in lints) == ["renewal", "update"]
    for each in lints:
        assert abs(each.quote_start - each.replaces.proposal.quote_start) < 10


def test_one_line_of_200_costs_one_review_and_one_batch(world):
    text = "# Rules\n\n" + "".join(f"- Service {n} listens on port {n}.\n" for n in range(200))
    source = world.add_source(text)
    sign(world, propose_rules(world.contributor, source_id=source.id).created)
    revise(world, text.replace("port 77.", "port 8077."), source, reconcile=False)
    assert set(standings(world).values()) == {"source_changed"}
    job_id = world.scope.operations.get(kind="reconcile").id
    run_operation(job_id)
    assert purposes() == {"update": 1, "renewal": 199}

    client, page = client_of(world.member("owner", "reviewer")), f"/sources/{source.id}/changes/"
    review = client.get(f"/review/{only(purpose='update').id}/")
    assert review.text.count("<del>77</del><ins>8077</ins>") == 3
    decision = {"decision": "approve", "candidate": review.context["candidate"].seen.token()}
    assert client.post(review.request["PATH_INFO"], decision).url == page
    assert client.post(page, {"candidate": ticks(client.get(page))}).status_code == 302
    assert not open_proposals()
    assert set(standings(world).values()) == {"storing"}
    assert Approval.objects.count() == len({each.sha256 for each in Revision.objects.all()}) == 400


def test_a_deprecated_heading_is_a_change(world):
    approve_rules(world)
    revise(world, RULES.replace("## Deploys", "## Deprecated"))
    assert purposes() == {"update": 2, "renewal": 1}
    page = client_of(world.reviewer).get(f"/review/{open_proposals(purpose='update')[0].id}/")
    assert "Handbook › <del>Deploys</del><ins>Deprecated</ins>" in page.text


def test_the_same_bytes_are_no_revision_and_going_back_revives_nothing(world):
    approve_rules(world)
    assert revise(world, RULES).outcome == "confirmed"
    assert set(standings(world).values()) == {"current"}
    revise(world, PYRIGHT)
    assert revise(world, RULES).revision.number == 3
    assert set(standings(world).values()) == {"source_changed"}
    assert purposes() == {"renewal": 3}
    sign(world, open_proposals())
    work()
    assert set(standings(world).values()) == {"current"}


@pytest.mark.parametrize("reconciled", [True, False])
def test_a_third_revision_before_the_second_is_reviewed(world, reconciled):
    approve_rules(world)
    revise(world, PYRIGHT + "- Format with Ruff.\n", reconcile=reconciled)
    third = revise(world, PYRIGHT + "- Format with Ruff.\n\n## Docs\n\n- Write short pages.\n")
    assert purposes() == purposes(source_revision=third.revision)
    assert purposes() == {"renewal": 2, "update": 1, "new": 2}


def test_a_crash_between_chunks_proposes_nothing_twice(world, monkeypatch, caplog):
    approve_rules(world)
    real, calls = job.propose_successors, []

    def dying(*arguments):
        calls.append(1)
        if len(calls) == 2:
            raise ConnectionError
        real(*arguments)

    monkeypatch.setattr(job, "CHUNK", 1)
    monkeypatch.setattr(job, "propose_successors", dying)
    pushed = revise(world, PYRIGHT)
    caplog.clear()
    assert len(calls) == 4
    assert pushed.revision.proposals.count() == 3
    assert actions().count("source.reconciled") == 1


def test_open_proposals_follow_their_passage(world):
    world.policy(signatures_required=2)
    kept, gone = world.propose(), world.propose("Never deploy on a Friday.")
    half_signed = world.propose("We check types.", "Type checking uses MyPy.")
    world.approve(half_signed)
    head = revise(world, "Preface.\n\n" + NO_FRIDAY).revision
    carried, copy = open_proposals(source_revision=head)
    assert (carried.id, carried.quote_start) == (kept.id, kept.quote_start + 10)
    assert (copy.claim, copy.proposed_by) == ("We check types.", world.contributor.id)
    assert not world.open(copy).blocker
    closed = Proposal.objects.filter(state="closed").values_list("id", flat=True)
    assert set(closed) == {gone.id, half_signed.id}


def test_a_gone_rule_is_retired_by_a_person_and_may_return(world):
    approve_rules(world)
    revise(world, NO_FRIDAY)
    retirement = only(purpose="retirement")
    client, page = client_of(world.reviewer), f"/sources/{world.source.id}/changes/"
    assert len(ticks(client.get(page))) == 2
    tick = f"{retirement.id} {world.open(retirement).seen.token()}"
    client.post(page, {"candidate": [*ticks(client.get(page)), tick]})
    work()
    assert standings(world)[retirement.claim] == "superseded"
    stored = world.memories()[f"/records/{retirement.record_key}.json"]
    assert json.loads(stored)["status"] == "superseded"
    revise(world, RULES)
    assert purposes() == {"renewal": 2, "new": 1}


def test_rejecting_an_update_leaves_a_way_on(world):
    approve_rules(world)
    revise(world, PYRIGHT)
    client = client_of(world.reviewer)
    for button, purpose in (("again", "update"), ("retire", "retirement")):
        update = only(purpose="update")
        reject(world.reviewer, proposal_id=update.id, version=1, reason="No.")
        again = f"/records/{update.record_key}/propose-again/"
        assert again in client.get(f"/sources/{world.source.id}/changes/").text
        assert client.post(again, {button: ""}).url == f"/review/{only(purpose=purpose).id}/"
        assert client.post(again, {button: ""}).status_code == 409


def test_a_changed_claim_waits_for_the_owner_and_is_checked_again(world):
    approve_rules(world)
    revise(world, PYRIGHT)
    update = only(purpose="update")
    revision = world.approve(update)
    assert standing_of(revision) == "unacknowledged"
    assert list(waiting_for_owner(world.owner)) == [update]
    second = world.member("reviewer")
    assert update not in waiting_for(second)
    with pytest.raises(Forbidden):
        acknowledge(world.reviewer, proposal_id=update.id)
    world.policy(signatures_required=2)
    with pytest.raises(Stale, match="policy"):
        acknowledge(world.owner, proposal_id=update.id)
    assert update in waiting_for(second)
    world.approve(update, second)
    assert update not in waiting_for(world.member("reviewer"))
    owner = client_of(world.owner)
    assert update.id in owner.get("/review/?state=for_owner").text
    for _ in range(2):
        assert owner.post(f"/review/{update.id}/acknowledge/").status_code == 302
    work()
    assert standing_of(revision) == "current"
    assert actions().count("revision.acknowledged") == 1

    old = Draft(update.replaces.proposal.claim, "fact", update.quote)
    with pytest.raises(Repeated, match="replaced"):
        propose(world.contributor, source_id=world.source.id, draft=old)
    assert propose(world.contributor, source_id=world.source.id, draft=old, again=True).is_open


def test_the_owner_can_decline_a_changed_claim_and_nothing_else(world):
    approve_rules(world)
    revise(world, PYRIGHT)
    update, owner = only(purpose="update"), client_of(world.owner)
    assert owner.post(f"/review/{update.id}/decline/", {"reason": "No."}).status_code == 409
    world.approve(update)
    assert owner.post(f"/review/{update.id}/decline/", {"reason": "No."}).status_code == 302
    assert Proposal.objects.get(id=update.id).state == "rejected"
    assert standings(world)[update.replaces.proposal.claim] == "source_changed"


def test_a_half_signed_proposal_is_accepted_once_one_signature_is_enough(world):
    world.policy(signatures_required=2)
    first, second = world.propose(), world.propose("Never deploy on a Friday.")
    sign(world, [first, second])
    with pytest.raises(Stale, match="policy"):
        accept(world.reviewer, proposal_id=first.id)
    world.policy(signatures_required=1)
    assert first in waiting_for(world.reviewer)
    shown = client_of(world.reviewer).get(f"/review/{first.id}/").text
    assert "Accept it" in shown
    assert "another reviewer" not in shown
    accept(world.reviewer, proposal_id=first.id)
    assert standings(world) == {first.claim: "storing"}
    permission = world.source.permissions.get()
    revoke_permission(world.owner, scope_id=world.scope.id, permission_id=permission.id)
    with pytest.raises(Stale, match="permission"):
        accept(world.reviewer, proposal_id=second.id)


def test_of_two_edits_of_one_revision_the_second_is_outdated(world):
    live, both = world.stored(), world.member("owner", "reviewer")
    drafter = Drafter(live.source_revision)
    edits = [
        drafter.fill(successor_of(live, "update"), Draft(claim, "fact", live.proposal.quote))
        for claim in ("Deploy from trunk.", "Deploy from master.")
    ]
    with scope_change(both, world.scope.id, None) as change:
        save_proposals(change, edits)
    token = world.open(edits[1], both).seen.token()
    world.approve(edits[0], both)
    decision = {"decision": "approve", "candidate": token}
    refused = client_of(both).post(f"/review/{edits[1].id}/", decision)
    assert refused.status_code == 409
    assert "<del>trunk</del><ins>master</ins>" in refused.text
    assert world.approve(edits[1], both).number == 3


def test_withdrawn_and_erased_claims_do_not_come_back_quietly(world):
    live = world.stored()
    Record.objects.update(withdrawn_at=timezone.now())
    draft = Draft(live.proposal.claim, "fact", live.proposal.quote)
    with pytest.raises(Repeated, match="withdrawn"):
        propose(world.reviewer, source_id=world.source.id, draft=draft, again=True)
    ErasedFingerprint.objects.create(scope=world.scope, fingerprint=live.proposal.fingerprint)
    with pytest.raises(Repeated, match="erased"):
        propose(world.owner, source_id=world.source.id, draft=draft, again=True)


def test_a_staged_revision_is_signed_ahead_and_takes_effect_when_pushed(world):
    approve_rules(world)
    both, text = world.member("owner", "reviewer"), PYRIGHT + "- Format with Ruff.\n"
    stage, stale, dropped = (
        revise(world, each, stage=True).revision for each in (text, NO_FRIDAY, RULES + "\n")
    )
    assert revise(world, text, stage=True).revision == stage
    assert purposes(source_revision=stage) == {"renewal": 2, "update": 1, "new": 1}
    before = standings(world)
    sign(world, open_proposals(source_revision=stage), both)
    sign(world, open_proposals(source_revision=stale), both)
    discard_stage(world.reviewer, source_id=world.source.id, revision_id=dropped.id)
    work()
    assert not open_proposals(source_revision=dropped)
    assert standings(world) == before
    assert set(before.values()) == {"current"}

    assert revise(world, text).revision == stage
    assert list(standings(world).values()) == ["current"] * 4
    assert not open_proposals()
    assert sum(b"Pyright" in each for each in world.memories().values()) == 1


def test_a_stage_catches_up_with_records_approved_meanwhile(world):
    world.stored()
    stage = revise(world, PYRIGHT, stage=True).revision
    sign(world, open_proposals(source_revision=stage))
    late = world.stored("Never deploy on a Friday.")
    revise(world, PYRIGHT)
    assert only().replaces == late
    assert sorted(standings(world).values()) == ["current", "source_changed"]


def test_push_adds_confirms_stages_and_revises(world, tmp_path):
    file = tmp_path / "AGENTS.md"

    def push(text, *options):
        file.write_text(text)
        arguments = ["source", "push", str(file), "--scope", "handbook", "--json", *options]
        result = CliRunner().invoke(main, arguments)
        return result.output if result.exit_code else json.loads(result.stdout)["outcome"]

    assert "without staging" in push(RULES, "--stage")
    assert "such as 36h" in push(RULES, "--every", "soon")
    assert push(RULES, "--every", "2h") == "added"
    source = Source.objects.get(title="AGENTS.md")
    assert source.heartbeat_every == timedelta(hours=2)
    grant_permission(world.owner, scope_id=world.scope.id, source_id=source.id)
    live = world.stored(source=source)
    Source.objects.update(heartbeat_due_at=timezone.now())
    assert (push(RULES, "--stage"), push(PYRIGHT, "--stage")) == ("unchanged", "staged")
    assert standing_of(live) == "source_silent"
    assert (push(RULES), standing_of(live)) == ("confirmed", "current")
    assert (push(PYRIGHT), standing_of(live)) == ("revised", "source_changed")


def test_an_html_source_is_read_and_downloads_inert(world):
    data = b"<html><h1>Deploys</h1><p>Only from main.</p><script>alert(1)</script></html>"
    revision = add_source(world.contributor, scope_id=world.scope.id, title="Page", data=data)
    assert revision.media_type == "text/html"
    proposal = world.propose("Only from main.", source=revision.source)
    assert world.open(proposal).excerpt.headings == ["Deploys"]
    address = f"/sources/{revision.source_id}/revisions/{revision.id}/original/"
    response = client_of(world.auditor).get(address)
    assert response.getvalue() == data
    assert response["Content-Type"] == "application/octet-stream"
    assert response["Content-Disposition"] == f'attachment; filename="{revision.id}.html.txt"'


def test_a_scan_takes_a_pointer(world):
    blank, writer = BytesIO(), PdfWriter()
    writer.add_blank_page(100, 100)
    writer.write(blank)
    scan = add_source(world.owner, scope_id=world.scope.id, title="Scan", data=blank.getvalue())
    assert "has no text" in client_of(world.owner).get(f"/sources/{scan.source_id}/").text
    with pytest.raises(Refusal, match="pointer"):
        world.propose(source=scan.source)
    assert world.propose(quote="page 1", source=scan.source, is_pointer=True).is_pointer
