import pytest
from django.db import connection
from django.db.models import F

from reviewhub.actions.drafting import Draft
from reviewhub.actions.erasures import erase
from reviewhub.actions.proposals import edit_proposal, propose_rules
from reviewhub.actions.records import renew_now
from reviewhub.actions.sources import Upload, revise_source
from reviewhub.models.search import ClaimKey, SearchEntry
from reviewhub.queries.search import search
from tests.support.traces import traces
from tests.support.world import client_of, work

CLAIMS = {
    "japanese": "本番環境へのデプロイは金曜日に禁止",
    "cafe": "The Café in Zürich closes at the Straße",
    "decomposed": "Bring a re\u0301sume\u0301",
    "on-call": "Page the on-call engineer",
    "call on": "Call on a friend",
    "c++": "Drivers are written in C++",
    "c": "Firmware is written in C, NOT in <b>Rust</b>",
    "korean": "배포는 금요일에 금지",
    "russian": "Развёртывание запрещено",
    "hindi": "हिन्दी में लिखें",
}
MARKED = {
    "金曜日": {"japanese": ["金曜日"]},
    "禁": {"japanese": ["禁"]},
    "ﾃﾞﾌﾟﾛｲ": {"japanese": ["デプロイ"]},
    "金日": {},
    "月曜日": {},
    "CAFE zurich strasse": {"cafe": ["Café", "Zürich", "Straße"]},
    "résumé": {"decomposed": ["re\u0301sume\u0301"]},
    "on-call": {"on-call": ["on-call"]},
    "“call on”": {"call on": ["Call on"]},
    "on call": {"on-call": ["on", "call"], "call on": ["Call", "on"]},
    "c++": {"c++": ["C++"]},
    "C": {"c": ["C"]},
    "driver": {"c++": ["Drivers"]},
    'NOT (rust* "': {"c": ["NOT", "Rust"]},
    "rust OR friend": {},
    "금요일": {"korean": ["금요일"]},
    "РАЗВЕРТЫВАНИЕ": {"russian": ["Развёртывание"]},
    "हिन्दी": {"hindi": ["हिन्दी"]},
    "' \\ & | ! :* % _ ^ - ″ ⑴": {},
    "_proposal": {},
}


def found(world, text, **options):
    return [(hit.kind, hit.id) for hit in search([world.scope.id], text, **options).hits]


@pytest.mark.parametrize("recent", [1, 1_000])
def test_words_are_found_however_they_are_typed(world, monkeypatch, recent):
    monkeypatch.setattr("reviewhub.queries.search._RECENT", recent)
    source = world.add_source("\n\n".join(CLAIMS.values()))
    names = {world.propose(claim, source=source).id: name for name, claim in CLAIMS.items()}
    marked = {
        text: {
            names[hit.id]: [piece for piece, is_marked in hit.snippet if is_marked]
            for hit in search([world.scope.id], text, kinds=["proposal"]).hits
        }
        for text in MARKED
    }
    assert marked == MARKED
    assert "&lt;b&gt;<mark>Rust</mark>" in client_of(world.auditor).get("/search/?q=rust").text


def test_the_index_follows_edits_approvals_renewals_and_the_head(world):
    source = world.add_source("Feed the otter.\n\nFeed the heron.", "Zoo notes")
    proposal = world.propose("Feed the otter.", source=source)
    assert found(world, "otter") == [("proposal", proposal.id), ("source", source.id)]
    assert found(world, "zoo") == [("source", source.id)]
    draft = Draft("Feed the bird.", "fact", "Feed the heron.")
    edit_proposal(world.contributor, proposal_id=proposal.id, version=1, draft=draft)
    assert found(world, "otter") == [("source", source.id)]
    record_id = world.approve(proposal).record_id
    work()
    world.approve(renew_now(world.reviewer, record_id=record_id))
    assert found(world, "bird") == found(world, "heron", kinds=["record"])
    assert found(world, "bird") == [("record", record_id)]
    assert found(world, "bird", kinds=["proposal", "source"]) == []

    upload = Upload(b"Feed the badger.")
    revise_source(world.contributor, source_id=source.id, upload=upload, stage=True)
    assert (found(world, "otter"), found(world, "badger")) == ([("source", source.id)], [])
    revise_source(world.contributor, source_id=source.id, upload=upload)
    assert (found(world, "otter"), found(world, "badger")) == ([], [("source", source.id)])


