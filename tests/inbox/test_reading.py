from datetime import timedelta

import pytest
from django.utils import timezone

from reviewhub.actions.inbox import LONGEST_WAIT, pause_inbox, schedule_inbox_reads
from reviewhub.actions.stores import assign_store
from reviewhub.models import Operation, Proposal
from reviewhub.models.inbox import Inbox, InboxVersion
from reviewhub.queries.access import Right
from reviewhub.queries.refusals import Refusal
from reviewhub.queries.stores import open_store
from tests.support.audit import assert_audit_passes
from tests.support.faults import status
from tests.support.world import client_of, work

A, B, C = "Invoices go out on Mondays.", "The office closes at six.", "Parking is free."
RETRIEVES = "/memory_versions/"


def test_each_version_proposes_what_it_added_once(desk, world):
    desk.write(f"- {A}\n")
    desk.write(f"- {A}\n- {B}\n")
    world.provider.inject("GET", RETRIEVES, status(500), skip=1)
    schedule_inbox_reads()
    work()
    assert desk.claims() == [A, B]
    assert [(v.added, v.proposed) for v in InboxVersion.objects.order_by("id")] == [(1, 1), (1, 1)]
    shapes = set(Proposal.objects.values_list("state", "proposed_by", "source_revision", "quote"))
    assert shapes == {("needs_evidence", desk.id, None, "")}

    world.provider.reset()
    desk.read()
    assert len(world.provider.requests) == 1
    assert "created_at[gte]" in world.provider.requests[0].query
    assert Operation.objects.filter(kind="inbox").count() == 1
    assert_audit_passes()


def test_an_assigned_store_proposes_its_memories_but_not_their_history(world):
    stores = world.provider.sdk().beta.memory_stores
    made = stores.create(name="Old")
    kept = stores.memories.create(made.id, path="/a.md", content=f"- {A}\n- {B}\n")
    stores.memories.update(kept.id, memory_store_id=made.id, content=f"- {A}\n")
    gone = stores.memories.create(made.id, path="/b.md", content=C)
    stores.memories.delete(gone.id, memory_store_id=made.id)
    opened = open_store(world.admin, world.scope.workspace_id, made.id, Right.OWN)
    assign_store(opened, scope_name=world.scope.name)
    for _ in range(2):
        Inbox.objects.update(next_read_at=timezone.now())
        schedule_inbox_reads()
        work()
        assert list(Proposal.objects.values_list("claim", flat=True)) == [A]


def test_a_rejected_or_reworded_claim_does_not_come_back(desk):
    desk.write(f"- {A}\n- {B}\n")
    desk.read()
    Proposal.objects.filter(claim=A).update(state="rejected", decided_at=timezone.now())
    Proposal.objects.filter(claim=B).update(claim="It closes at 18:00.", fingerprint="0" * 64)
    desk.write(f"- {A}\n- {B}\n- {C}\n", "/other.md")
    desk.read()
    assert desk.claims() == [A, "It closes at 18:00.", C]


def test_unusable_text_is_reported_by_line(desk, world):
    desk.write(f"- {A}\n- {'long ' * 900}\n- A NUL \0 here.\n")
    desk.read()
    assert desk.claims() == [A]
    page = client_of(world.auditor).get(f"/inboxes/{desk.id}/?problems")
    assert "lines 2, 3 was not proposed" in page.text


def test_a_paused_inbox_misses_nothing(desk, world):
    client_of(world.reviewer).post(f"/inboxes/{desk.id}/pause/")
    desk.write("".join(f"- Room {number} has a window.\n" for number in range(250)))
    schedule_inbox_reads()
    work()
    with pytest.raises(Refusal, match="paused"):
        desk.read()
    assert not desk.claims()
    pause_inbox(world.owner, store_id=desk.id, paused=False)
    work()
    assert len(desk.claims()) == InboxVersion.objects.get().proposed == 250


def test_an_idle_inbox_is_read_less_often_and_a_deleted_one_never(desk, django_assert_num_queries):
    for _ in range(7):
        Inbox.objects.update(next_read_at=timezone.now())
        schedule_inbox_reads()
        work()
    wait = Inbox.objects.get().next_read_at - timezone.now()
    assert LONGEST_WAIT - timedelta(minutes=1) < wait <= LONGEST_WAIT
    with django_assert_num_queries(1):
        schedule_inbox_reads()
    desk.api.memory_stores.delete(desk.store.provider_id)
    desk.read()
    assert Inbox.objects.get().next_read_at is None
