import json
from datetime import UTC, datetime

import pytest
from django.db import connection

from reviewhub.actions.decisions import reject
from reviewhub.actions.drafting import Draft
from reviewhub.actions.erasures import erase
from reviewhub.actions.evidence import propose_unsourced
from reviewhub.actions.permissions import grant_permission
from reviewhub.actions.proposals import edit_proposal
from reviewhub.actions.withdrawals import withdraw_records, withdraw_source
from reviewhub.jobs import importing
from reviewhub.jobs.importing import Importer
from reviewhub.models import Entry, Proposal, Source
from reviewhub.queries.actors import COMMAND
from reviewhub.queries.imports import Problem
from reviewhub.queries.refusals import Refusal
from tests.support.audit import assert_audit_passes
from tests.support.world import work


def summary(chunks):
    return [
        (each.result.name, each.row.problem if isinstance(each, Problem) else each.row.claim)
        for chunk in chunks
        for each in chunk
    ]


@pytest.fixture
def run(world, tmp_path):
    """Imports, after checking that a dry run changes nothing and reports the same."""

    def run(content, name="claims.csv"):
        path = tmp_path / "upload"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        before = [model.objects.count() for model in (Entry, Proposal, Source)]
        preview = summary(Importer(COMMAND, world.scope.id, path, name).preview())
        assert [model.objects.count() for model in (Entry, Proposal, Source)] == before
        assert summary(Importer(COMMAND, world.scope.id, path, name).run()) == preview
        return preview

    return run


def results(outcomes):
    return [result for result, _ in outcomes]


@pytest.mark.parametrize("chunk", [1, 200])
def test_only_a_quote_found_in_the_named_source_is_evidence(world, run, monkeypatch, chunk):
    monkeypatch.setattr(importing, "CHUNK", chunk)
    foreign = world.another().source
    table = f"""claim,kind,quote,source,validFrom
By title.,rule,Deploy only from main.,HANDBOOK.md,2026-01-31
By ID.,,Type checking  uses MyPy.,{world.source.id},
Bare.,,,,2025-05-06
Quoted.,,Never deploy on a Friday.,,
Misquoted.,,Always deploy on a Friday.,HANDBOOK.md,
Foreign.,,Deploy only from main.,{foreign.id},
By  title.,,,,
Bare.,,Never deploy on a Friday.,HANDBOOK.md,
Odd.,opinion,,,
"""
    assert results(run(table)) == [
        *("PROPOSED", "PROPOSED", "UNSOURCED", "UNSOURCED", "UNLOCATED", "UNKNOWN_SOURCE"),
        *("KNOWN", "EVIDENCED", "BAD"),
    ]
    made = {each.claim: each for each in world.scope.proposals.all()}
    waiting = {claim for claim, each in made.items() if each.state == "needs_evidence"}
    assert waiting == {"Quoted.", "Misquoted.", "Foreign."}
    assert made["By ID."].quote == "Type checking uses MyPy."
    assert made["Bare."].valid_from == datetime(2025, 5, 6, tzinfo=UTC)
    assert world.approve(made["Bare."]).source_revision.source == world.source
    assert set(results(run(table))) == {"KNOWN", "BAD"}
    assert_audit_passes()


def test_what_was_decided_against_does_not_come_back(world, run):
    claims = ["Rejected.", "Withdrawn.", "Erased.", "Reworded.", "Live."]
    table = "claim,quote,source\n" + "".join(
        f"{claim},Deploy only from main.,HANDBOOK.md\n" for claim in claims
    )
    run(table)
    rejected, withdrawn, erased, reworded, live = world.scope.proposals.order_by("id")
    reject(world.reviewer, proposal_id=rejected.id, version=1, reason="No.")
    record_id = world.approve(withdrawn).record_id
    withdraw_records(world.owner, scope_id=world.scope.id, record_ids=[record_id])
    for proposal in (erased, reworded):
        draft = Draft(f"Better than {proposal.claim}", "fact", proposal.quote)
        edit_proposal(world.reviewer, proposal_id=proposal.id, version=1, draft=draft)
    erase(world.owner, erased, confirmation="erase this proposal")
    world.approve(live)
    work()

    assert run(table) == [
        ("BARRED", "This claim was rejected before."),
        ("BARRED", "This claim was withdrawn. Only an owner can bring it back."),
        ("BARRED", "This claim was erased, and cannot be proposed again."),
        ("KNOWN", "Reworded."),
        ("KNOWN", "Live."),
    ]
    assert world.scope.proposals.count() == 4


