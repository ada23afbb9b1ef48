"""Lists that stay quick in a large scope, and still miss nothing."""

from datetime import timedelta

import pytest
from django.utils import timezone

from reviewhub.actions.records import dispute, supersede
from reviewhub.actions.renewals import queue_renewals
from reviewhub.actions.withdrawals import withdraw_records
from reviewhub.models import Revision, Source, Store
from reviewhub.queries import standing_filter
from reviewhub.queries.standing import Standing, with_standing
from reviewhub.web.stores import STORES_SHOWN
from tests.support.changes import revise
from tests.support.world import client_of


def found_by_filter(scope, now):
    scope.refresh_from_db()
    found = {
        each.id: standing
        for standing in Standing
        for each in standing_filter.having(scope, standing, now)
    }
    assert found == dict(with_standing(scope.revisions.all(), now).values_list("id", "standing"))
    return set(found.values())


@pytest.mark.parametrize("few", [standing_filter.FEW, 0])
def test_each_filter_finds_exactly_the_revisions_with_that_standing(world, monkeypatch, few):
    monkeypatch.setattr(standing_filter, "FEW", few)

    def stored(text, **options):
        return world.stored(text, source=world.add_source(text, text), **options)

    def source_of(revision):
        return Source.objects.filter(revisions__revisions=revision)

    now, owner = timezone.now(), world.owner
    current, old = stored("Cats sleep."), stored("Bees hum.")
    supersede(world.reviewer, record_id=old.record_id, by_record_id=current.record_id)
    dispute(owner, record_id=stored("Dogs bark.").record_id, reason="Not all.")
    withdraw_records(owner, scope_id=world.scope.id, record_ids=[stored("Eels swim.").record_id])
    source_of(stored("Fish dive.")).update(withdrawn_at=now)
    source_of(stored("Geese fly.")).update(heartbeat_due_at=now)
    source_of(stored("Hens peck.")).get().permissions.update(revoked_at=now)
    stored("Owls hunt.", valid_from=now + timedelta(days=2))
    held = stored("Pigs dig.")
    world.edit_store(held, content="Changed")
    world.run(held)
    changed = source_of(stored("Rats gnaw.")).get()
    unwritten = world.approve(world.propose())
    revise(world, "Moles tunnel.", changed, reconcile=False)
    assert Revision.objects.get(id=unwritten.id).confirmed_at is None
    world.policy(signatures_required=2)
    world.approve(world.propose("Type checking uses MyPy."))

    now = timezone.now()
    unseen = {"dropped", "staged", "unacknowledged", "replaced", "expired", "frozen"}
    assert set(Standing) - found_by_filter(world.scope, now) == unseen
    assert Standing.EXPIRED in found_by_filter(world.scope, now + timedelta(days=400))

    # Both before and after the scheduler has followed a stricter policy.
    world.policy(fresh_project_rule=timedelta(days=60))
    later = now + timedelta(days=61)
    assert Standing.EXPIRED in found_by_filter(world.scope, later)
    queue_renewals()
    assert Standing.EXPIRED in found_by_filter(world.scope, later)


def test_the_stores_page_asks_the_provider_about_one_page_of_stores(world):
    scope = world.scope
    Store.objects.bulk_create(
        Store(scope=scope, workspace=scope.workspace, provider_id=f"memstore_gone{number}")
        for number in range(STORES_SHOWN)
    )
    client, path = client_of(world.owner), f"/scopes/{scope.id}/stores/"
    first = client.get(path).context["page"]
    assert world.provider.count("GET", "/memory_stores/") == STORES_SHOWN
    second = client.get(path + first.next).context["page"]
    assert first.rows + second.rows == list(scope.stores.order_by("-id"))
