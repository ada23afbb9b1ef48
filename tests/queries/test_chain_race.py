from reviewhub.queries import chain
from tests.support.world import work


def test_a_write_that_ends_while_the_chain_is_read_is_not_shown_as_missing(world, monkeypatch):
    revision, read = world.approve(world.propose()), chain._revisions

    def read_then_store(record_id):
        rows = read(record_id)
        work()
        return rows

    monkeypatch.setattr(chain, "_revisions", read_then_store)
    [during] = chain.chains_of(revision.record_id)
    assert during.gap.state == "waiting"
    [after] = chain.chains_of(revision.record_id)
    assert [link.state for link in after.links[:5]] == ["done"] * 5
