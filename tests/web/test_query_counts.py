"""What a reviewer's steps ask of the database, however long the queue and whoever else has one."""

import re
from copy import copy

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from reviewhub.actions.bulk import insert_objects
from reviewhub.models import Proposal
from reviewhub.models.fields import ordered_id, random_id
from reviewhub.queries.access import Right, scope_ids
from reviewhub.queries.paging import first_ids
from reviewhub.queries.queue import wanting
from reviewhub.queries.queue_filters import Filter
from tests.support.world import client_of


def copies(proposal, count):
    rows = [copy(proposal) for _ in range(count)]
    for row in rows:
        row.id, row.record_key = ordered_id("prp"), random_id("rec")
        row.fingerprint = row.id
    insert_objects(Proposal, rows)
    return [row.id for row in rows]


def queries(call):
    with CaptureQueriesContext(connection) as seen:
        assert call().status_code in (200, 302)
    return sum(each["sql"].startswith(("SELECT", "WITH", "UPDATE")) for each in seen)


def test_each_step_has_a_budget_of_queries(world):
    first = world.propose()
    copies(first, 60)
    client, url = client_of(world.reviewer), f"/review/{first.id}/"
    token = re.search('name="candidate" value="([^"]+)"', client.get(url).text)[1]
    assert queries(lambda: client.get("/review/")) <= 11
    assert queries(lambda: client.get(url)) <= 15
    assert queries(lambda: client.get("/search/?q=deploy")) <= 9
    assert queries(lambda: client.post(url, {"decision": "approve", "candidate": token})) <= 24
    assert Proposal.objects.get(id=first.id).state == "approved"


def effort(rows):
    """Rows that PostgreSQL looks at, or tens of SQLite's instructions."""
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE reviewhub_proposal")
        plan = rows.explain(analyze=True)
        return sum(map(int, re.findall(r"(?:rows=(?=\d+ loops)|by Filter: )(\d+)", plan)))
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(1), 10)
    list(rows)
    connection.connection.set_progress_handler(None, 0)
    return len(steps)


@pytest.mark.parametrize("crowded", ["own scope", "another scope"])
def test_the_head_of_a_queue_is_found_without_reading_the_rest(world, crowded):
    mine, theirs, user = world.propose(), world.another().propose(), world.reviewer
    copies(theirs if crowded == "another scope" else mine, 5_000)
    copies(mine, 10)
    for rows in (
        Filter().listed(user, "", 5),
        Filter(sort="newest", kind=mine.kind, flags="clean").listed(user, "", 5),
        Filter().offered_after(user, mine.id, 5),
        first_ids(wanting(user), scope_ids(user, Right.REVIEW), 5),
    ):
        assert len(rows.all()) == 5
        assert effort(rows) < 500


def test_the_queues_of_several_scopes_and_roles_merge_in_order(world):
    elsewhere, hidden = world.another(), world.another("hidden")
    user = world.member("reviewer", "owner")
    user.person.memberships.create(scope=elsewhere.scope, role="reviewer")
    firsts = [world.propose(), elsewhere.propose(), hidden.propose()]
    ids = [each.id for each in firsts[:2]]
    for _ in range(3):
        ids += [copies(each, 1)[0] for each in firsts][:2]

    assert [each.id for each in Filter().listed(user, ids[0], 5)] == ids[1:6]
    assert [each.id for each in Filter(sort="newest").listed(user, ids[6], 3)] == ids[5:2:-1]
    assert list(Filter(scope=elsewhere.scope.id).offered_after(user, "", 9)) == ids[1::2]
    assert not Filter(scope=hidden.scope.id).listed(user, "", 9)
