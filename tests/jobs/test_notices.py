"""Mail, through Django's SMTP backend and a server on loopback."""

import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from reviewhub.actions.accounts import accept_invitation
from reviewhub.actions.approvals import approve
from reviewhub.actions.members import invite_customer, set_roles
from reviewhub.actions.proposals import propose_rules
from reviewhub.actions.records import dispute
from reviewhub.actions.renewals import queue_renewals
from reviewhub.actions.sources import Upload, revise_source, set_heartbeat
from reviewhub.jobs.notices import send_notices
from reviewhub.models import Scope
from tests.support.clock import Clock
from tests.support.mail import MailServer
from tests.support.world import PASSWORD, at_once, client_of, token_of, work


@pytest.fixture
def mail(world, settings):
    with MailServer() as server:
        settings.MAIL_ENABLED = True
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = server.server_address
        send_notices()
        yield server
        server.shutdown()


def sent(mail):
    send_notices()
    return {to: message.get_content() for to, message in mail.take().items()}


def addresses(*users):
    return {user.person.email for user in users}


def no_digests(*users):
    for user in users:
        client_of(user).post("/notifications/", {"stops": "on"})


def test_many_stops_are_one_mail_each_even_with_two_schedulers(world, mail):
    Scope.objects.update(name="Q&A\r\nBcc: other@example.com")
    source = world.add_source("# Rules\n\n- Feed the quillwort.\n- Water plants daily.\n")
    proposals = propose_rules(world.contributor, source_id=source.id).created
    for proposal in proposals:
        approve(world.reviewer, scope_id=world.scope.id, tokens=[world.open(proposal).seen.token()])
    work()
    assert sent(mail) == {}
    for proposal in proposals:
        dispute(world.contributor, record_id=proposal.record_key, reason="The quillwort died.")
    revise_source(world.contributor, source_id=source.id, upload=Upload(b"Nothing.", "a.md"))

    assert at_once(send_notices, send_notices) == [None, None]
    messages = mail.take()
    assert set(messages) == addresses(world.owner, world.reviewer)
    for message in messages.values():
        body = message.get_content()
        assert "Records disputed: 2" in body
        assert "Sources that changed: 1" in body
        assert "Q&A Bcc" in body
        assert message["Bcc"] is None
        assert "quillwort" not in body
    assert sent(mail) == {}


def test_holds_heartbeats_and_expiries_are_mailed(world, mail, monkeypatch):
    no_digests(world.owner, world.reviewer, world.contributor)
    clock, owner = Clock(monkeypatch), world.owner.person.email
    revision = world.stored()
    world.edit_store(revision, content="Changed.")
    world.run(revision)
    assert "New holds" in sent(mail)[owner]
    set_heartbeat(world.owner, source_id=world.source.id, every=timedelta(days=2))
    clock.day = 1
    assert sent(mail) == {}
    clock.day = 3
    assert "Sources not confirmed in time: 1" in sent(mail)[owner]
    clock.day = 181
    queue_renewals()
    body = sent(mail)[owner]
    assert "Records that expired: 1" in body
    assert "not confirmed" not in body


def test_an_outage_or_a_refusal_loses_nothing(world, mail, monkeypatch, caplog):
    leaver = world.member("reviewer")
    dispute(world.contributor, record_id=world.stored().record_id, reason="Wrong.")
    mail.down = True
    assert sent(mail) == {}
    set_roles(world.owner, scope_id=world.scope.id, person_id=leaver.id, roles=[])
    mail.down, mail.refused = False, [world.owner.person.email]
    real = timezone.now
    monkeypatch.setattr(timezone, "now", lambda: real() + timedelta(minutes=2))
    assert set(sent(mail)) == addresses(world.reviewer)
    mail.refused = []
    monkeypatch.setattr(timezone, "now", lambda: real() + timedelta(hours=2))
    assert set(sent(mail)) == addresses(world.owner)
    assert "out of reach" in caplog.text
    caplog.clear()


def test_the_digest_is_daily_reminds_the_owner_and_can_be_turned_off(world, mail, monkeypatch):
    clock, record_id = Clock(monkeypatch), world.stored().record_id
    world.propose("Never deploy on a Friday.")
    assert sent(mail) == {}
    clock.day = 1
    (body,) = sent(mail).values()
    assert "Proposals to review: 1" in body
    assert "Friday" not in body
    assert sent(mail) == {}
    client_of(world.reviewer).post("/notifications/", {})
    clock.day = 15
    bodies = sent(mail)
    assert set(bodies) == addresses(world.owner)
    assert "over two weeks: 1" in bodies[world.owner.person.email]
    clock.day = 15.1
    dispute(world.contributor, record_id=record_id, reason="Wrong.")
    assert set(sent(mail)) == addresses(world.owner)


def test_only_a_customer_gets_back_in_by_mail(world, mail):
    world.policy(personal=True)
    link = invite_customer(world.owner, scope_id=world.scope.id, email="customer@example.com")
    accept_invitation(token=token_of(link), user=None, name="Customer", password=PASSWORD)
    client = Client(headers={"host": "localhost"})

    def ask(email):
        return client.post("/memory/sign-in/", {"email": email}).url

    others = [world.owner.person.email, world.admin.person.email, "nobody@example.com"]
    assert len({ask(each) for each in [*others, "customer@example.com"]}) == 1
    bodies = sent(mail)
    assert set(bodies) == {"customer@example.com"}
    ask("customer@example.com")
    assert sent(mail) == {}
    path = re.search(r"/link/[\w-]+/", bodies["customer@example.com"])[0]
    assert "What is remembered about you" in client.post(path, follow=True).text
