import pytest

from reviewhub.actions.decisions import reject
from reviewhub.actions.drafting import Draft
from reviewhub.actions.proposals import Repeated, propose, propose_rules
from reviewhub.actions.sources import add_source
from reviewhub.queries.refusals import Refusal
from tests.support.world import actions, at_once


def text_fields(world):
    """Each free-text input of an action, with its limit."""
    proposal = world.propose()
    return [
        (4_000, lambda text: world.propose(text, "main")),
        (16_000, lambda text: world.propose("A claim.", text, is_pointer=True)),
        (200, lambda text: world.add_source("Text.", text)),
        (2_000, lambda t: reject(world.reviewer, proposal_id=proposal.id, version=1, reason=t)),
    ]


def test_text_is_taken_up_to_its_limit_and_never_with_nul_or_a_surrogate(world):
    for limit, send in text_fields(world):
        journal = actions()
        refused = {"a\0": "NUL", "a\ud800": "surrogate", " ": "blank", "語" * (limit + 1): "limit"}
        for text, cause in refused.items():
            with pytest.raises(Refusal, match=cause):
                send(text)
        assert actions() == journal
        send("語" * limit)
        assert actions() != journal


def test_a_record_is_limited_in_bytes(world):
    def sized(number, escaped, plain):
        pointer = "\x01" * 15_000 + "a" * plain
        return world.propose(f"{number}" + "\x01" * escaped, pointer, is_pointer=True)

    room = 102_400 - len(world.open(sized(1, 0, 0)).content)
    escaped, plain = divmod(room, len(r"\u0001"))
    assert len(world.open(sized(2, escaped, plain)).content) == 102_400
    with pytest.raises(Refusal, match="valid record"):
        sized(3, escaped, plain + 1)


def test_a_source_past_the_limit_is_refused(world):
    with pytest.raises(Refusal, match="too large"):
        add_source(world.owner, scope_id=world.scope.id, title="Big", data=b"a" * 25_000_001)


def test_a_claim_is_proposed_once_unless_knowingly_brought_back(world):
    results = at_once(world.propose, lambda: world.propose("Deploy  only from main.", "main"))
    [repeat] = [each for each in results if isinstance(each, Repeated)]

    def again():
        draft = Draft("Deploy only from main.", "fact", "main")
        return propose(world.contributor, source_id=world.source.id, draft=draft, again=True)

    with pytest.raises(Repeated, match="already waiting"):
        again()
    reject(world.reviewer, proposal_id=repeat.earlier.id, version=1, reason="No.")
    with pytest.raises(Repeated, match="rejected before"):
        world.propose()
    world.approve(again())
    with pytest.raises(Repeated, match="approved before"):
        again()


def test_splitting_twice_adds_nothing(world):
    first, second = (propose_rules(world.owner, source_id=world.source.id) for _ in range(2))
    assert (len(first.created), second.created, second.repeated) == (3, [], 3)
