"""The plain page, used as a customer would, through its forms."""

import re

import pytest
from django.test import Client

from reviewhub.actions.evidence import propose_unsourced
from reviewhub.actions.members import invite_customer
from reviewhub.actions.retention import place_legal_hold
from reviewhub.actions.statements import state_and_sign
from reviewhub.models import Person, Proposal, Record, Source
from reviewhub.queries.actors import User
from reviewhub.queries.refusals import Forbidden, Refusal
from tests.support.audit import assert_audit_passes
from tests.support.traces import traces
from tests.support.world import PASSWORD, client_of, standing_of, token_of, work

JARGON = r"(?i)\b(scope|proposal|revision|consumer|journal|record|workspace|claim)s?\b|scp_"


class Customer:
    def __init__(self, world):
        world.policy(personal=True)
        link = invite_customer(world.owner, scope_id=world.scope.id, email="Customer@example.com")
        self.url = f"/memory/{world.scope.id}/"
        self.client = Client(headers={"host": "localhost"})
        typed = {"name": "Customer", "password": PASSWORD}
        assert self.client.post(f"/link/{token_of(link)}/", typed).url == self.url
        self.user = User(Person.objects.get(email="customer@example.com"), "password")

    def html(self):
        return self.client.get(self.url).text

    def words(self):
        return re.sub(r"(?s)<pre.*?</pre>|<[^>]*>", " ", self.html())

    def submit(self, action, **typed):
        form = re.search(rf'(?s)action="{action}".*?</form>', self.html())[0]
        fields = {}
        for name, value in re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form):
            fields.setdefault(name, []).append(value)
        return self.client.post(action, fields | typed, follow=True).text

    def answer(self, proposal, decision="approve", **typed):
        return self.submit(f"/memory/{proposal.id}/answer/", decision=decision, **typed)

    def say(self, text):
        return self.client.post(self.url, {"text": text}, follow=True)


@pytest.fixture
def customer(world):
    return Customer(world)


def test_state_correct_withdraw_and_erase_leave_nothing_but_a_receipt(world, customer):
    assert customer.client.get("/").url == customer.url
    assert "Remembered." in customer.say("Call me Quillwort.").text
    work()
    record = Record.objects.get()
    assert record.head.approvals.get().approver_id == customer.user.id
    assert (record.head.kind, standing_of(record.head)) == ("preference", "current")
    assert "already on your page" in customer.say("Call me Quillwort.").text
    assert Source.objects.count() == 2

    world.run(record.head)
    assert customer.words().count("received it once") == 2
    assert not re.search(JARGON, customer.words())
    assert 'aria-label="Main"' not in customer.html()

    typed = {"text": "Call me Doctor Quillwort.", "revision": record.head_id}
    assert customer.client.post(f"/memory/{record.id}/correct/", typed).status_code == 302
    stale = customer.client.post(f"/memory/{record.id}/correct/", typed | {"text": "Other."})
    assert (stale.status_code, "Other." in stale.text) == (409, True)
    work()
    record.refresh_from_db()
    assert (record.head.number, standing_of(record.head)) == (2, "current")
    assert b"Doctor Quillwort" in b"".join(world.memories().values())

    assert "No longer used" in customer.submit(f"/memory/{record.id}/stop/")
    erase = f"/memory/{record.id}/erase/"
    assert "Doctor Quillwort" in customer.client.get(erase).text
    assert customer.client.post(erase).status_code == 400
    customer.client.post(erase, {"sure": "on"})
    work(80)
    receipt = re.search(r'href="(/erasures/\w+/receipt/)"', customer.html())[1]
    assert "signatures" in customer.client.get(receipt).json()
    assert "erased those exact words" in customer.say("Call me Quillwort.").text
    assert not traces(world, ["Quillwort"])
    assert_audit_passes()


def test_consent_answers_and_taking_it_back(world, customer):
    source = world.add_source("I like tea. I like rain.", permit=False)
    tea, rain = (world.propose(each, source=source) for each in ("I like tea.", "I like rain."))
    assert "Yes, remember this" not in customer.html()
    assert customer.client.post(f"{customer.url}consent/").status_code == 409
    assert "You have agreed" in customer.submit(f"{customer.url}consent/")
    assert "Please look at it again" in customer.answer(tea, version="7")
    customer.answer(tea)
    assert "turned down" in customer.answer(rain, "reject")
    bare = propose_unsourced(
        world.contributor, scope_id=world.scope.id, claim="Lives by the sea.", kind="fact"
    )
    assert not re.search(JARGON, customer.words())
    customer.answer(bare)
    work()
    heads = [each.head for each in Record.objects.all()]
    assert {(each.proposal.claim, each.kind, standing_of(each)) for each in heads} == {
        ("I like tea.", "project_rule", "current"),
        ("Lives by the sea.", "fact", "current"),
    }
    assert "Paused until you agree" in customer.submit(f"{customer.url}consent/", stop="1")
    assert {standing_of(each) for each in heads} == {"unpermitted"}
    customer.submit(f"{customer.url}consent/")
    world.run(*heads)
    assert len(world.messages()) == 2
    assert_audit_passes()


@pytest.mark.parametrize(
    "policy",
    [{"allow_self_approval": False}, {"signatures_required": 2}, {"require_passkey": True}],
)
def test_the_policy_still_applies_to_a_statement(world, customer, policy):
    world.policy(**policy)
    assert "not in use yet" in customer.say("Write to me in Spanish.").text
    assert Proposal.objects.get().is_open
    assert not Record.objects.exclude(head=None).exists()


def test_a_contradicting_statement_waits_for_its_owner_to_say_both_hold(world, customer):
    customer.say("Always send me invoices by email.")
    assert "seems to disagree" in customer.say("Never send me invoices by email.").text
    first, second = Proposal.objects.order_by("id")
    customer.answer(second, both=first.id)
    assert Record.objects.exclude(head=None).count() == 2


def test_an_owner_reviews_their_own_statement_only_in_a_personal_scope(world):
    assert state_and_sign(world.owner, scope_id=world.scope.id, text="I like tea.").is_open
    with pytest.raises(Refusal, match="personal"):
        invite_customer(world.owner, scope_id=world.scope.id, email="customer@example.com")
    everything = client_of(world.owner).post(f"/memory/{world.scope.id}/erase/", {"sure": "on"})
    assert everything.url == f"/scopes/{world.scope.id}/erase/"
    world.policy(personal=True)
    assert not state_and_sign(world.owner, scope_id=world.scope.id, text="Use metres.").is_open
    with pytest.raises(Forbidden):
        state_and_sign(world.reviewer, scope_id=world.scope.id, text="Use feet.")
    assert_audit_passes()


def test_erasing_everything_keeps_the_way_to_the_receipt(world, customer):
    customer.say("Call me Quillwort.")
    customer.client.post(f"{customer.url}erase/", {"sure": "on"})
    assert "Quillwort" not in customer.html()
    work(80)
    assert "Download the receipt" in customer.html()
    assert customer.say("Anything.").status_code == 400


def test_a_legal_hold_is_explained(world, customer):
    place_legal_hold(world.owner, world.scope, reason="A claim is pending.")
    reply = customer.client.post(f"{customer.url}erase/", {"sure": "on"})
    assert (reply.status_code, "legal reasons" in reply.text) == (409, True)