def test_a_changed_rule_file_is_the_next_revision_of_its_source(world, run):
    first = "# Rules\n\n- Indent with two spaces in every file.\n- Write tests first.\n"
    assert results(run(first, "AGENTS.md")) == ["PROPOSED"] * 2
    source = Source.objects.get(title="AGENTS.md")
    grant_permission(world.owner, scope_id=world.scope.id, source_id=source.id)
    indent = world.approve(world.scope.proposals.get(claim__contains="two spaces"))
    work()
    assert results(run(first, "AGENTS.md")) == ["KNOWN"] * 2

    second = first.replace("two", "four") + "- Sign every commit.\n"
    assert results(run(second, "AGENTS.md")) == ["PROPOSED", "KNOWN", "PROPOSED"]
    assert source.revisions.count() == 2
    assert world.scope.proposals.get(claim__contains="four spaces").replaces == indent
    assert world.scope.proposals.filter(decided_at=None).count() == 3

    withdraw_source(world.owner, source_id=source.id)
    with pytest.raises(Refusal, match="was withdrawn"):
        run(second, "AGENTS.md")


def test_an_erased_rule_file_is_not_stored_again(world, run):
    run("- Keep the code word secret.\n", "RULES.md")
    erase(world.owner, Source.objects.get(title="RULES.md"), confirmation="erase this source")
    work()
    assert results(run("- Keep the code word secret.\n", "RULES.md")) == ["BARRED"]
    assert not Source.objects.filter(title="RULES.md").exists()


def test_a_whole_record_grants_nothing(world, run):
    record = json.loads(world.stored().content) | {"claim": "Deploy from any branch."}
    assert results(run(json.dumps(record), "record.json")) == ["PROPOSED"]
    made = world.scope.proposals.get(claim=record["claim"])
    assert (made.state, made.decided_by) == ("pending", None)
    assert made.record_key != record["recordId"]


def test_the_samples(world, run, shared):
    def sample(name, title):
        return results(run((shared / "samples" / name).read_bytes(), title))

    assert set(sample("agentsmd-agents-md.txt", "AGENTS.md")) == {"PROPOSED"}
    assert sample("graphiti-claude-md.r1.txt", "CLAUDE.md").count("PROPOSED") > 30
    assert set(sample("graphiti-claude-md.r2.txt", "CLAUDE.md")) == {"PROPOSED", "KNOWN"}
    assert set(sample("letta-customer-service.af", "agent.af")) == {"UNSOURCED"}
    assert len(sample("check-covid-240.jsonl", "claims.jsonl")) == 240


def test_a_contributor_gives_evidence_only_to_their_own_claims(world, tmp_path):
    path, quoted = tmp_path / "upload", "Deploy only from main.,HANDBOOK.md"
    path.write_text(f"claim,quote,source\nMine.,{quoted}\nTheirs.,{quoted}\n")
    for author, claim in ((world.contributor, "Mine."), (world.owner, "Theirs.")):
        propose_unsourced(author, scope_id=world.scope.id, claim=claim, kind="fact")
    for actor, expected in (
        (world.contributor, ["EVIDENCED", "KNOWN"]),
        (world.reviewer, ["KNOWN", "EVIDENCED"]),
    ):
        for step in (Importer.preview, Importer.run):
            importer = Importer(actor, world.scope.id, path, "claims.csv")
            assert results(summary(step(importer))) == expected


@pytest.mark.postgres
def test_a_large_import_tells_the_planner_its_size(run, monkeypatch):
    monkeypatch.setattr(importing, "_MANY_ROWS", 300)
    run("claim\n" + "".join(f"Customer {number} pays monthly.\n" for number in range(300)))
    with connection.cursor() as cursor:
        cursor.execute("SELECT reltuples FROM pg_class WHERE relname = 'reviewhub_proposal'")
        assert cursor.fetchone() == (300,)
