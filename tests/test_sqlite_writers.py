"""Every way out of a transaction lets the next writer in."""

from contextlib import suppress

import pytest
from django.db import IntegrityError, connection, transaction

from reviewhub.actions.erasures import erase
from reviewhub.models import Membership, Workspace
from reviewhub.models.erasures import Erasure
from tests.support.world import at_once, work


def rename(name):
    with transaction.atomic():
        return Workspace.objects.update(name=name)


def roll_back(world):
    with suppress(ZeroDivisionError), transaction.atomic():
        raise ZeroDivisionError


def fail_at_commit(world):
    with pytest.raises(IntegrityError), transaction.atomic():
        Membership.objects.update(scope_id="scp_absent")


def lose_the_connection(world):
    with transaction.atomic():
        connection.close()


@pytest.mark.parametrize("end", [roll_back, fail_at_commit, lose_the_connection])
def test_another_thread_writes_after(world, end):
    end(world)
    at_once(lambda: rename("after"))
    assert Workspace.objects.get().name == "after"


def test_no_write_is_lost_among_many(world):
    rename("")

    def lengthen():
        for _ in range(10):
            with transaction.atomic():
                rename(Workspace.objects.select_for_update().get().name + "x")

    at_once(*[lengthen] * 6)
    assert Workspace.objects.get().name == "x" * 60


def test_a_writer_outwaits_the_rewrite_of_a_large_file(world):
    """The wait is read, since no test may take that long. An erasure shortens it for a moment."""
    erase(world.owner, world.scope, confirmation="erase this scope")
    work()
    assert Erasure.objects.get().finished_at

    def wait_ms():
        return connection.cursor().execute("PRAGMA busy_timeout").fetchone()[0]

    if connection.vendor == "sqlite":
        assert [wait_ms(), *at_once(wait_ms)] == [15 * 60_000] * 2
