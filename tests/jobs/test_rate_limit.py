"""One rate limit for each provider account, kept in the database."""

from datetime import timedelta

import pytest
from django.utils import timezone

from reviewhub.actions.allowance import spend
from reviewhub.actions.withdrawals import withdraw_records
from reviewhub.actions.workspaces import add_workspace
from reviewhub.jobs import metering
from reviewhub.jobs.connections import each, provider_for
from reviewhub.jobs.runner import run_operation
from reviewhub.models import Operation, Scope, Workspace
from reviewhub.models.workers import Allowance
from reviewhub.provider.errors import NotApplied, Refused
from reviewhub.queries import backlog
from reviewhub.queries.allowance import Calls, account_of
from reviewhub.queues import Queue
from tests.support.faults import status
from tests.support.world import actions, at_once, client_of, standing_of, status_of, work


class StoppedClock:
    def __init__(self, monkeypatch):
        self.now = timezone.now()
        monkeypatch.setattr(timezone, "now", lambda: self.now)

    def advance(self, seconds):
        self.now += timedelta(seconds=seconds)


@pytest.fixture
def clock(world, monkeypatch, settings):
    """The scope's workspace is now one that is limited to 20 writes and 600 reads a minute."""
    settings.PROVIDER_WRITES_PER_MINUTE, settings.PROVIDER_READS_PER_MINUTE = 20, 600
    settings.LEASE = timedelta(hours=1)
    monkeypatch.setenv("ANTHROPIC_API_KEY", world.provider.api_key)
    Workspace.objects.update(is_local=False, key_variable="ANTHROPIC_API_KEY")
    world.scope = Scope.objects.get()
    clock = StoppedClock(monkeypatch)

    def sleep(seconds):
        assert seconds <= metering.PACING.total_seconds()

    monkeypatch.setattr(metering, "sleep", sleep)
    return clock


def run_due():
    due = Operation.objects.filter(state="pending", due_at__lte=timezone.now())
    for operation_id in list(due.order_by("id").values_list("id", flat=True)):
        run_operation(operation_id)


def approve(world, count):
    claims = [f"Rule {number}." for number in range(count)]
    return [world.approve(world.propose(claim, "Deploy only from main.")) for claim in claims]


def other_workspace(world, monkeypatch, key):
    variable = f"ANTHROPIC_API_KEY_{Workspace.objects.count()}"
    monkeypatch.setenv(variable, key)
    return add_workspace(
        world.admin, name=variable, key_variable=variable, provider_id="", allowed_models=["m"]
    )


def list_stores(workspace):
    return list(provider_for(workspace).stores.list())


def test_a_backlog_waits_in_the_table_and_leaves_room_for_a_run_and_a_withdrawal(
    world, clock, monkeypatch
):
    revisions = approve(world, 16)
    run_due()
    assert world.provider.count("POST", "/memories$") == 10
    waiting = Operation.objects.filter(state="pending")
    assert list(waiting.values_list("lease", "tries", "failures")) == [("", 0, 0)] * 6
    assert len(actions(action="write.attempted")) == 10

    monkeypatch.setattr(backlog, "LONG_BACKLOG", 5)
    page = client_of(world.owner).get(f"/scopes/{world.scope.id}/").text
    assert "6 records are waiting" in page
    assert "about 1 minute." in page
    assert backlog.backlog_of(world.scope) == backlog.Backlog(6, timedelta(seconds=21))

    delivery = world.start_run(revisions[0])
    work()
    assert status_of(delivery) == "unchecked"
    withdraw_records(world.owner, scope_id=world.scope.id, record_ids=[revisions[1].record_id])
    run_due()
    assert world.provider.count("DELETE", "/memories/") == 1
    assert world.provider.count("POST", "/memories$") == 10

    clock.advance(33)
    run_due()
    assert {standing_of(revision) for revision in revisions[2:]} == {"current"}
    assert world.provider.count("POST", "/memories$") == 16


def test_a_send_that_must_wait_makes_no_session(world, clock):
    revision = world.stored()
    spend(
        account_of(world.scope.workspace), Queue.WITHDRAWALS, Calls(writes=19), within=timedelta()
    )
    delivery = world.start_run(revision)
    work(3)
    assert world.provider.count("POST", "/sessions") == 0
    clock.advance(60)
    work()
    assert (status_of(delivery), world.provider.count("POST", "/sessions$")) == ("unchecked", 2)


def test_many_connections_together_get_no_more_than_their_share(world, clock):
    def grab(queue):
        def take():
            waits = [spend("acc", queue, Calls(writes=1), within=timedelta()) for _ in range(6)]
            return waits.count(timedelta())

        return sum(at_once(*[take] * 4))

    queues = (Queue.WRITES, Queue.DELIVERIES, Queue.ERASURES, Queue.WITHDRAWALS)
    assert [grab(queue) for queue in queues] == [10, 5, 2, 3]


def test_the_threads_of_one_request_are_limited_too(world, clock, settings):
    settings.PROVIDER_READS_PER_MINUTE = 20
    provider = provider_for(world.scope.workspace)
    results = each(lambda _: list(provider.stores.list()), range(40))
    assert sum(isinstance(result, NotApplied) for result in results) == 25
    assert len(world.provider.requests) == 15


def test_retry_after_stops_everyone_who_has_that_key(world, clock, monkeypatch):
    same = other_workspace(world, monkeypatch, world.provider.api_key)
    other = other_workspace(world, monkeypatch, "another key")
    world.provider.inject("GET", "/memory_stores$", status(429, retry_after=30))
    with pytest.raises(NotApplied):
        list_stores(same)
    (revision,) = approve(world, 1)
    clock.advance(28)
    work(2)
    with pytest.raises(NotApplied, match="Waiting for the provider's rate limit"):
        list_stores(world.scope.workspace)
    assert len(world.provider.requests) == 1
    with pytest.raises(Refused, match="401"):
        list_stores(other)
    clock.advance(2)
    work()
    assert standing_of(revision) == "current"


def test_a_spend_limit_pauses_nobody(world, clock):
    fault = status(429, error_code="enforced_spend_limit_reached", retry_after=600)
    world.provider.inject("GET", "/memory_stores$", fault)
    with pytest.raises(Refused):
        list_stores(world.scope.workspace)
    assert list_stores(world.scope.workspace)


def test_the_local_workspace_has_no_limit(world, settings):
    settings.PROVIDER_WRITES_PER_MINUTE = 10
    approve(world, 12)
    run_due()
    assert (world.provider.count("POST", "/memories$"), Allowance.objects.count()) == (12, 0)