def test_a_source_opens_at_its_passage(world):
    world.add_source("Filler 🚀 words here.\n\n" * 9_000 + "The Quokka sleeps.\n")
    [hit] = search([world.scope.id], "quokka").hits
    assert hit.text.endswith("The Quokka sleeps.\n")
    assert len(hit.text) < 300
    assert '<mark id="found">Quokka</mark>' in client_of(world.auditor).get(hit.url).text


@pytest.mark.parametrize(("recent", "few"), [(5, 50), (5, 0), (1_000, 50)])
def test_pages_miss_nothing_and_stay_inside_the_readers_scopes(world, monkeypatch, recent, few):
    monkeypatch.setattr("reviewhub.queries.search._MOST_AGES", 3)
    monkeypatch.setattr("reviewhub.queries.search._FEW_SCOPES", few)
    monkeypatch.setattr("reviewhub.queries.search._RECENT", recent)
    rules = (f"- Rule {n} is {'red wine' if n % 20 == 0 else 'wine red'}.\n" for n in range(60))
    source = world.add_source("".join(rules))
    made = [each.id for each in propose_rules(world.contributor, source_id=source.id).created]
    elsewhere = world.another()
    hidden = elsewhere.propose("Red wine", source=elsewhere.add_source("Red wine"))

    if connection.vendor == "postgresql":
        # Two entries to an age, so that a page takes some from each step.
        SearchEntry.objects.update(id=F("id") * 4096 + 2**30)

    def pages(text, limit):
        ids, after = [], ""
        while True:
            page = search([world.scope.id], text, kinds=["proposal"], after=after, limit=limit)
            ids, after = ids + [hit.id for hit in page.hits], page.next
            if not after:
                return ids

    assert pages("wine", 7) == pages("wine", 20) == made[::-1]
    assert pages("rule 3", 7) == [made[3]]
    assert pages('"red wine"', 1) == made[::20][::-1]
    client = client_of(world.contributor)
    first = client.get("/search/?q=wine")
    second = client.get("/search/" + first.context["page"].next)
    assert [len(each.context["page"].rows) for each in (first, second)] == [50, 11]
    asked = client.get("/search/", {"q": "wine", "scope": elsewhere.scope.id})
    assert hidden.id not in first.text + second.text + asked.text
    assert hidden.id in client_of(elsewhere.auditor).get("/search/?q=wine").text
    assert not client_of(world.admin).get("/search/?q=wine").context["page"].rows


def test_a_bad_search_gets_a_clear_error(world):
    client = client_of(world.reviewer)
    problems = {
        "q=%00": "NUL character",
        "q=" + "a" * 201: "at most 200 characters",
        "q=a&after=" + "9" * 30: "not a page of this search",
        "q=a&kind=x": "must be one of",
    }
    for query, problem in problems.items():
        response = client.get(f"/search/?{query}")
        assert response.status_code == 400
        assert problem in response.text


def test_erasure_leaves_nothing_in_the_index_or_in_a_neighbours_flags(world):
    marker = "zqxmarkerxk"
    claim = f"Billing uses {marker}"
    source = world.add_source(f"Billing uses {marker} daily")
    erased = world.stored(f"{claim} 42", claim, source=source)
    neighbour = "Billing uses Oracle"
    kept = world.propose(neighbour, source=world.add_source(neighbour))
    assert erased.proposal.flags.exists()
    assert kept.flags.exists()
    assert len(found(world, marker)) == 2
    erase(world.owner, erased.record, confirmation="erase this record")
    work()
    # FTS5 stores a term without the prefix that it shares with the one before.
    assert traces(world, [marker[2:]]) == {}
    assert not ClaimKey.objects.filter(proposal=erased.proposal_id).exists()
    assert found(world, marker) == []
    assert ("proposal", kept.id) in found(world, "oracle")
