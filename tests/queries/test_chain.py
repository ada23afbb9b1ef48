from reviewhub.queries.chain import chains_of
from tests.support.world import work


def test_the_chain_names_its_first_gap_until_it_is_verified(world):
    revision = world.approve(world.propose())

    def state():
        [chain] = chains_of(revision.record_id)
        return chain.state, chain.gap and (chain.gap.name, chain.gap.state)

    assert state() == ("incomplete", ("Write and read-back", "waiting"))
    work()
    assert state() == ("incomplete", ("Two isolated sessions", "missing"))
    delivery = world.run(revision)
    assert state() == ("supplied_only", ("Two checked answers", "missing"))
    world.check(delivery, revision, b=False)
    assert state() == ("incomplete", ("Two checked answers", "failed"))
    world.check(delivery, revision)
    assert state() == ("verified", None)
    revision.record.refresh_from_db()
    world.edit_store(revision, content="changed")
    world.run(revision)
    assert state() == ("incomplete", ("Write and read-back", "failed"))
