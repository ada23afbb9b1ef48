from datetime import timedelta

import pytest
from django.utils import timezone

from reviewhub.models import Membership, Proposal
from reviewhub.queries.compiled import compiled, compiled_update
from reviewhub.queries.queue import waiting_for


@pytest.fixture
def pair(world):
    return world.propose(), world.propose("Main deploys.", "Deploy only from main.")


def test_kept_sql_follows_the_user_the_arguments_the_data_and_the_clock(world):
    builds = []

    @compiled
    def others(user, but):
        builds.append(user)
        return waiting_for(user).exclude(id=but).order_by("id").values_list("id", flat=True)

    reviewer, contributor = world.member("reviewer"), world.member("contributor")
    assert others(reviewer, "none") == []
    first, second = world.propose().id, world.propose("Main deploys.", "Deploy only from main.").id
    assert others(reviewer, "none") == [first, second]
    assert others(reviewer, first) == [second]
    assert others(contributor, "none") == []

    Membership.objects.filter(person=reviewer.id).update(ends_at=timezone.now())
    assert others(reviewer, "none") == []
    assert len(builds) == 1


def test_lists_of_any_length_give_what_the_orm_gives(pair):
    def among(ids, but):
        return Proposal.objects.filter(id__in=ids).exclude(id__in=but).order_by("id")

    ids = [each.id for each in pair]
    lists = [[], ids[:1], set(ids), ["%s", "<0>", "' OR 1=1", ids[1]]]
    for wanted in lists:
        for but in lists:
            assert compiled(among)(wanted, but) == list(among(wanted, but))


def test_each_call_makes_its_own_instances_with_their_joins(pair, django_assert_num_queries):
    @compiled
    def lookup(key, version, before):
        rows = Proposal.objects.select_related("source_revision__source")
        return rows.filter(id=key, version=version, proposed_at__lte=before)

    first, now = pair[0], timezone.now()
    lookup(first.id, 1, now)[0].claim = "Changed in memory."
    with django_assert_num_queries(1):
        [found] = lookup(first.id, 1, now)
        assert found.cited.source.id == first.cited.source_id
    assert (found.claim, found.proposed_at, found.edited_by) == (first.claim, first.proposed_at, [])
    assert lookup(first.id, 2, now) == lookup(first.id, 1, now - timedelta(days=1)) == []


def test_an_update_changes_only_the_rows_named(pair):
    @compiled_update
    def sign(ids, moment):
        return Proposal.objects.filter(id__in=ids), {"signed_at": moment}

    now = timezone.now()
    sign([], now)
    sign([pair[1].id], now)
    assert [each.signed_at for each in Proposal.objects.order_by("id")] == [None, now]


@pytest.mark.parametrize(
    "build",
    [
        lambda user: Proposal.objects.filter(claim__contains=user.id),
        lambda user: Proposal.objects.filter(proposed_at__gt=timezone.now() - timedelta(days=1)),
        lambda user: Proposal.objects.filter(id__in=[each.id for each in Proposal.objects.all()]),
        lambda user: Proposal.objects.filter(claim=user.person.name),
    ],
)
def test_sql_that_would_go_stale_is_refused(world, build):
    with pytest.raises(TypeError, match="compiled query"):
        compiled(build)(world.member("reviewer"))


@pytest.mark.parametrize(
    "build",
    [
        lambda number: Proposal.objects.all()[:number],
        lambda number: Proposal.objects.filter(version=number - 1),
    ],
)
def test_a_number_that_would_be_lost_is_refused(db, build):
    with pytest.raises(TypeError, match="compiled query"):
        compiled(build)(2)
