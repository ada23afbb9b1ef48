from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from reviewhub.jobs.latency import record_call
from reviewhub.models import Operation, Send
from tests.support.world import work

TOKEN = "t" * 32
# As a probe or a scraper names a process.
BY_ADDRESS = Client(headers={"Host": "192.0.2.1:8000"})


@pytest.fixture
def scrape(settings):
    settings.METRICS_TOKEN = TOKEN

    def read():
        reply = BY_ADDRESS.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"})
        families = text_string_to_metric_families(reply.content.decode())
        return {
            (each.name.removeprefix("reviewhub_"), *sorted(each.labels.values())): each.value
            for family in families
            for each in family.samples
        }

    return read


def test_liveness_needs_no_database():
    assert BY_ADDRESS.get("/healthz").json() == {"status": "ok"}
    assert BY_ADDRESS.post("/healthz").status_code == 405


def test_readiness_names_its_parts(world):
    parts = BY_ADDRESS.get("/readyz").json()
    assert parts.pop("status") == "ok"
    assert all(parts.values())
    assert {"database", "keys", "files"} <= set(parts)


def test_metrics_are_off_until_a_token_is_set_and_then_need_it(settings):
    assert BY_ADDRESS.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.METRICS_TOKEN = TOKEN
    for given in ("", "Bearer ", f"Bearer {TOKEN}x", "Bearer é"):
        assert BY_ADDRESS.get("/metrics", headers={"Authorization": given}).status_code == 401


def test_queue_age_holds_and_spend_follow_the_database(world, scrape):
    revision = world.approve(world.propose())
    Operation.objects.filter(state="pending").update(due_at=timezone.now() - timedelta(hours=1))
    waiting = scrape()
    assert waiting["queue_waiting", "writes"] == 1
    assert waiting["queue_age_seconds", "writes"] >= 3600

    work()
    revision.refresh_from_db()
    world.run(revision)
    Send.objects.update(cap_cents=500, cost_cents=125)
    world.edit_store(revision, content="Edited outside.")
    world.run(revision)
    after = scrape()
    assert after["queue_age_seconds", "writes"] == 0
    assert after["month_spend_dollars",] == 2.5
    assert (after["holds", "store_differs"], after["holds", "alarm"]) == (1, 0)
    assert not [key for key in after if "handbook" in str(key) or "_0" in str(key)]


def test_a_scrape_makes_the_same_queries_however_many_scopes(world, scrape):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            scrape()
        return len(captured)

    before = queries()
    world.another().stored()
    assert queries() == before


def test_provider_latency_is_a_histogram(world, scrape):
    before = scrape()
    for seconds in (0.1, 0.3, 60):
        record_call(False, 529, seconds)
    after = scrape()

    def added(suffix, *bound):
        key = (f"provider_request_seconds_{suffix}", *sorted(["anthropic", "5xx", *bound]))
        return after[key] - before.get(key, 0)

    assert [added("bucket", bound) for bound in ("0.05", "0.1", "0.5", "+Inf")] == [0, 1, 2, 3]
    assert (added("count"), added("sum")) == (3, pytest.approx(60.4))
