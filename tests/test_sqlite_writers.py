"""Every way out of a transaction lets the next writer in."""

from contextlib import suppress

import pytest
from django.db import IntegrityError, connection, transaction

from reviewhub.models import Membership, Workspace
from tests.support.world import at_once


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
