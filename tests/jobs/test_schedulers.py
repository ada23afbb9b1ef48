"""Several schedulers at once do each piece of periodic work once."""

from datetime import timedelta

import pytest
from django.db.models import Count

from reviewhub import tasks
from reviewhub.actions import checkpoints, drift, inbox
from reviewhub.actions.change import site_change
from reviewhub.actions.imports import upload_file
from reviewhub.actions.leases import claim
from reviewhub.actions.sources import set_heartbeat
from reviewhub.actions.withdrawals import withdraw_records
from reviewhub.models import Entry, Inbox, Operation, Proposal
from reviewhub.models.journal import Audit, SignedCheckpoint
from reviewhub.queries.actors import SYSTEM
from tests.support.clock import Clock
from tests.support.inbox import Desk
from tests.support.world import at_once, work


def overtaken(monkeypatch, module, name, rival):
    """Lets `rival` run to its end just before the first call of that function."""
    real = getattr(module, name)

    def late(*arguments, **options):
        monkeypatch.setattr(module, name, real)
        assert at_once(rival) == [None]
        return real(*arguments, **options)

    monkeypatch.setattr(module, name, late)


@pytest.mark.postgres
def test_every_periodic_function_three_times_at_once(world, settings, monkeypatch, mailoutbox):
    settings.MAIL_ENABLED = True
    Desk(world)
    kept, withdrawn = world.stored(), world.stored("Never deploy on a Friday.")
    withdraw_records(world.owner, scope_id=world.scope.id, record_ids=[withdrawn.record_id])
    silent = world.add_source("Silent.")
    set_heartbeat(world.owner, source_id=silent.id, every=timedelta(days=1))
    upload_file(world.owner, scope_id=world.scope.id, name="a.csv", content=[b"claim\nA.\n"])
    work()
    tasks.send_notices()
    mailoutbox.clear()
    before = Entry.objects.count()

    Clock(monkeypatch).day = 400
    for function in tasks.PERIODIC:
        results = at_once(function, function, function)
        assert not [each for each in results if isinstance(each, Exception)], function

    entries = Entry.objects.filter(index__gte=before).values_list("action", "subject_id")
    made = {(action, n) for action, _, n in entries.annotate(n=Count("index"))}
    assert {n for _, n in made} == {1}
    assert {action for action, _ in made} >= {
        "record.expired",
        "source.heartbeat_missed",
        "import.discarded",
    }
    assert Proposal.objects.filter(record_key=kept.record_id, purpose="renewal").count() == 1
    pending = Operation.objects.filter(state="pending").values_list("kind", flat=True)
    assert sorted(pending) == ["check_drift", "erase", "inbox"]
    assert (SignedCheckpoint.objects.count(), Audit.objects.get().problems) == (1, [])
    mails = [(mail.subject, *mail.recipients()) for mail in mailoutbox]
    assert len(set(mails)) == len(mails) > 1


def test_a_journal_that_grows_between_two_schedulers_gets_one_checkpoint(
    world, settings, monkeypatch, mailoutbox
):
    def rival():
        checkpoints.sign_checkpoint_if_due()
        with site_change(SYSTEM) as change:
            change.log("mail.chosen", world.owner.id)

    settings.MAIL_ENABLED = True
    overtaken(monkeypatch, checkpoints, "current_checkpoint", rival)
    checkpoints.sign_checkpoint_if_due()
    assert (SignedCheckpoint.objects.count(), len(mailoutbox)) == (1, 1)


def test_a_late_scheduler_leaves_a_running_drift_check_alone(world, settings, monkeypatch):
    checks = Operation.objects.filter(kind="check_drift")

    def rival():
        drift.schedule_drift_checks()
        assert claim(checks.get().id)

    settings.DRIFT_CHECK_EVERY = timedelta(0)
    overtaken(monkeypatch, drift, "scope_change", rival)
    drift.schedule_drift_checks()
    assert checks.get().lease


def test_a_late_scheduler_asks_for_no_second_read_of_an_inbox(world, monkeypatch):
    Desk(world)
    work()
    Clock(monkeypatch).day = 1
    overtaken(monkeypatch, inbox, "scope_change", inbox.schedule_inbox_reads)
    inbox.schedule_inbox_reads()
    assert Inbox.objects.values_list("operation__state", "next_read_at").get() == ("pending", None)
