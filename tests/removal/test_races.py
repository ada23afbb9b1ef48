"""Withdrawals, source changes and disputes, against runs that other processes are sending."""

import os
import random
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from django.db import connection
from django.utils import timezone

from reviewhub.actions.approvals import approve
from reviewhub.actions.permissions import grant_permission
from reviewhub.actions.queueing import sweep
from reviewhub.actions.records import dispute
from reviewhub.actions.sources import Upload, revise_source
from reviewhub.actions.withdrawals import withdraw_records
from reviewhub.formats.entry import Header
from reviewhub.models import Entry, Operation
from reviewhub.queries.candidates import build_candidates, reviewable
from tests.support.world import at_once

RACES = int(os.environ.get("REVIEWHUB_RACES", "500"))
RECORDS_PER_RUN = 6
STOPS = ("record.withdrawn", "source.revised", "record.disputed")


@pytest.fixture
def workers(world, tmp_path):
    database = urlsplit(os.environ["DATABASE_URL"])._replace(path=connection.settings_dict["NAME"])
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "reviewhub.settings",
        "DATABASE_URL": database.geturl(),
        "REVIEWHUB_LOCAL_URL": world.provider.url,
    }
    command = [
        sys.executable,
        "-m",
        "celery",
        "-A",
        "reviewhub.tasks",
        "worker",
        "-Pthreads",
        "-c4",
    ]
    log = tmp_path / "workers.log"
    with log.open("w") as output:
        started = [
            subprocess.Popen(command, env=environment, stdout=output, stderr=output)
            for _ in range(2)
        ]
        yield
        for process in started:
            process.kill()
            process.wait()
    assert " failed: " not in log.read_text()
    assert "Traceback" not in log.read_text()


def wait_until(condition, pause):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(pause)


def drain():
    wait_until(lambda: not sweep() and not Operation.objects.filter(state="pending").exists(), 0.3)


def contenders(world):
    """One record per race, with the action that will stop it."""
    grant_permission(world.owner, scope_id=world.scope.id, source_id=None)
    rules = [f"Rule {number} applies." for number in range(RACES)]
    common = world.add_source("".join(f"- {rule}\n" for rule in rules), permit=False)
    for number, rule in enumerate(rules):
        own = STOPS[number % 3] == "source.revised"
        world.propose(rule, source=world.add_source(f"- {rule}\n", permit=False) if own else common)
    opened = [(each, timezone.now()) for each in reviewable().order_by("id")]
    tokens = [each.seen.token() for each in build_candidates(world.reviewer, world.scope, opened)]
    revisions = []
    for first in range(0, RACES, 200):
        chunk = tokens[first : first + 200]
        revisions += approve(world.reviewer, scope_id=world.scope.id, tokens=chunk)
    return [(revision, STOPS[number % 3]) for number, revision in enumerate(revisions)]


def stop(world, revision, action):
    if action == "record.withdrawn":
        withdraw_records(world.owner, scope_id=world.scope.id, record_ids=[revision.record_id])
    elif action == "record.disputed":
        dispute(world.contributor, record_id=revision.record_id, reason="Doubtful")
    else:
        source_id = revision.source_revision.source_id
        revise_source(world.contributor, source_id=source_id, upload=Upload(b"Nothing.\n"))


def race(world, number, group):
    """The stops start once a session exists, which is just before the mark, or once A is marked."""
    rng = random.Random(number)
    with closing(connection):
        sends = world.start_run(*(revision for revision, _ in group)).sends
        begun = sends.exclude(marked_at=None) if number % 3 == 2 else sends.exclude(session_id="")
        wait_until(begun.exists, 0.02)
    time.sleep(rng.uniform(0, 0.2) * (number % 3 == 1))
    results = at_once(*(lambda each=each: stop(world, *each) for each in group))
    assert results == [None] * len(group)


@pytest.mark.postgres
@pytest.mark.usefixtures("workers")
def test_no_send_is_marked_after_a_withdrawal_source_change_or_dispute(world):
    world.policy(monthly_cap_cents=1_000_000)
    races = contenders(world)
    drain()
    groups = [races[first : first + RECORDS_PER_RUN] for first in range(0, RACES, RECORDS_PER_RUN)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda numbered: race(world, *numbered), enumerate(groups)))
    drain()

    entries = Entry.objects.filter(action__in=[*STOPS, "send.marked"]).order_by("index")
    stopped, last_marked = {}, {}
    for entry in entries:
        stopped[entry.action, entry.subject_id] = entry.index
        if entry.action == "send.marked":
            last_marked |= dict.fromkeys(Header.decode(entry.header).related, entry.index)
    orders = Counter()
    for revision, action in races:
        source_id = revision.source_revision.source_id
        at = stopped[action, source_id if action == "source.revised" else revision.record_id]
        assert last_marked.get(revision.id, -1) < at
        orders[action, revision.id in last_marked] += 1
    assert len(orders) == 2 * len(STOPS), orders
    assert len(world.messages()) == entries.filter(action="send.marked").count()
