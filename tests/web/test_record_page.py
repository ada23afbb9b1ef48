from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from reviewhub.actions.records import renew_now
from reviewhub.models import Send
from tests.support.world import client_of


def test_the_page_shows_every_revision_and_session_in_a_fixed_number_of_queries(world):
    client, revisions, counts, complete = client_of(world.auditor), [world.stored()], [], []
    url = f"/records/{revisions[0].record_id}/"
    for number in (1, 2, 3):
        if number > 1:
            renewal = renew_now(world.contributor, record_id=revisions[0].record_id)
            revisions.append(world.approve(renewal))
        world.check(world.run(revisions[-1]), revisions[-1])
        world.run(revisions[-1])
        with CaptureQueriesContext(connection) as queries:
            page = client.get(url).text
        counts.append(len(queries))
        complete.append("Full exercise complete" in page)
        assert page.count(">Verified<") == number
    assert complete == [False, True, True]
    assert len(set(counts)) == 1
    assert sum(session in page for session in world.received()) == 12

    compared = client.get(url, {"old": revisions[2].id, "new": revisions[0].id}).context
    pieces = compared["comparison"]["bytes"]
    assert "".join(p.text for p in pieces if p.op != "added").encode() == revisions[2].content
    assert "".join(p.text for p in pieces if p.op != "removed").encode() == revisions[0].content

    Send.objects.update(erased_at=timezone.now(), message_sha256="", prompt="")
    page = client.get(url).text
    assert (page.count(">Verified<"), page.count("message erased")) == (3, 6)
