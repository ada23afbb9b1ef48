"""Each way a request can fail, on each request that makes something."""

from datetime import timedelta

import pytest

from reviewhub.actions.scopes import create_scope
from reviewhub.models import Send
from reviewhub.queries.actors import COMMAND
from tests.support import faults
from tests.support.world import reasons, remedy, standing_of, status_of, supplied, work

# The fault, and whether the request took effect.
FAULTS = {
    "dropped before": (faults.drop_before_commit(), False),
    "dropped after": (faults.drop_after_commit(), True),
    "500 before": (faults.status(500), False),
    "500 after": (faults.status(500, after_commit=True), True),
    "429": (faults.status(429, retry_after=1), False),
    "cut": (faults.cut_json(), True),
}
HIDDEN = faults.rewrite(lambda page: page["data"].clear())


class Provisioning:
    def __init__(self, world, route):
        self.world, self.route, self.requests = world, route, 1 + (route == "/agents$")

    def start(self):
        workspace, owner = self.world.scope.workspace, self.world.owner.person
        create_scope(COMMAND, name="second", workspace=workspace, owner=owner)

    def check(self):
        beta = self.world.provider.sdk().beta
        made = [
            len(list(each.list())) for each in (beta.memory_stores, beta.environments, beta.agents)
        ]
        assert made == [2, 2, 4]


class Create:
    requests = 1

    def __init__(self, world, route):
        self.world, self.route = world, route

    def start(self):
        self.revision = self.world.approve(self.world.propose())

    def check(self):
        assert list(self.world.memories().values()) == [self.revision.content]
        assert standing_of(self.revision) == "current"


class Run:
    requests = 2

    def __init__(self, world, route):
        self.world, self.route, self.revision = world, route, world.stored()

    def start(self):
        self.delivery = self.world.start_run(self.revision)

    def check(self):
        assert [len(messages) for messages in self.world.received().values()] == [1, 1]
        assert supplied(self.world) == [[self.revision.content]] * 2
        assert status_of(self.delivery) == "unchecked"


JOBS = {
    "/memory_stores$": Provisioning,
    "/environments$": Provisioning,
    "/agents$": Provisioning,
    "/memories$": Create,
    "/sessions$": Run,
    "/events$": Run,
}


@pytest.fixture(params=JOBS)
def job(request, world):
    job = JOBS[request.param](world, request.param)
    job.start()
    return job


@pytest.mark.parametrize("name", FAULTS)
def test_a_failed_request_takes_effect_once(world, job, name):
    fault, applied = FAULTS[name]
    world.provider.inject("POST", job.route, fault)
    work()
    job.check()
    assert world.provider.count("POST", job.route) == job.requests + (not applied)
    assert reasons() == []


def test_nothing_is_repeated_in_the_quiet_period(world, job, settings):
    settings.QUIET_PERIOD = timedelta(hours=1)
    world.provider.inject("POST", job.route, faults.drop_after_commit())
    world.provider.inject("GET", job.route, HIDDEN, times=3)
    work()
    job.check()
    assert world.provider.count("POST", job.route) == job.requests


@pytest.mark.parametrize(
    ("fault", "reason", "tries"),
    [
        (faults.status(403), "provider_refused", 1),
        (faults.status(500), "outcome_unknown", 4),
    ],
)
def test_a_refusal_or_the_last_try_holds_until_retried(world, job, fault, reason, tries):
    world.provider.inject("POST", job.route, fault, times=None)
    work()
    held = reasons()
    assert set(held) == {reason}
    if reason == "outcome_unknown" and (isinstance(job, Provisioning) or "/memories" in job.route):
        tries = 8
    assert world.provider.count("POST", job.route) == tries * len(held)
    world.provider.reset()
    for _ in held:
        remedy(world, reason, "retry")
    job.check()
    assert reasons() == []


def test_a_create_that_only_the_versions_show_is_not_repeated(world):
    world.provider.inject("POST", "/memories$", faults.drop_after_commit())
    world.provider.inject("GET", "/memories$", HIDDEN, times=3)
    assert standing_of(world.stored()) == "current"
    assert world.provider.count("POST", "/memories$") == 1


def test_a_read_back_that_lags_is_no_hold(world):
    world.provider.inject("GET", "/memories/", faults.status(404))
    assert standing_of(world.stored()) == "current"


def test_a_rate_limit_does_not_erase_an_earlier_doubt(world):
    revision = world.stored()
    world.provider.inject("POST", "/sessions$", faults.drop_after_commit(), skip=1)
    world.provider.inject("GET", "/sessions$", HIDDEN)
    world.provider.inject("POST", "/sessions$", faults.status(429), skip=1)
    world.run(revision)
    assert set(world.received()) == set(Send.objects.values_list("session_id", flat=True))
