from django.utils import timezone

from reviewhub.models import Membership
from reviewhub.queries.compiled import ids_of
from reviewhub.queries.queue import waiting_for


def test_kept_sql_follows_the_user_the_arguments_the_data_and_the_clock(world):
    builds = []

    def others(user, but):
        builds.append(user)
        return waiting_for(user).exclude(id=but).order_by("id").values_list("id")

    reviewer, contributor = world.member("reviewer"), world.member("contributor")
    assert ids_of(others, reviewer, "") == []
    first, second = world.propose().id, world.propose("Main deploys.", "Deploy only from main.").id
    assert ids_of(others, reviewer, "") == [first, second]
    assert ids_of(others, reviewer, first) == [second]
    assert ids_of(others, contributor, "") == []

    Membership.objects.filter(person=reviewer.id).update(ends_at=timezone.now())
    assert ids_of(others, reviewer, "") == []
    assert len(builds) == 1
