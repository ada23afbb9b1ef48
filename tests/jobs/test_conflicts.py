import pytest
from django.utils import timezone

from reviewhub.actions.holds import apply_remedy
from reviewhub.models import Proposal, Record, Scope, Source
from reviewhub.queries.holds import Remedy, remedies_of
from reviewhub.queries.refusals import Forbidden, Stale
from tests.support.audit import assert_audit_passes
from tests.support.faults import (
    accept_stale_repeat,
    before,
    drop_after_commit,
    drop_before_commit,
    status,
)
from tests.support.world import (
    actions,
    client_of,
    open_holds,
    reasons,
    remedy,
    standing_of,
    supplied,
    work,
)

UPDATE = ("POST", "/memories/mem")


def there_and_back(world, revision):
    world.edit_store(revision, content="meanwhile")
    world.edit_store(revision, content=revision.content.decode())


EDITS = {
    "edited": lambda world, old: world.edit_store(old, content="theirs"),
    "renamed": lambda world, old: world.edit_store(old, path="/moved.json"),
    "deleted": lambda world, old: world.edit_store(old),
    "changed back": there_and_back,
}


def in_store(world):
    return list(world.memories().values())


def conflict(world):
    old = world.stored()
    world.edit_store(old, content="theirs")
    new = world.successor(old)
    work()
    return old, new, open_holds()[0]


@pytest.mark.parametrize("during", [False, True], ids=["before", "during the request"])
@pytest.mark.parametrize("edit", EDITS)
def test_any_outside_change_is_a_conflict_until_the_owner_decides(world, edit, during):
    old = world.stored()
    if during:
        world.provider.inject(*UPDATE, before(lambda: EDITS[edit](world, old)))
    else:
        EDITS[edit](world, old)
    new = world.successor(old)
    work()
    assert (reasons(), standing_of(new)) == (["write_conflict"], "held")
    assert "api_actor" in client_of(world.owner).get(f"/holds/{open_holds()[0].id}/").text
    remedy(world, "write_conflict", "rewrite")
    assert (reasons(), standing_of(new), in_store(world)) == ([], "current", [new.content])


def test_lost_and_repeated_updates_end_in_one_version_each(world):
    revision = first = world.stored()
    for number, fault in enumerate((drop_after_commit(), drop_before_commit(), status(500, True))):
        world.provider.inject(*UPDATE, fault)
        revision = world.successor(revision, f"Claim {number}.")
        work()
        assert (reasons(), standing_of(revision)) == ([], "current")
    versions = world.provider.sdk().beta.memory_stores.memory_versions
    assert len(list(versions.list(first.record.store.provider_id))) == 4


@pytest.mark.parametrize("reply", [accept_stale_repeat(), lambda _, send: send()], ids=[200, 409])
def test_both_replies_to_a_stale_repeat_confirm(world, reply):
    new = world.successor(world.stored())

    def twice(request, forward):
        forward()
        return reply(request, forward)

    world.provider.inject(*UPDATE, twice)
    work()
    assert (reasons(), standing_of(new)) == ([], "current")


def test_a_lost_reply_does_not_hide_a_change_that_was_undone(world):
    old = world.stored()

    def fault(request, forward):
        there_and_back(world, old)
        forward()

    world.provider.inject(*UPDATE, fault)
    world.successor(old)
    work()
    assert reasons() == ["write_conflict"]


def test_rejecting_restores_the_base_which_can_be_updated_again(world):
    old, new, held = conflict(world)
    with pytest.raises(Forbidden):
        apply_remedy(world.reviewer, hold_id=held.id, remedy=Remedy.REJECT_UPDATE)
    with pytest.raises(Stale):
        apply_remedy(world.owner, hold_id=held.id, remedy=Remedy.REJECT_UPDATE, seen="older")
    remedy(world, "write_conflict", "reject_update")
    world.run(old)
    assert (reasons(), supplied(world)) == ([], [[old.content]] * 2)
    assert actions(subject_id=old.id, action="revision.reverted")
    assert Proposal.objects.get(id=new.proposal_id).state == "rejected"
    assert_audit_passes()
    third = world.successor(old, "A third wording.")
    work()
    assert (reasons(), in_store(world)) == ([], [third.content])


def test_an_update_that_superseded_another_record_cannot_be_rejected(world):
    other, old = world.stored("Type checking uses MyPy."), world.stored()
    world.edit_store(old, content="theirs")
    update = world.propose("Deploy from main alone.", old.proposal.quote)
    Proposal.objects.filter(id=update.id).update(
        replaces=old, record_key=old.record_id, supersedes=other.record_id
    )
    world.approve(update, by=world.member("owner", "reviewer"))
    work()
    assert standing_of(other) == "superseded"
    assert remedies_of(open_holds()[0]) == [Remedy.REWRITE, Remedy.MERGE]


@pytest.mark.parametrize("edited_again", [False, True])
def test_a_merge_replaces_exactly_what_was_shown(world, edited_again):
    old, new, held = conflict(world)
    data = {"remedy": "merge", "claim": "Both.", "seen": held.found["version_id"]}
    response = client_of(world.owner).post(f"/holds/{held.id}/", data)
    proposal = Proposal.objects.get(claim="Both.")
    assert (response["location"], standing_of(new)) == (f"/review/{proposal.id}/", "held")
    if edited_again:
        world.edit_store(old, content="unseen")
    merged = world.approve(proposal, by=world.member("owner", "reviewer"))
    work()
    expected = (["write_conflict"], [b"unseen"]) if edited_again else ([], [merged.content])
    assert (reasons(), in_store(world)) == expected


def test_an_update_may_replace_a_base_that_was_never_confirmed(world):
    second = world.successor(old := world.stored())
    world.edit_store(old, content=second.content.decode())
    second.operations.update(state="cancelled")
    third = world.successor(second, "A third wording.")
    work()
    assert (reasons(), in_store(world)) == ([], [third.content])


@pytest.mark.parametrize("model", [Record, Source, Scope])
def test_no_write_leaves_for_what_is_withdrawn(world, model):
    revision = world.approve(world.propose())
    model.objects.update(withdrawn_at=timezone.now())
    work()
    assert (world.provider.count("POST", "/memories"), reasons()) == (0, [])
    assert revision.operations.get().state == "cancelled"


def test_a_memory_in_the_way_can_be_deleted(world):
    memories = world.provider.sdk().beta.memory_stores.memories
    memories.create(world.scope.stores.get().provider_id, path="/records", content="in the way")
    revision = world.stored()
    remedy(world, "foreign_memory", "retry")
    assert in_store(world) == [b"in the way"]
    remedy(world, "foreign_memory", "delete_foreign")
    assert (reasons(), in_store(world)) == ([], [revision.content])
