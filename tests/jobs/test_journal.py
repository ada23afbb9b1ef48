import re

import pytest
from django.db import IntegrityError, connection

from reviewhub.actions.change import site_change
from reviewhub.formats.entry import Header, detail_hash
from reviewhub.formats.merkle import Frontier, leaf_hash
from reviewhub.models import Entry, JournalHead
from reviewhub.queries.actors import SYSTEM
from tests.support.world import at_once


def append(count=1):
    for _ in range(count):
        with site_change(SYSTEM) as change:
            change.log("test.logged", "subject", text="detail")


def checked_headers():
    frontier, headers = Frontier(0, b""), []
    for entry in Entry.objects.order_by("index"):
        header = Header.decode(entry.header)
        assert entry.index == header.index == frontier.size
        assert entry.nodes == frontier.append(leaf_hash(entry.header))
        assert header.detail_hash == detail_hash(entry.salt, entry.detail)
        headers.append(header)
    head = JournalHead.objects.get()
    assert (head.size, head.peaks) == (frontier.size, frontier.peaks)
    return headers


def test_the_database_refuses_every_change_but_blanking(db):
    append()
    copy = "INTO reviewhub_entry SELECT * FROM reviewhub_entry"
    particular = {
        "sqlite": [f"REPLACE {copy}"],
        "postgresql": [
            "TRUNCATE reviewhub_entry",
            f"""INSERT {copy} ON CONFLICT ("index") DO UPDATE SET action = 'x'""",
        ],
    }
    for statement in (
        "UPDATE reviewhub_entry SET action = 'x', detail = NULL, salt = NULL",
        "UPDATE reviewhub_entry SET detail = salt",
        "DELETE FROM reviewhub_entry",
        *particular[connection.vendor],
    ):
        with pytest.raises(IntegrityError, match="append-only"), connection.cursor() as cursor:
            cursor.execute(statement)
    assert len(checked_headers()) == 1
    assert Entry.objects.update(detail=None, salt=None) == 1


def test_concurrent_appends_to_an_empty_journal_leave_no_gap(db):
    assert at_once(*[lambda: append(5)] * 8) == [None] * 8
    assert len(checked_headers()) == 40


def test_headers_hold_only_ids(world):
    revision = world.stored()
    world.check(world.run(revision), revision)
    world.edit_store(revision, content="changed")
    world.run(revision)
    for header in checked_headers():
        for value in (header.subject_id, header.record_id, header.scope_id, *header.related):
            assert re.fullmatch(r"([a-z]{3}_[0-9a-f]{24})?", value), header
